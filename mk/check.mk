# Tests, and the generated parts of the manual.
PYTHON ?= /usr/bin/python3

TEST_PROGRAMS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/*/test_*.c))

$(BUILD)/tests/%: $(BUILD)/obj/tests/%.o $(BUILD)/obj/tests/check.o $(LIBRARY)
	$(SAY) $(LINK)

.PHONY: test man
test: all $(TEST_PROGRAMS)
	@BUILD=$(BUILD) $(PYTHON) -B -m pytest $(TESTS)

man: $(TOOLS)
	scripts/update-man $(BUILD)/bin $(filter-out man/psi-convert.1,$(wildcard man/*.1))
