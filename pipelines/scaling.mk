# Loss and segment score against the number of parameters. Every size learns from the same sequences,
# of generated scenes with their true flow. psi-experiments(7) describes it.
#
#     make -f pipelines/scaling.mk [OUT=folder] [SIZE=laptop|smoke]
ifeq ($(SIZE),smoke)
STEPS ?= 1
BATCH ?= 1
CLIPS ?= 2
SCENES ?= 2
SHARDS ?= 1
QUANTIZER_STEPS ?= 2
endif
ifeq ($(SIZE),laptop)
PRESETS ?= micro tiny small
STEPS ?= 2000
BATCH ?= 16
CLIPS ?= 32000
SHARDS ?= 1
JOBS ?= 1
endif
PRESETS ?= tiny small starter
STEPS ?= 1500
BATCH ?= 12
# Clips to learn from, and to score.
CLIPS ?= 12000
SCENES ?= 200
SHARDS ?= 4
QUANTIZER_STEPS ?= 300

SETTINGS := WORLD PRESETS STEPS BATCH CLIPS SCENES SHARDS QUANTIZER_STEPS
FIRST := shape.safetensors
OTHER_SIZES := laptop
shards := $(patsubst %,train-%.psi,$(shell seq $(SHARDS)))
FOLDER_OF_PARTS := $(dir $(lastword $(MAKEFILE_LIST)))recipe.d
include $(FOLDER_OF_PARTS)/world.mk $(FOLDER_OF_PARTS)/experiment.mk

SYNTH = psi-synth --kind $(WORLD) --size $(SIDE)

ifeq ($(WORLD),tabletop)
MIX := rgb0,camera,flow:poke,rgb1@2+rgb0,camera,rgb1,flow
shape.safetensors:
	psi-model --assemble --preset tiny -o $@
else
RATE := --rate 0.012
MIX := rgb0,rgb1+rgb0,flow:poke:isolated
shape.safetensors:
	$(LEARN_COLOURS)
	$(SYNTH) --seed 3 --count $$((4 * $(QUANTIZER_STEPS))) -o flows.psi
	psi-train --quantizer flow --field truth.flow --codes 1 -m rgb-codes/model.safetensors \
		-o flow-codes --resume --steps $(QUANTIZER_STEPS) flows.psi
	psi-model --assemble --only rgb,flow -o $@ flow-codes/model.safetensors
endif

train-%.psi: shape.safetensors
	$(SYNTH) --seed $$((100 + $*)) --count $$(($(CLIPS) / $(SHARDS))) --threads 4 | \
		psi-tokenize -m $< --flow-from truth.flow --codes-only | psi-cat --drop truth -o $@

scenes.psi: | shape.safetensors
	$(SYNTH) --seed 2027 --count $(SCENES) -o $@

held.psi: scenes.psi
	psi-cat --drop truth -o $@ $<

%/model.safetensors: $(shards) held.psi
	psi-train -m shape.safetensors -o $* --resume --preset $* --steps $(STEPS) --batch $(BATCH) \
		$(RATE) --layout $(MIX) $(shards)

include $(PARTS)/scores.mk

define ROWS
size   parameters  Parameters
run    tokens      Tokens
loss   loss        RGB loss
poked  point_iou   Segment IoU, pokes
endef
export ROWS

table.txt: $(foreach probe,size run loss poked,$(PRESETS:=/$(probe).json))
	tabulate.sh $(PRESETS) <<<"$$ROWS" >$@

report: plot.svg
plot.svg: table.txt
	grep -E '^(Parameters|RGB loss|Segment IoU)' $< | psi-eval plot - -o $@
