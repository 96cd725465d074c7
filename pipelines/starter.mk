# Trains a starter model from nothing, on generated scenes with their exact labels, and scores it
# beside the one that is shipped. psi-starter(7) describes it.
#
#     make -f pipelines/starter.mk [OUT=folder] [TIME=seconds] [DATA=streams] [SIZE=smoke]
#
#     rgb-codes -- flow-codes -- depth-codes -- stage-1 -- stage-2 ... -- new/model.safetensors
ifeq ($(SIZE),smoke)
# Steps stand for seconds, so that the result does not depend on the machine.
UNIT := steps
TIME ?= 10
LONGEST ?= 4
PRESET ?= tiny
BATCH ?= 2
FEEDS ?= mixed-whole rich-near rich-followed rich-long
CLIPS ?= 3
SAMPLES ?= 5
SCENES ?= 2
PACE ?= --sequential 0
# So few sequences might otherwise miss a modality.
MIX_near = $(READ)
endif
UNIT ?= time
# Seconds in all, and the most in one stage of training.
TIME ?= 1200
LONGEST ?= 500
PRESET ?= starter
BATCH ?= 24
# The pipelines that feed a run, which gives each an equal share of its sequences; see feed.sh.
FEEDS ?= mixed-whole mixed-whole mixed-followed mixed-long rich-whole rich-whole rich-whole \
	rich-near rich-near rich-near rich-followed rich-followed rich-followed rich-long
# The most clips in a pipeline, and the sequences to draw from each. Two spare the CPUs.
CLIPS ?= 1000000000
REPEAT ?= 2
# Clips of each pipeline for the quantizers, and scenes to score.
SAMPLES ?= 300
SCENES ?= 160
# How predicted frames are sampled.
PACE ?= --sequential 16 --parallel 16

SETTINGS := UNIT TIME LONGEST PRESET BATCH FEEDS CLIPS REPEAT SAMPLES SCENES PACE
FIRST := samples.psi
CONTENTS := streams
# Shares of TIME, rounded up. What the runs leave is for making data, for starting and for the scores.
percent = $$((($(TIME) * $(1) + 99) / 100))
TRAINING = $(call percent,75)
stages := $(shell seq $$((($(TRAINING) + $(LONGEST) - 1) / $(LONGEST))))
STAGES := $(words $(stages))
feeds := $(shell seq $(words $(FEEDS)))
TASKS := flow depth segments
real_tasks := $(if $(INSIDE),$(shell for task in $(TASKS); do for file in "$$DATA/$$task"*.psi; do \
	[ "$$DATA" ] && [ -e "$$file" ] && echo $$task && break; done; done))
include $(dir $(lastword $(MAKEFILE_LIST)))recipe.d/experiment.mk

# ---- Quantizers. Each run replaces or adds one, and keeps those before it.

# Seeds from 100 are for these, from 2027 for the scores, and from a million for the stages.
samples.psi:
	$(foreach i,$(feeds),feed.sh $(word $i,$(FEEDS)) $$((100 + $i)) $(SAMPLES) >samples-$i.psi &)
	wait
	psi-cat --keep frames,flow,depth -o $@ $(feeds:%=samples-%.psi)
	rm $(feeds:%=samples-%.psi)

# $(call QUANTIZE,MODALITY,FIELD,PERCENT). Flat scenes have no depth.
define QUANTIZE
psi-cat --keep $(2) $(if $(filter depth,$(1)),-v --key 'layered-*' --key 'collage-*') -o $(@D)/labels.psi samples.psi
psi-train --quantizer $(1) --preset $(PRESET) -o $(@D) --resume --$(UNIT) $(call percent,$(3)) \
	--shuffle 2048 $(addprefix -m ,$(filter %.safetensors,$^)) $(@D)/labels.psi
rm $(@D)/labels.psi
endef

rgb-codes/model.safetensors: samples.psi
	$(call QUANTIZE,rgb,frames,4)

flow-codes/model.safetensors: rgb-codes/model.safetensors
	$(call QUANTIZE,flow,flow,2)

