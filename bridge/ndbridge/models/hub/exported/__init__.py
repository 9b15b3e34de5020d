"""Text models that ship ONNX, on ONNX Runtime and tokenizers, with no torch."""
