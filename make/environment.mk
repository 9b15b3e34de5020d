.PHONY: pins test-installation

# The versions and hashes that the engine installs into an environment of its own.
pins: $(VENV)/pins
	$(BIN)/python scripts/pin.py

# Also needs Maven and GnuPG.
test-installation: $(VENV)/test $(VENV)/pins build/torch/installed
	$(GRADLE) stageTests
	$(BIN)/pytest tests/environment/installation.py
	NDBRIDGE_PYTHON=$(CURDIR)/build/torch/bin/python $(GRADLE) -Plarge \
	    :ndbridge-langchain4j:test :ndbridge-spring-ai:test

$(VENV)/pins: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --group pins
	@touch $@