depth-codes/model.safetensors: flow-codes/model.safetensors
	$(call QUANTIZE,depth,depth,1)

shape.safetensors: depth-codes/model.safetensors
	psi-model --assemble --preset $(PRESET) -o grids.safetensors $<
	psi-model --add segments -o $@ grids.safetensors
	rm grids.safetensors

# ---- Layouts. A clip takes one of those that it has codes for.

# Probes ask for a grid before any of it is known, so most sequences list only a few of its patches,
# and weigh those more.
FEW := /0.02-1
# For psi-flow and psi-kltrace.
MATCH := rgb0,camera/0.3,rgb1,flow$(FEW)*4@5+rgb0:late,camera/0.3,rgb1,flow@5
MATCH := $(MATCH)+rgb0,camera/0.3,rgb1/0.05-0.5,flow$(FEW)*4@1
# For psi-segment and psi-jenga.
POKE := rgb0,camera/0.9,flow$(FEW):poke*4@6+rgb0,camera/0.9,flow:poke,rgb1@3
# For psi-depth, psi-edit and what can move.
MOVE := rgb0,camera,flow$(FEW)*4@3+rgb0,camera/0.9,flow,rgb1@3+rgb0,camera/0.9,flow$(FEW)*2,rgb1@2
# For depth and segments, read from their own tokens or given.
READ := rgb0,depth$(FEW)*6,segments*3@6+rgb0,segments*4,depth*2@4
READ := $(READ)+rgb0,segments*4@1+rgb0,depth$(FEW)*4,segments*2,camera,flow:poke,rgb1@1
# For what follows from two or three frames.
SEEN := rgb0,camera/0.6,rgb1,camera1/0.6
FORESEE := $(SEEN),rgb2@2+$(SEEN),flow1$(FEW)*4,rgb2@2+$(SEEN),rgb2,camera2/0.6,rgb3@4
FORESEE := $(FORESEE)+$(SEEN),flow$(FEW),rgb2,flow1$(FEW),camera2/0.6,flow2$(FEW)*4,rgb3@3

MIX_whole := $(MATCH)+$(POKE)+$(MOVE)+$(READ)
MIX_near ?= $(MIX_whole)
MIX_followed := $(MATCH)+rgb0,flow$(FEW):poke*4@1+rgb0,flow,rgb1@1
MIX_long := $(FORESEE)

# ---- The transformer. Each stage branches from the one before, and only the last decays.

# The CPUs make codes while the GPU learns. A stage that was stopped goes on with new scenes.
PIPE = <(nice feed.sh $(1) $(2) $(CLIPS) | \
	nice psi-tokenize -m shape.safetensors --device cpu --threads 1 --codes-only | \
	psi-seq --train --layout '$(MIX_$(lastword $(subst -, ,$(1))))' --repeat $(REPEAT) --seed $(2))

define TRAIN
echo >>$(@D)/starts
seed=$$(($* * 1000000 + $$(wc -l <$(@D)/starts) * 100))
psi-train -o $(@D) --resume --$(UNIT) $$(($(TRAINING) * $* / $(STAGES))) --batch $(BATCH) \
	--decay $(if $(filter $(STAGES),$*),0.4,0) \
	$(if $(filter 1,$*),-m $< --frames 4,--branch $(<D)/checkpoint.safetensors) \
	$(foreach i,$(feeds),$(call PIPE,$(word $i,$(FEEDS)),$$((seed + $i))))
endef

STAGE_MODELS := $(stages:%=stage-%/model.safetensors)
.SECONDEXPANSION:
$(STAGE_MODELS): stage-%/model.safetensors: $$(word $$*,shape.safetensors $(STAGE_MODELS))
	$(TRAIN)

MOST_BYTES := 24000000
new/model.safetensors: $(lastword $(STAGE_MODELS))
	psi-model --export -o $@ $<
	(($$(wc -c <$@) <= $(MOST_BYTES))) || { echo 'the model is larger than $(MOST_BYTES) bytes' >&2; exit 1; }

include $(PARTS)/scores.mk
include $(PARTS)/starter-table.mk
