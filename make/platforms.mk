# Packages for every platform, and their tests. docs/platforms.md says what each target needs.

PLATFORMS := linux-x86_64 linux-aarch64 windows-x86_64 macos-aarch64
GLIBC_UP_TO_2_28 := "overall_tag": "manylinux_2_(1[0-9]|2[0-8])_

.PHONY: dist platform-files test-windows test-arm test-old-linux matrix

dist: $(VENV)/dist
	rm -rf dist
	$(GRADLE) -Pcross stagePackage mavenBundle
	for platform in $(PLATFORMS); do \
	    NDBRIDGE_PREBUILT=$$platform $(BIN)/hatchling build --target wheel || exit; done
	cp build/bundle/*.zip dist
	for wheel in dist/*manylinux*.whl; do \
	    $(BIN)/auditwheel show --json $$wheel | grep -E '$(GLIBC_UP_TO_2_28)' || exit; done

platform-files: dist $(VENV)/test
	PYTHONPATH=tests $(BIN)/python tests/platforms/prepare.py

test-windows test-arm test-old-linux: test-%: platform-files
	scripts/platforms/$*

matrix: platform-files
	scripts/platforms/matrix

$(VENV)/dist: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --group dist
	@touch $@
