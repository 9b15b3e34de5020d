"""Storage and its owner.

A storage is the NumPy array at the root of a `.base` chain. Every view holds its root, and the root
holds whatever keeps the bytes alive, so there is no reference count here but Python's own.
"""
