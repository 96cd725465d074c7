# The libFuzzer targets in tests/fuzz, and the tests under sanitizers. Each has a build of its own.
SANITIZE_FLAGS := -O1 -g -fno-omit-frame-pointer -fsanitize=address,undefined \
	-fno-sanitize-recover=all
FUZZ_CC ?= clang
FUZZERS ?= stream model text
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
		$(FUZZERS:%=$(FUZZ)/bin/fuzz_%)

$(FUZZ)/seeds: tests/fuzz/seeds.py $(TOOLS) $(STARTER)
	$(SAY) rm -rf $@ && BUILD=$(BUILD) PYTHONPATH=tests $(PYTHON) -B $< $@

$(FUZZERS:%=fuzz-%): fuzz-%: fuzz-programs $(FUZZ)/seeds
	@scripts/fuzz $(FUZZ) $* $(FUZZ_SECONDS)

# The rest is for the fuzzers' own build. Tracing the kernels' loops would only slow the search, and
# with UBSan they take minutes to compile. Clang's pointer check objects to NULL + 0, an empty
# list's end, which C2y defines.
FUZZ_FLAGS = -fsanitize=fuzzer-no-link -fno-sanitize=pointer-overflow
$(BUILD)/obj/kernels/%: FUZZ_FLAGS = -fno-sanitize=undefined

$(BUILD)/obj/embedded/%.o: tools/%.c mk/fuzz.mk
	$(SAY) $(COMPILE) -DTOOL_NAME='"$*"' -include tests/fuzz/embed.h -c -o $@ $<

$(BUILD)/bin/fuzz_%: $(BUILD)/obj/tests/fuzz/fuzz_%.o $(BUILD)/obj/tests/fuzz/commands.o \
		$(TOOL_SOURCES:tools/%.c=$(BUILD)/obj/embedded/%.o) $(LIBRARY)
	$(SAY) $(LINK) -fsanitize=fuzzer
