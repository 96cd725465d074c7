# Trains the photograph model from nothing, on generated scenes with their exact labels, and scores
# it beside the one that is shipped. psi-photo(7) describes it.
#
#     make -f pipelines/photo-model.mk [OUT=folder] [SHARDS=n] [STEPS=n] [SIZE=smoke]
#
#     shape.safetensors -- shards/*.psi -- run -- new/model.safetensors
ifeq ($(SIZE),smoke)
SHARDS ?= 1
SHARD_SCENES ?= 4
STEPS ?= 4
BATCH ?= 16
SCENES ?= 1
endif
SHARDS ?= 36
SHARD_SCENES ?= 1024
STEPS ?= 12000
BATCH ?= 128
# Scenes to score.
SCENES ?= 40
# Each shard is made on one core.
JOBS ?= $(shell nproc)

SETTINGS := SHARDS SHARD_SCENES STEPS BATCH SCENES
FIRST := shards
TRAINING := $(patsubst %,shards/%.psi,$(shell seq $(SHARDS)))
include $(dir $(lastword $(MAKEFILE_LIST)))recipe.d/experiment.mk

shape.safetensors:
	psi-model --assemble --preset photo -o $@

# Most pictures are zoomed, as psi-segment's views are. Seeds from 2027 are kept for the scores.
shards/%.psi: shape.safetensors
	psi-synth --kind all --size 256 --frames 1 --futures 6 --count $(SHARD_SCENES) \
		--seed $$((1000000 + $*)) --threads 1 |
	psi-cat --keep frames,truth.depth,truth.futures.flow |
	psi-cat --rename truth.depth=depth |
	psi-crop --share 0.7 --zoom 3 --seed $* --threads 1 |
	psi-tokenize -m $< --from flow=truth.futures.flow --codes-only --threads 1 -o $@

.PHONY: shards
shards: shards/0.psi $(TRAINING)

run/model.safetensors: shape.safetensors shards/0.psi $(TRAINING)
	psi-train -m $< -o $(@D) --resume --steps $(STEPS) --batch $(BATCH) \
		--validate shards/0.psi $(TRAINING)
