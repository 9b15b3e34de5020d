"""Paddle inference models."""
