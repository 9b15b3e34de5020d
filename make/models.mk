# The slow checks of compiled models. `make test` runs a quick part of each.

.PHONY: sweep sweep-onnx

# Each takes up to half an hour. GROUP names one group of cases, such as toolkits.
sweep: $(VENV)/test
	cd tests && ../$(BIN)/python -m sweep $(if $(GROUP),--group $(GROUP))

sweep-onnx: $(VENV)/test
	cd tests && ../$(BIN)/python -m sweep.onnx_ops
