.PHONY: test-released

RELEASED := 346a63d
OLD := build/released
PROGRAMS := test_examples or test_hosts or test_the_example or empty_folder or excerpts or session or as_written

# Runs the examples and the manual's programs of the last release, with its tests, on this code.
test-released: $(VENV)/test $(RESNET)
	$(GRADLE) stageTests
	rm -rf $(OLD) && mkdir -p $(OLD)/scripts
	git archive $(RELEASED) README.md docs examples tests pyproject.toml | tar -x -C $(OLD)
	ln -s .. $(OLD)/build
	echo 'exec sh "$(CURDIR)/scripts/gradle" "$$@"' > $(OLD)/scripts/gradle
	version=$$($(BIN)/python -c 'import ndbridge; print(ndbridge.__version__)'); \
	    sed -i -E "s/(org.ndbridge:[a-z-]+):[0-9.]+/\1:$$version/" $(OLD)/examples/*/build.gradle
	$(BIN)/python -m pip install --quiet --no-deps --target $(OLD)/packages 'tokenizers>=1'
	cd $(OLD) && PYTHONPATH=$(CURDIR)/$(OLD)/packages ../../$(BIN)/pytest tests/test_examples.py tests/test_hosts.py \
	    tests/gradients/test_fine_tuning.py tests/test_manual.py \
	    -k '($(PROGRAMS)) and not utf-16' # That file was refused, and is now read.
