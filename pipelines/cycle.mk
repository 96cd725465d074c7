# The cycle: learn to predict RGB, extract flow and integrate it, then extract depth and segments and
# integrate those. psi-experiments(7) describes it.
#
#     make -f pipelines/cycle.mk [OUT=folder] [DATA=videos] [SIZE=laptop|smoke]
#
#     base --+-- control             RGB alone. Its KL tracing labels the flow.
#            +-- flow                Its prompts label depth and segments.
#                 +-- structure
#
# Each branch leaves before the rate decays, and ends at the same step.
ifeq ($(SIZE),smoke)
PRESET ?= tiny
STEPS ?= 10
BATCH ?= 2
QUANTIZER_STEPS ?= 2
TRACED ?= 2
PROBED ?= 6
SCENES ?= 2
SHARDS ?= 1
PIPES ?= 2
PACE ?= --sequential 0
LEAST_RESPONSE ?= 0
endif
ifeq ($(SIZE),laptop)
PRESET ?= tiny
STEPS ?= 14000
QUANTIZER_STEPS ?= 300
TRACED ?= 24000
PROBED ?= 8000
PLAIN ?= 40000
SHARDS ?= 1
PIPES ?= 1
PACE ?= --parallel 8
JOBS ?= 1
endif
PRESET ?= starter
STEPS ?= 9000
BATCH ?= 16
QUANTIZER_STEPS ?= 600
# Clips to label with flow; to label with depth and segments; and to score.
TRACED ?= 21000
PROBED ?= 9000
SCENES ?= 200
# Clips without labels among those. Two layered scenes to three tabletops keep the control's mixture.
PLAIN ?= $(shell expr $(TRACED) \* 2 / 3)
PLAIN := $(PLAIN)
# How predicted frames are sampled.
PACE ?= --sequential 16 --parallel 16
# Pipelines that label at once, and that feed a run.
SHARDS ?= 3
PIPES ?= 12
# Sequences to draw from each new clip. More than one spares the CPUs, if the GPU waits for them.
REPEAT ?= 1
# For DATA: seconds between two frames, and how split.sh tells scenes apart.
GAP ?= 0.2
SCENE ?= [0-9]+

SETTINGS := WORLD DATA GAP SCENE PRESET STEPS BATCH QUANTIZER_STEPS TRACED PROBED SCENES PACE SHARDS PIPES REPEAT
SETTINGS += PLAIN LEAST_RESPONSE
FIRST := held.psi
OTHER_SIZES := laptop
shards := $(shell seq $(SHARDS))
pipes := $(shell seq $(PIPES))
FOLDER_OF_PARTS := $(dir $(lastword $(MAKEFILE_LIST)))recipe.d
include $(FOLDER_OF_PARTS)/world.mk $(FOLDER_OF_PARTS)/experiment.mk

# ---- Data. Every use has seeds of its own: 1 to 5 here, and from 100 up for shards and pipes.

ifeq ($(DATA),)
PAIRS := scenes.psi

held.psi:
	clips.sh mixed 1 $$((5 * $(SCENES))) | psi-cat -o $@
else
CAMERA :=
PAIRS := pairs.psi
DECODE = psi-decode --files-from $(1) --frames 2 --gap "$$GAP" --size 192

held.psi train.psi train.count &:
	split.sh "$$DATA"
	$(call DECODE,train.list) | psi-cat -o train.psi
	psi-dump --json train.psi | grep -c '' >train.count
	$(call DECODE,held.list) | psi-cat --shuffle --take $$((5 * $(SCENES))) | \
		psi-crop --square --size $(SIDE) -o held.psi

pairs.psi: held.psi
	psi-cat --take $(SCENES) -o $@ $<
endif

ifneq ($(CAMERA),)
# Only the starter's quantizer of colours is taken, which saw nothing but pictures.
shape.safetensors:
	psi-model --assemble --only rgb,camera --preset $(PRESET) -o $@
else
shape.safetensors: held.psi
	$(LEARN_COLOURS)
	psi-model --assemble --only rgb --preset $(PRESET) -o $@ rgb-codes/model.safetensors
endif

scenes.psi:
	psi-synth --kind $(WORLD) --size $(SIDE) --seed 2027 --count $(SCENES) -o $@

# ---- Predict

TRAIN = psi-train -o $(@D) --resume --batch $(BATCH) --shuffle 1024
TO_THE_END = --steps $(STEPS) --decay 0.3
BRANCH_STEP = ($(STEPS) * 45 / 100)
# The CPUs make codes while the GPU learns.
ENCODE = psi-tokenize --device cpu --threads 1 --codes-only
# $(call FRESH,SEED,STEPS): pipes that hold enough sequences of new clips for so many steps.
FRESH = $(foreach i,$(pipes),<(nice clips.sh mixed $$(($(1) + $i)) $$(($(2) * $(BATCH) / $(PIPES) / $(REPEAT) + 1)) 1 | \
	nice $(ENCODE) -m shape.safetensors | psi-seq --train --repeat $(REPEAT) --seed $$(($(1) + $i))))

