"""Reads Paddle's programs without Paddle, and translates them to ONNX."""
