"""The Python environment that the engine builds for itself when Java finds none with ndbridge.

This code runs before NumPy and JPype are installed, so it imports only the standard library.
"""
