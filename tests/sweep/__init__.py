"""Compares the engine's answers with eager Paddle's, which earns `models/paddle/swept.py`."""
