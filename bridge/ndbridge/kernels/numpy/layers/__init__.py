"""Kernels for the layers of neural networks. Importing this registers them."""

from ndbridge.kernels.numpy.layers import convolution, dense, norms, pooling, recurrent, softmax

__all__ = ["convolution", "dense", "norms", "pooling", "recurrent", "softmax"]
