# Models of the Hugging Face hub. torch has an environment of its own, because it cannot share a
# process with DJL's PyTorch engine. UV_TORCH_BACKEND=cpu leaves its 4 GB of CUDA out.

.PHONY: test-hub test-gpu

TORCH := build/torch
TORCH_GPU := build/torch-gpu
ONNX_GPU := 'onnxruntime-gpu[cuda,cudnn]'
# Compiling torch's and transformers' modules takes half a minute, so their bytecode is kept.
TORCH_PYTEST = env -u PYTHONDONTWRITEBYTECODE NDBRIDGE_PYTHON=$(CURDIR)/$(1)/bin/python \
    $(1)/bin/python -m pytest

# Also the large models, which `make test` leaves out.
test-hub: $(VENV)/test $(TORCH)/installed $(RESNET)
	$(GRADLE) stageTests
	TEST_LARGE_MODELS=1 $(call TORCH_PYTEST,$(TORCH)) tests/models/hub/library

# Needs an NVIDIA GPU, and fails without one.
test-gpu: $(VENV)/test $(TORCH_GPU)/installed $(RESNET)
	$(GRADLE) stageTests
	$(call TORCH_PYTEST,$(TORCH_GPU)) tests/models/hub/library/gpu.py

$(TORCH)/installed $(TORCH_GPU)/installed: %/installed: pyproject.toml | $(VENV)/pins
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $*
	$(BIN)/uv pip install --quiet --python $* --requirements pyproject.toml --extra torch pytest
	$(if $(findstring gpu,$*),$(BIN)/uv pip uninstall --quiet --python $* onnxruntime)
	$(if $(findstring gpu,$*),$(BIN)/uv pip install --quiet --python $* $(ONNX_GPU))
	echo $(CURDIR)/bridge > "$$($*/bin/python -c 'import site; print(site.getsitepackages()[0])')/ndbridge.pth"
	@touch $@
