# The libFuzzer targets in tests/fuzz, and the tests under sanitizers. Each has a build of its own.
SANITIZE_FLAGS := -O1 -g -fno-omit-frame-pointer -fsanitize=address,undefined \
	-fno-sanitize-recover=all $$(KERNEL_FLAGS)
# With all the checks the vector kernels run 35 times as long, so they keep only those of addresses.
$(BUILD)/obj/kernels/cpu/vector/%: KERNEL_FLAGS = -O2 -fno-sanitize=undefined \
	-fno-sanitize-address-use-after-scope

FUZZ_CC ?= clang
FUZZERS ?= stream model text torch
# 0 runs the seeds alone.
FUZZ_SECONDS ?= 600
FUZZ := $(BUILD)/fuzz

.PHONY: sanitize fuzz fuzz-programs $(FUZZERS:%=fuzz-%)

# Tests expect a status of 1 from bad input, so a sanitizer's must be another.
sanitize:
	@ASAN_OPTIONS=exitcode=99:allocator_may_return_null=1 UBSAN_OPTIONS=exitcode=99:print_stacktrace=1 \
		$(MAKE) BUILD=$(BUILD)/sanitize CFLAGS='$(SANITIZE_FLAGS)' NVCC= test

fuzz: $(FUZZERS:%=fuzz-%)

fuzz-programs:
	@$(MAKE) BUILD=$(FUZZ) CC=$(FUZZ_CC) CFLAGS='$(SANITIZE_FLAGS) $$(FUZZ_FLAGS)' \
		$(FUZZERS:%=$(FUZZ)/bin/fuzz_%) $(MEDIA_PLUG_INS:$(BUILD)/%=$(FUZZ)/%)

$(FUZZ)/seeds: tests/fuzz/seeds.py $(TOOLS) $(STARTER)
	$(SAY) rm -rf $@ && BUILD=$(BUILD) PYTHONPATH=tests $(PYTHON) -B $< $@

$(FUZZERS:%=fuzz-%): fuzz-%: fuzz-programs $(FUZZ)/seeds
	@tests/fuzz/run $(FUZZ) $* $(FUZZ_SECONDS)

# The rest is for the fuzzers' own build. Clang's check of pointers objects to NULL + 0, the end of
# an empty list, which C2y defines. Tracing the kernels' loops would only slow the search.
FUZZ_FLAGS = -fsanitize=fuzzer-no-link -fno-sanitize=pointer-overflow
# With their checks inline, those unrolled loops take eight times as long to compile.
$(BUILD)/obj/kernels/%: FUZZ_FLAGS = -fno-sanitize=pointer-overflow \
	-fsanitize-address-outline-instrumentation

$(BUILD)/obj/embedded/%.o: tools/%.c tests/fuzz/rules.mk
	$(SAY) $(COMPILE) -DTOOL_NAME='"$*"' -include tests/fuzz/embed.h -c -o $@ $<

$(BUILD)/bin/fuzz_%: $(BUILD)/obj/tests/fuzz/fuzz_%.o $(BUILD)/obj/tests/fuzz/commands.o \
		$(TOOL_SOURCES:tools/%.c=$(BUILD)/obj/embedded/%.o) $(LIBRARY)
	$(SAY) $(LINK) -fsanitize=fuzzer
