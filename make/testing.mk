# Checks of the crash kit and the parsers that take too long for CI.

.PHONY: surefire fuzz

# Runs examples/crash-test with Maven, on the artifacts as they are published.
surefire: $(VENV)/package
	$(GRADLE) -Dmaven.repo.local=$(CURDIR)/build/m2 publishToMavenLocal
	mvn --batch-mode -Dmaven.repo.local=$(CURDIR)/build/m2 --file examples/crash-test/pom.xml test

FUZZ_SECONDS ?= 60

fuzz: $(VENV)/fuzz
	PYTHONPATH=tests $(BIN)/python tests/fuzz/run.py $(FUZZ_SECONDS) $(FUZZ_TARGETS)
