# The linters. .ci/run installs them.
files = $(shell find $(wildcard kernels lib man tools tests python pipelines) -type f $(1))
C_FILES = $(call files,-name '*.[ch]' -o -type f -name '*.cu' -o -type f -name '*.cuh' -o -type f -name '*.cpp')
SHELL_FILES = .ci/run tools/psi.bash \
	$(shell grep -rlE --exclude='*.[1357]' '^\#!/bin/(ba)?sh' man pipelines tests tools)
TIDY_SOURCES := $(call files,-name '*.c') $(CUDA_SOURCES)
# LINTED may name a commit that passed. clang-tidy then reads only what has been affected since.
AFFECTED := $(if $(LINTED),$(shell tests/affected $(LINTED)))
ifeq ($(if $(AFFECTED),$(filter %.clang-tidy %/emulation.h,$(AFFECTED)),all),)
TIDY_SOURCES := $(filter $(AFFECTED),$(TIDY_SOURCES))
endif
TIDIED := $(TIDY_SOURCES:%=$(BUILD)/tidy/%.ok)

.PHONY: lint lint-text
lint: lint-text $(TIDIED)

lint-text:
	@echo clang-format; clang-format --dry-run --Werror $(C_FILES)
	shellcheck $(SHELL_FILES)
	mandoc -T lint -W warning $(wildcard man/*.[1357])
	ruff check --quiet . && ruff format --quiet --check .
	$(if $(wildcard python),mypy --strict --cache-dir $(BUILD)/mypy python)

# The vector kernels are read as the widest set builds them, and CUDA as its emulation does.
TIDY_FLAGS = $(SOURCE_FLAGS)
$(BUILD)/tidy/man/%: TIDY_FLAGS += -Ilib
$(BUILD)/tidy/kernels/mpi/%: TIDY_FLAGS += $(patsubst -I%,-isystem %,$(shell $(MPICC) --showme:compile))
ifneq ($(filter avx512bf16,$(ISAS)),)
$(BUILD)/tidy/kernels/cpu/vector/%: TIDY_FLAGS += -DISA=avx512bf16 -DISA_avx512bf16 $(FLAGS_avx512bf16)
endif
$(BUILD)/tidy/%.cu.ok: TIDY_FLAGS = -x c++ -std=gnu++17 -I. -include $(EMULATION)/emulation.h

$(BUILD)/tidy/%.ok: % .clang-tidy
	$(SAY) clang-tidy --quiet $< -- $(TIDY_FLAGS) >$@.log 2>&1 && mv $@.log $@ || { cat $@.log; exit 1; }
