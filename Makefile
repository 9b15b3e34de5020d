# Needs Python 3.10+, a JDK 17+ and a C compiler. Everything else goes into .venv and build.

PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
GRADLE := sh scripts/gradle --console=plain --quiet
RESNET := build/models/resnet18
IMAGE ?= $(RESNET)/cat.png
CALLS ?= 2e8

# Without these, DJL contacts the cloud metadata address, and the others send telemetry.
export OPT_OUT_TRACKING := true
export ORT_DISABLE_TELEMETRY := 1
export HF_HUB_DISABLE_TELEMETRY := 1
export NDBRIDGE_PYTHON := $(CURDIR)/$(BIN)/python
# Jep is compiled against this JDK.
$(VENV)/bench: export JAVA_HOME ?= $(abspath $(dir $(realpath $(shell command -v javac)))..)
# The shell gets the photo's name as a variable, unexpanded, so any name works.
export PHOTO := $(if $(filter file,$(origin IMAGE)),$(IMAGE),$(value IMAGE))
unexport IMAGE

NATIVE_SOURCES := $(shell find bridge/native java/engine java/generator java/host java/junit/src/main java/resources -type f)

.PHONY: demo test quick lint format docs soak bench clean

demo: $(VENV)/demo $(RESNET)
	@test -f "$$PHOTO" || { echo "There is no photo at $$PHOTO" >&2; exit 1; }
	@mkdir -p build/demo
	javac -cp "$$($(BIN)/ndbridge classpath)" -d build/demo examples/resnet/Classify.java
	java -Dslf4j.internal.verbosity=ERROR -cp "$$($(BIN)/ndbridge classpath):build/demo" Classify $(RESNET) "$$PHOTO"
	$(BIN)/python examples/resnet/classify.py $(RESNET) "$$PHOTO"

test: lint $(RESNET) build/torch/installed
	$(GRADLE) -Pstrict check stageTests
	$(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder --durations 10
	$(call TORCH_PYTEST,$(TORCH)) tests/models/hub/library

quick: lint $(RESNET)
	$(GRADLE) stageTests
	$(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder -m 'not slow'

lint: $(VENV)/test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

format: $(VENV)/test
	$(BIN)/ruff format .
	$(GRADLE) format

docs: $(VENV)/package
	$(BIN)/python scripts/op_reference.py > docs/ops.md

soak: $(VENV)/test
	$(GRADLE) stageTests
	$(BIN)/python tests/soak.py $(CALLS) $(JAVA_FLAGS)

bench: $(VENV)/bench $(RESNET) build/torch/installed
	$(GRADLE) stageTests stageBenchmarks
	PYTHONPATH=tests $(BIN)/python benchmarks/run.py '$(ONLY)' '$(ROWS)'

include $(wildcard make/*.mk)

clean:
	rm -rf $(VENV) .gradle build bridge/ndbridge/jvm/lib

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet 'pip>=25.1'

$(VENV)/package: pyproject.toml build.gradle $(NATIVE_SOURCES) | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[paddle,ocr,hub,maven]'
	@touch $@

$(VENV)/demo $(VENV)/test $(VENV)/bench $(VENV)/fuzz: $(VENV)/%: pyproject.toml | $(VENV)/package
	$(BIN)/python -m pip install --quiet --group $*
	@touch $@

$(RESNET): | $(VENV)/demo
	$(BIN)/python examples/resnet/export.py $@
