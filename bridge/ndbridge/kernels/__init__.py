"""Kernels: plain functions on a backend's own arrays, registered by op and dtype."""
