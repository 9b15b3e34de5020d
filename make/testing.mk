# Checks of the crash kit and the parsers that take too long for CI, or depend on luck.

.PHONY: surefire fuzz controls audit test-jdks

PYTORCH := --classpath 'build/staged/pytorch/*'
JDKS := $(addprefix build/jdks/,11 17 25)

# Proves every case of the selftest, also those whose control is a race.
controls: $(VENV)/test
	$(GRADLE) stageTests
	$(BIN)/ndbridge selftest $(PYTORCH) | tee build/controls.txt
	grep -q ' 0 unproved, 0 skipped, 0 failed$$' build/controls.txt

# The results in docs/testing.md. The other two engines have findings, and so end with status 1.
audit: $(VENV)/test
	$(GRADLE) stageTests
	$(BIN)/ndbridge audit -o build/audit
	$(BIN)/ndbridge audit -o build/audit --engine PyTorch $(PYTORCH); test $$? = 1
	$(BIN)/ndbridge audit -o build/audit --engine OnnxRuntime \
	    --classpath ai.djl.onnxruntime:onnxruntime-engine:0.36.0; test $$? = 1

# What depends on the JDK's private fields and methods. Needs micromamba.
test-jdks: $(VENV)/test $(JDKS)
	TEST_JAVAS='$(JDKS:%=$(CURDIR)/%/lib/jvm/bin/java)' $(BIN)/pytest tests/memory

$(JDKS): build/jdks/%:
	micromamba create --yes --quiet --override-channels --channel conda-forge \
	    --prefix $(CURDIR)/$@ openjdk=$*

# Runs examples/crash-test with Maven, on the artifacts as they are published.
surefire: $(VENV)/package
	$(GRADLE) -Dmaven.repo.local=$(CURDIR)/build/m2 publishToMavenLocal
	mvn --batch-mode -Dmaven.repo.local=$(CURDIR)/build/m2 --file examples/crash-test/pom.xml test

FUZZ_SECONDS ?= 60

fuzz: $(VENV)/fuzz
	PYTHONPATH=tests $(BIN)/python tests/fuzz/run.py $(FUZZ_SECONDS) $(FUZZ_TARGETS)
