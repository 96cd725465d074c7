# The Python modules, laid out as they are installed, and what a wheel needs.

# It runs the tests and psi-convert. `make deps` installs the modules that this one needs.
PYTHON ?= /usr/bin/python3

MODULES := $(BUILD)/share/psi/python
MODULE_SOURCES := $(filter-out %/hatch_build.py,$(wildcard python/*.py python/*/*.py python/*/*.typed))
all: $(MODULE_SOURCES:python/%=$(MODULES)/%) $(MODULES)/psi/lib $(BUILD)/bin/psi-convert

$(MODULES)/%: python/%
	$(SAY) sed '1s|^#!.*|#!$(shell command -v $(PYTHON))|' $< >$@ && chmod --reference=$< $@

$(MODULES)/psi/lib: | $(SHARED_LIBRARY)
	$(SAY) ln -sfT ../../../../lib $@

# Through the link it finds its modules beside itself.
$(BUILD)/bin/psi-convert: $(MODULES)/psi_convert.py
	$(SAY) ln -sfr $< $@

.PHONY: library
library: $(SHARED_LIBRARY) $(MODELS) $(BUILD)/share/psi/fetch-encoder $(if $(HAS_CUDA),$(CUDA_PLUG_IN) $(SELFTEST))
