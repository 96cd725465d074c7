# Trains the matcher from nothing, on generated pairs with their exact flow, and scores it beside the
# one that is shipped. psi-matcher(7) describes it.
#
#     make -f pipelines/matcher.mk [OUT=folder] [SHARDS=n] [STEPS=n] [SIZE=smoke]
#
#     shape.safetensors -- shards/*.psi -- run -- new/model.safetensors
ifeq ($(SIZE),smoke)
SHARDS ?= 1
SHARD_SCENES ?= 4
STEPS ?= 4
BATCH ?= 2
SCENES ?= 1
endif
SHARDS ?= 64
SHARD_SCENES ?= 256
STEPS ?= 12000
BATCH ?= 16
# Scenes to score.
SCENES ?= 20
# Each shard is made on one core.
JOBS ?= $(shell nproc)

SETTINGS := SHARDS SHARD_SCENES STEPS BATCH SCENES
FIRST := shards
TRAINING := $(patsubst %,shards/%.psi,$(shell seq $(SHARDS)))
include $(dir $(lastword $(MAKEFILE_LIST)))recipe.d/experiment.mk

shape.safetensors:
	psi-model --assemble --preset matcher -o $@

shards/%.psi: shape.safetensors
	matcher-shard.sh $< $* $(SHARD_SCENES) $@

.PHONY: shards
shards: shards/0.psi $(TRAINING)

run/model.safetensors: shape.safetensors shards/0.psi $(TRAINING)
	psi-train -m $< -o $(@D) --resume --steps $(STEPS) --batch $(BATCH) \
		--rate 0.01 --feature-dropout 0 --shuffle 512 --validate shards/0.psi $(TRAINING)

new/model.safetensors: run/model.safetensors
	psi-model --export -o $@ $<

# ---- Scores, on scenes that neither model has seen

shipped/model.safetensors: | new/model.safetensors
	psi-model --export -o $@ matcher

pairs.psi: | new/model.safetensors
	psi-synth --kind rich --size 320 --seed 2029 --count $(SCENES) -o $@

%/dense.json: %/model.safetensors pairs.psi
	psi-flow -m $^ | psi-eval --json -o $@ flow
%/plain.json: %/model.safetensors pairs.psi
	psi-flow --plain -m $^ | psi-eval --json -o $@ flow

define ROWS
dense  epe  Dense flow, error in pixels
plain  epe  The same by the model alone
endef
export ROWS

table.txt: $(foreach probe,dense plain,new/$(probe).json shipped/$(probe).json)
	tabulate.sh new shipped <<<"$$ROWS" >$@
