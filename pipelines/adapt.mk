# One turn of the cycle on your own videos: label them with psi's flow, fine-tune the photograph
# model on that, and score it before and after on videos that it held out. psi-adapt(7) describes it.
#
#     make -f pipelines/adapt.mk VIDEOS=folder [OUT=folder] [SIZE=smoke]
#
#     train.psi -- labelled.psi -- real/*.psi ----+-- run -- after/model.safetensors
#                                  generated/*.psi -+
ifeq ($(SIZE),smoke)
PAIRS ?= 4
HELD ?= 4
VARIANTS ?= 1
GENERATED ?= 2
STEPS ?= 4
BATCH ?= 8
SCENES ?= 2
endif
# The most pairs of frames to label and to score, and the seconds between a pair's frames.
PAIRS ?= 800
HELD ?= 200
GAP ?= 0.2
# How split.sh tells scenes apart.
SCENE ?= [0-9]+
# Each of the two shards of either kind has so many crops of each pair, or so many generated scenes.
VARIANTS ?= 3
GENERATED ?= 1024
STEPS ?= 1400
BATCH ?= 128
# Generated scenes to score.
SCENES ?= 40
# The filter whose flow says what moved in the held-out pairs.
JUDGE ?= psi-flow -m matcher
JOBS ?= 1

DATA_NAME := VIDEOS
SETTINGS := DATA PAIRS HELD GAP SCENE VARIANTS GENERATED STEPS BATCH SCENES JUDGE
FIRST := train.list
include $(dir $(lastword $(MAKEFILE_LIST)))recipe.d/experiment.mk

before/model.safetensors:
	psi-model --export -o $@ "$${PSI_MODEL:-photo}"

train.list held.list &:
	split.sh "$$DATA"

# $(call CHOOSE,N): so many pairs, evenly from all the listed videos.
CHOOSE = psi-decode --files-from $< --frames 2 --stride 1 --gap "$$GAP" --size 192 | psi-cat --shuffle --take $(1)

labelled.psi: train.list
	$(call CHOOSE,$(PAIRS)) | psi-flow -m matcher --detail 1 -o $@

held.psi: held.list
	$(call CHOOSE,$(HELD)) | $(JUDGE) | psi-cat --rename flow=truth.flow -o $@

# Pictures are stretched to a square, and some are zoomed, as psi-segment's views are. They teach
# only what moves: where the camera does, a poke would seem to take the whole scene along. Generated
# scenes go on teaching pokes and depth.
shards: before/model.safetensors labelled.psi
	rm -rf $@.part && mkdir $@.part
	for shard in 1 2; do (
		psi-crop --size 224x224 --zoom 2 --share 0.6 --noise 0.02 --flicker 0.1 \
			--variants $(VARIANTS) --seed $$shard --threads 1 labelled.psi |
			psi-tokenize -m $< --codes-only --threads 1 |
			psi-seq --train --layout features,flow/0.375:isolated --seed $$shard -o $@.part/real-$$shard.psi
		photo-shard.sh $< $$shard $(GENERATED) $@.part/generated-$$shard.psi
	) & jobs+=($$!); done
	for job in "$${jobs[@]}"; do wait "$$job"; done
	mv $@.part $@

run/model.safetensors: before/model.safetensors shards
	psi-train --init $< -o $(@D) --resume --steps $(STEPS) --batch $(BATCH) --rate 0.003 \
		--weight-decay 3 --context 130 --shuffle 1024 shards/*.psi

after/model.safetensors: run/model.safetensors
	psi-model --export -o $@ $<

# ---- Scores

%/motion.psi: %/model.safetensors held.psi
	psi-segment --motion -m $^ -o $@

# $(call SCORE_MOTION,ARGUMENTS): each pair's AUC, and in pooled.json that of all their pixels together.
define SCORE_MOTION
psi-eval --json -o $(@D)/motion.json motion $(1)
psi-eval motion $(1) | sed -n 's/^pooled_auc *\([0-9.]*\).*/{"auc": \1}/p' >$(@D)/pooled.json
endef

%/motion.json %/pooled.json: %/motion.psi
	$(call SCORE_MOTION,$<)

fixed-map/motion.json fixed-map/pooled.json &: labelled.psi held.psi
	$(call SCORE_MOTION,--prior <(psi-cat --rename flow=truth.flow $<) held.psi)

rooms.psi:
	psi-synth --kind room --size 320 --seed 2028 --count $(SCENES) -o $@

%/point.json: %/model.safetensors rooms.psi
	psi-segment --points-from truth.points -m $^ | psi-eval --json -o $@ segments --last-object

%/depth.json: %/model.safetensors rooms.psi
	psi-depth -m $^ | psi-eval --json -o $@ depth --cells 16

report: maps.png
maps.png: before/motion.psi after/model.safetensors
	psi-cat --take 8 --rename motion=before.motion $< | psi-segment --motion -m after/model.safetensors |
		psi-render --show frames,truth.flow,before.motion,motion -o $@

define ROWS
pooled  auc        Held-out motion AUC, all pairs
motion  auc        Held-out motion AUC, within a pair
point   point_iou  Generated rooms: segment IoU
depth   delta1     Generated rooms: depth delta 1
endef

define CONTRASTS
before/motion     after/motion  auc        Motion AUC: before to after
fixed-map/motion  after/motion  auc        Motion AUC: a fixed map to after
before/point      after/point   point_iou  Segment IoU: before to after
before/depth      after/depth   delta1     Depth delta 1: before to after
endef
export ROWS CONTRASTS

table.txt: $(foreach probe,motion pooled point depth,after/$(probe).json before/$(probe).json) \
		fixed-map/motion.json fixed-map/pooled.json
	{ tabulate.sh before after fixed-map <<<"$$ROWS"; echo; contrast.sh <<<"$$CONTRASTS" | verdict.sh; } >$@
