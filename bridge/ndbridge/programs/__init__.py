"""A Paddle or ONNX program as one graph: reading, translating, guarding and rewriting it."""
