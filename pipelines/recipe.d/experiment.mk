# What the experiments share. A recipe includes this after naming its SETTINGS, and the FIRST file
# that depends on them, and any OTHER_SIZES that it has. One that cannot do without the folder DATA
# says in DATA_NAME which variable names that. Its goal is table.txt.
ifneq ($(filter-out full smoke $(OTHER_SIZES),$(SIZE)),)
$(error SIZE must be full$(OTHER_SIZES:%=, %) or smoke)
endif
# In its few steps a smoke run's model meets only some of what its probes will ask.
ifeq ($(SIZE),smoke)
export PSI_UNTAUGHT := 1
endif
# Other programs set OUT in the environment for their own use, so only the command line counts.
ifeq ($(and $(filter command,$(origin OUT)),$(value OUT)),)
override OUT := $(basename $(notdir $(firstword $(MAKEFILE_LIST))))
endif
# Stages at a time. They share the GPU's memory.
JOBS ?= 5
# Files of OUT to stop at, in place of the table.
GOAL ?=

PARTS := $(realpath $(dir $(lastword $(MAKEFILE_LIST))))
LITERAL := $(SETTINGS) DATA $(DATA_NAME) PSI_MODEL
include $(PARTS)/../recipe.mk
.SECONDARY:

ifndef INSIDE
.PHONY: all
all:
	@$(if $(DATA)$(DATA_NAME),$(call find_videos,$(or $(DATA_NAME),DATA)) && DATA=$$FOLDER)
	[ -z "$$PSI_MODEL" ] || PSI_MODEL=$$(realpath -e -- "$$PSI_MODEL")
	$(call enter_out,$(foreach name,$(SETTINGS) PSI_MODEL,$(name)=$$$(name)),$(FIRST))
	# Of make's own options only the letters go on, since JOBS replaces its -j.
	PATH=$(PARTS):$$PATH MAKEFLAGS=$${MAKEFLAGS%% *} \
		$(MAKE) --no-print-directory -j$(JOBS) -f "$$RECIPE" INSIDE=1 $(GOAL)
else
SHELL := $(PARTS)/stage.sh
.SHELLFLAGS = $@

.PHONY: report
report: table.txt
	@cat $<
endif
