"""Running models: Paddle Inference, a folder's `model.py`, and either in worker processes."""
