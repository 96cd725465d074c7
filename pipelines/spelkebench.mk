# Scores the authors' SpelkeNet on their SpelkeBench, as near to their settings as psi-segment goes.
# psi-spelkenet(7) describes it.
#
#     make -f pipelines/spelkebench.mk DATA=folder [OUT=folder] [PICTURES=n] [SIZE=smoke]
#
# The folder holds the model's four files and final_dataset.h5.
ifeq ($(SIZE),smoke)
SHARDS ?= 1
ROUNDS ?= --zooms 1 --rough 1 --directions 1 --samples 1 --sequential 1
endif
PICTURES ?= 500
# A run that was stopped keeps its finished shards.
SHARDS ?= 50
DTYPE ?= bf16
# Rough rounds find the view, after two zooms, in which 24 rollouts are drawn.
ROUNDS ?= --zooms 2 --rough 5 --directions 8 --samples 3 --sequential 256
JOBS ?= 1

SETTINGS := DATA PICTURES SHARDS DTYPE ROUNDS
FIRST := scenes.psi
MASKS := $(patsubst %,masks/%.psi,$(shell seq 0 $$(($(SHARDS) - 1))))
CONTENTS := the files of SpelkeNet and final_dataset.h5
DATA_NAME := DATA
include $(dir $(lastword $(MAKEFILE_LIST)))recipe.d/experiment.mk

scenes.psi:
	psi-convert spelkebench "$$DATA/final_dataset.h5" -o all.psi
	psi-cat --take $(PICTURES) -o $@ all.psi
	rm all.psi

model.safetensors: | scenes.psi
	psi-model --import spelkenet --dtype $(DTYPE) -o $@ "$$DATA"

masks/%.psi: model.safetensors scenes.psi
	psi-cat --shard $*/$(SHARDS) scenes.psi |
	psi-segment -m $< --points-from truth.points $(ROUNDS) --scales 0 --temperature 1 --fixed 0 --coarse |
	psi-cat --drop frames -o $@

spelkenet/masks.json: $(MASKS)
	psi-eval --json -o $@ segments $^

table.txt: spelkenet/masks.json
	printf 'masks %s\n' 'ar AR' 'point_iou IoU from each point' 'miou mIoU' | tabulate.sh spelkenet >$@
