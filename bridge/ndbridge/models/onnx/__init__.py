"""ONNX Runtime, which runs .onnx files and the Paddle programs that were translated for it."""
