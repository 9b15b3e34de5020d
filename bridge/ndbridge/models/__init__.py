"""Running models: a Paddle or ONNX program or a folder's `model.py`, here or in workers."""
