"""Packages that a model may import, where the real ones are not installed."""
