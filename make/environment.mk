.PHONY: pins

# The versions and hashes that the engine installs into an environment of its own.
pins: | $(BIN)/python
	$(BIN)/python -m pip install --quiet --group pins
	$(BIN)/python scripts/pin.py
