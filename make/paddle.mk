# The slow checks of Paddle models. `make test` runs a quick part of each.

.PHONY: sweep paddle-stress

# With glibc's checking allocator, a kernel that writes past its memory fails its case.
sweep: export LD_PRELOAD := libc_malloc_debug.so.0
sweep: export MALLOC_CHECK_ := 3
sweep: $(VENV)/test
	cd tests && ../$(BIN)/python -m sweep

paddle-stress: $(VENV)/test
	$(BIN)/python tests/paddle_stress.py 200000
	@echo "With Paddle's one shared context, the same run should crash:"
	! $(BIN)/python tests/paddle_stress.py 200000 --shared-context
