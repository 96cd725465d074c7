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
SCENES ?= 3
endif
SHARDS ?= 36
SHARD_SCENES ?= 1024
STEPS ?= 16000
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

shards/%.psi: shape.safetensors
	photo-shard.sh $< $* $(SHARD_SCENES) $@

.PHONY: shards
shards: shards/0.psi $(TRAINING)

# No sequence of the default mix is longer, and saying so puts many in each pass.
CONTEXT := 130
run/model.safetensors: shape.safetensors shards/0.psi $(TRAINING)
	psi-train -m $< -o $(@D) --resume --steps $(STEPS) --batch $(BATCH) \
		--rate 0.01 --weight-decay 3 --context $(CONTEXT) --shuffle 1024 \
		--validate shards/0.psi $(TRAINING)

new/model.safetensors: run/model.safetensors
	psi-model --export -o $@ $<

# ---- Scores, on scenes that neither model has seen

shipped/model.safetensors: | new/model.safetensors
	psi-model --export -o $@ photo

tabletop.psi: | new/model.safetensors
	psi-synth --kind tabletop --seed 2027 --count $(SCENES) -o $@

room.psi: | new/model.safetensors
	psi-synth --kind room --size 320 --seed 2028 --count $(SCENES) -o $@

# The last object carries no other, so what moves with it is its mask.
define score_kind
%/$(1)-point.json: %/model.safetensors $(1).psi
	psi-segment --points-from truth.points -m $$^ | psi-eval --json -o $$@ segments --last-object
%/$(1)-every.json: %/model.safetensors $(1).psi
	psi-segment -m $$^ | psi-eval --json -o $$@ segments
%/$(1)-depth.json: %/model.safetensors $(1).psi
	psi-depth -m $$^ | psi-eval --json -o $$@ depth --cells 16
endef
$(foreach kind,tabletop room,$(eval $(call score_kind,$(kind))))

define ROWS
tabletop-point  point_iou  Tabletops: segment IoU
tabletop-every  miou       Tabletops: every object, mIoU
tabletop-depth  delta1     Tabletops: depth delta 1
room-point      point_iou  Rooms: segment IoU
room-every      miou       Rooms: every object, mIoU
room-depth      delta1     Rooms: depth delta 1
endef
export ROWS

table.txt: $(foreach probe,$(filter tabletop-% room-%,$(ROWS)),new/$(probe).json shipped/$(probe).json)
	tabulate.sh new shipped <<<"$$ROWS" >$@
