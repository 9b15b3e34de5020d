# The slow checks of compiled models. `make test` runs a quick part of each.

.PHONY: sweep sweep-onnx sweep-tuning

# Each takes up to half an hour. GROUP names one group of cases, such as toolkits.
sweep: $(VENV)/test
	cd tests && ../$(BIN)/python -m sweep --engine compiled $(if $(GROUP),--group $(GROUP))

sweep-onnx: $(VENV)/test
	cd tests && ../$(BIN)/python -m sweep.onnx_ops

# The same models as they are fine-tuned, with their gradients.
sweep-tuning: $(VENV)/test
	cd tests && ../$(BIN)/python -m sweep --engine tuned $(if $(GROUP),--group $(GROUP))
	cd tests && ../$(BIN)/python -m sweep.onnx_tuning
