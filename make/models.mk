# The slow checks of compiled models. `make test` runs a quick part of each.

.PHONY: sweep sweep-onnx sweep-old-onnx sweep-tuning

# Each takes up to half an hour. GROUP names one group of cases, such as toolkits.
sweep: $(VENV)/test
	cd tests && ../$(BIN)/python -m sweep --engine compiled $(if $(GROUP),--group $(GROUP))

sweep-onnx: $(VENV)/test
	cd tests && ../$(BIN)/python -m sweep.onnx_ops

# The oldest ONNX Runtime that ndbridge takes, which has builds for Python 3.10 to 3.13.
sweep-old-onnx: export PYTHONPATH := $(CURDIR)/build/old-onnx
sweep-old-onnx: $(VENV)/test build/old-onnx
	$(BIN)/pytest tests/programs/test_older_guards.py
	cd tests && ../$(BIN)/python -m sweep.onnx_ops

build/old-onnx: | $(BIN)/python
	$(BIN)/python -m pip install --quiet --no-deps --target $@ onnxruntime==1.23.2

# The same models as they are fine-tuned, with their gradients.
sweep-tuning: $(VENV)/test
	cd tests && ../$(BIN)/python -m sweep --engine tuned $(if $(GROUP),--group $(GROUP))
	cd tests && ../$(BIN)/python -m sweep.onnx_tuning
