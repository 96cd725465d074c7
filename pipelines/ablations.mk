# What each setting of the probes is worth, with no training. psi-experiments(7) describes it.
#
#     make -f pipelines/ablations.mk [OUT=folder] [PSI_MODEL=file] [SIZE=smoke]
#
# Each list is one ablation, and its other values are compared with its first.
ifeq ($(SIZE),smoke)
SCENES ?= 2
POKES ?= 1 2
SEEDS ?= 1 2
SEQUENTIAL ?= 0 2
USUAL_SEQUENTIAL ?= 2
MASKS ?= 2 3
REVEAL ?= 0.1 0.2
ZOOMS ?= 0 1
USUAL_ZOOMS ?= 0
endif
SCENES ?= 64
POKES ?= 1 2 4 8
SEEDS ?= 1 2 4 8
SEQUENTIAL ?= 0 64 128 256
USUAL_SEQUENTIAL ?= 64
MASKS ?= 2 3 5 10
REVEAL ?= 0.05 0.1 0.2 0.3
ZOOMS ?= 0 1 2 4
USUAL_ZOOMS ?= 4

SETTINGS := SCENES POKES SEEDS SEQUENTIAL USUAL_SEQUENTIAL MASKS REVEAL ZOOMS USUAL_ZOOMS
FIRST := scenes.psi
include $(dir $(lastword $(MAKEFILE_LIST)))recipe.d/experiment.mk

scenes.psi:
	psi-synth --kind tabletop --seed 2027 --count $(SCENES) -o $@

# As in the papers, there is no zooming.
SEGMENT = psi-segment -m "$${PSI_MODEL:-starter}" --points-from truth.points --zooms 0 $<
EVAL_MASKS = psi-eval segments --json -o $@

pokes-%.json: scenes.psi
	$(SEGMENT) --directions $* --sequential $(USUAL_SEQUENTIAL) | $(EVAL_MASKS)

seeds-%.json: scenes.psi
	$(SEGMENT) --directions 1 --samples $* --sequential $(USUAL_SEQUENTIAL) | $(EVAL_MASKS)

sequential-%.json: scenes.psi
	$(SEGMENT) --directions $(lastword $(POKES)) --sequential $* | $(EVAL_MASKS)

by-%.json: scenes.psi
	$(SEGMENT) --directions $(lastword $(POKES)) --by $* | $(EVAL_MASKS)

TRACE = psi-kltrace -m "$${PSI_MODEL:-starter}" --points-from truth.points $<
EVAL_TRACKS = psi-eval tracks --side 0 --json -o $@

masks-%.json: scenes.psi
	$(TRACE) --zooms $(USUAL_ZOOMS) --masks $* | $(EVAL_TRACKS)

reveal-%.json: scenes.psi
	$(TRACE) --zooms $(USUAL_ZOOMS) --reveal $* | $(EVAL_TRACKS)

zooms-%.json: scenes.psi
	$(TRACE) --zooms $* | $(EVAL_TRACKS)

SEGMENTING := $(POKES:%=pokes-%) $(SEEDS:%=seeds-%) $(SEQUENTIAL:%=sequential-%) by-rgb by-flow
TRACING := $(MASKS:%=masks-%) $(REVEAL:%=reveal-%) $(ZOOMS:%=zooms-%)

# $(call CONTRAST,RUNS,SCORE) sets each run against the first of its list.
CONTRAST = printf '%s\n' $(1) | \
	awk -F - '$$1 != list { list = $$1; first = $$0; from = $$2; next } \
		{ print first, $$0, "$(2)", "$(2),", list, from, "to", $$2 }' | contrast.sh

table.txt: $(SEGMENTING:=.json) $(TRACING:=.json)
	{ $(call CONTRAST,$(SEGMENTING),point_iou); echo; $(call CONTRAST,$(SEGMENTING),ar); echo; \
		$(call CONTRAST,$(TRACING),ad); } >$@
