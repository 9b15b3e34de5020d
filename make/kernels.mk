# Work on the compiled kernels, with GCC on Linux. docs/kernels.md says how.

.PHONY: kernels test-kernels test-kernels-arm

KERNELS := bridge/native/kernels
KERNEL_SOURCES := $(wildcard $(KERNELS)/*.c $(KERNELS)/runtime/*.c) \
    $(addprefix bridge/native/,python_api.c os/posix.c os/linux.c)
MACHINE := $(shell uname -m)
KERNEL_SET := $(if $(filter x86_64,$(MACHINE)),avx2,neon)
KERNEL_SETS := $(KERNEL_SET) $(if $(shell grep -sm1 avx512bw /proc/cpuinfo),avx512)
KERNEL_TESTS := $(or $(ONLY),tests/kernels/native)
SANITIZED := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all -Wno-psabi

# kernel_build NAME, LIBRARY, INSTRUCTION SET, MORE FLAGS
define kernel_build
build/kernels/$1/%.o: %.c $(KERNELS)/flags/common $(KERNELS)/flags/$3
	@mkdir -p $$(@D)
	@$(CC) @$(KERNELS)/flags/common @$(KERNELS)/flags/$3 $4 -D_GNU_SOURCE -fPIC -Ibridge/native/os \
	    -MMD -MP -c -o $$@ $$<
$2: $(KERNEL_SOURCES:%.c=build/kernels/$1/%.o) $(KERNELS)
	@$(CC) $4 -shared -o $$@ $$(filter %.o,$$^) -ldl -lm -pthread
-include $(KERNEL_SOURCES:%.c=build/kernels/$1/%.d)
endef

installed_kernels = bridge/ndbridge/jvm/lib/linux-$(MACHINE)/libndbridge-$1.so
$(foreach set,$(KERNEL_SETS),$(eval $(call kernel_build,$(set),$(call installed_kernels,$(set)),$(set))))

# Each width of vector is built from the instructions that this processor has.
WIDTHS ?= 4 8 16
$(foreach lanes,$(WIDTHS),$(eval \
    $(call kernel_build,$(lanes),build/kernels/$(lanes)-lanes.so,$(KERNEL_SET),$(SANITIZED) -ULANES -DLANES=$(lanes))))

# Compiles only what has changed, and only for this processor.
kernels: $(foreach set,$(KERNEL_SETS),$(call installed_kernels,$(set)))

test-kernels: kernels $(WIDTHS:%=build/kernels/%-lanes.so)
	LD_PRELOAD="$$($(CC) -print-file-name=libasan.so) $$($(CC) -print-file-name=libstdc++.so)" \
	    ASAN_OPTIONS=detect_leaks=0 TEST_KERNELS='$(filter %-lanes.so,$^)' \
	    $(BIN)/pytest --capture=sys $(KERNEL_TESTS)

test-kernels-arm: platform-files
	scripts/platforms/arm -p conftest $(KERNEL_TESTS) -k 'not suite.py and not test_system.py'