base/model.safetensors: shape.safetensors
	$(TRAIN) -m $< --rate 0.012 --steps $$(($(BRANCH_STEP))) --decay 0 $(call FRESH,1000,$(BRANCH_STEP))

control/model.safetensors: base/model.safetensors
	$(TRAIN) --branch base/checkpoint.safetensors $(TO_THE_END) $(call FRESH,2000,($(STEPS) - $(BRANCH_STEP)))

# ---- Extract flow, and integrate it

TRACE = psi-kltrace --flow --sparse 1 $(TRACER)
# A patch that is covered, or leaves the picture, has a weak response. It gets no label.
LABEL = $(TRACE) --least-response $(LEAST_RESPONSE)
# The shards share the cores.
SHARING = -m $< --jobs 4
QUANTIZE = psi-train -o $(@D) --resume --steps $(QUANTIZER_STEPS) --batch 4 --rate 0.01 --device cpu --threads 4

# A label is one vector, which one code can hold.
flow-codes/model.safetensors: control/model.safetensors
	clips.sh tabletop 3 $(QUANTIZER_STEPS) | $(LABEL) -m $< -o $(@D)/labels.psi
	$(QUANTIZE) --quantizer flow --codes 1 -m $< $(@D)/labels.psi

flow/start.safetensors: flow-codes/model.safetensors
	psi-model --add flow --from $< -o $@ base/checkpoint.safetensors

traced-%.psi: control/model.safetensors flow/start.safetensors
	clips.sh tabletop $$((100 + $*)) $$(($(TRACED) / $(SHARDS))) | $(LABEL) $(SHARING) | \
		$(ENCODE) -m flow/start.safetensors -o $@

plain.psi: control/model.safetensors
	nice clips.sh layered 5 $(PLAIN) | nice $(ENCODE) -m $< -o $@

# A clip takes one of the layouts that it has codes for. Probes ask for a grid before any of it is
# known, so most sequences list only a few of its patches, and weigh those more.
FEW := /0.02-1
RGB_MIX := rgb0,camera/0.5,rgb1@3+rgb0:late,camera/0.5,rgb1@2
ifeq ($(WORLD),slides)
FLOW_MIX := $(RGB_MIX)+rgb0,rgb1,flow:isolated@40+rgb0,flow:poke:isolated@35+rgb0,flow:isolated@5
FLOW_MIX := $(FLOW_MIX)+rgb0,flow:poke,rgb1@15
else
FLOW_MIX := $(RGB_MIX)+rgb0,camera/0.3,rgb1,flow$(FEW)*4@24+rgb0:late,camera/0.3,rgb1,flow$(FEW)*4@12
FLOW_MIX := $(FLOW_MIX)+rgb0,camera,flow$(FEW):poke*4,rgb1@48+rgb0,camera/0.8,flow,rgb1@12
endif
FLOW_SHARDS := $(shards:%=traced-%.psi) plain.psi

flow/model.safetensors: flow/start.safetensors $(FLOW_SHARDS)
	$(TRAIN) --branch $< $(TO_THE_END) --layout '$(FLOW_MIX)' $(FLOW_SHARDS)

# ---- Extract depth and segments, and integrate them. Depth needs a camera, which videos and slides lack.

DISCOVER = psi-segment $(POKING) --zooms 0 --probes 8

ifneq ($(CAMERA),)
DEPTH = psi-depth $(SHARING) |

depth-codes/model.safetensors: flow/model.safetensors
	clips.sh tabletop 4 $(QUANTIZER_STEPS) | psi-depth -m $< -o $(@D)/labels.psi
	$(QUANTIZE) --quantizer depth -m $< $(@D)/labels.psi

structure/start.safetensors: depth-codes/model.safetensors
	psi-model --add depth --add segments --from $< -o $@ flow/stable.safetensors
else
structure/start.safetensors: flow/model.safetensors
	psi-model --add segments -o $@ flow/stable.safetensors
endif

probed-%.psi: flow/model.safetensors structure/start.safetensors
	clips.sh tabletop $$((300 + $*)) $$(($(PROBED) / $(SHARDS))) | $(DEPTH) $(DISCOVER) $(SHARING) | \
		$(ENCODE) -m structure/start.safetensors -o $@

STRUCTURE_MIX := $(FLOW_MIX)+rgb0,segments*2,camera,rgb1@20+rgb0,segments*2,depth,camera,rgb1@20
STRUCTURE_MIX := $(STRUCTURE_MIX)+rgb0,depth$(FEW)*4,segments*2,camera,rgb1@40
# A shard that is named twice is read twice as often.
STRUCTURE_SHARDS := $(foreach twice,1 2,$(shards:%=probed-%.psi) plain.psi) $(shards:%=traced-%.psi)

structure/model.safetensors: structure/start.safetensors $(STRUCTURE_SHARDS)
	$(TRAIN) --branch $< $(TO_THE_END) --layout '$(STRUCTURE_MIX)' $(STRUCTURE_SHARDS)

include $(PARTS)/scores.mk
include $(PARTS)/cycle-table.mk
