# The generated worlds that the cycle and the scaling runs learn in. WORLD is one of:
#   tabletop  Solids on a table and layers of cut-outs, at 128 pixels, with a camera that moves.
#   slides    Cut-outs that slide by whole patches, at 64 pixels. It is flat, and has no camera.
ifeq ($(SIZE),laptop)
WORLD ?= slides
endif
WORLD ?= tabletop

ifeq ($(WORLD),tabletop)
SIDE := 128
CAMERA := camera,
TRACER := --reveal 0.25
LEAST_RESPONSE ?= 0
POKE :=
else ifeq ($(WORLD),slides)
SIDE := 64
CAMERA :=
# A small model copies a faint change of a whole patch better than a dot, which it has never seen.
TRACER := --reveal 0.3 --sigma 8 --amplitude 0.15
LEAST_RESPONSE ?= 1
# Things move no less than a patch, and the backdrop moves half as often as they do.
POKE := --length 8 --fixed 0 --least-motion 0.6
else
$(error WORLD must be tabletop or slides)
endif
export SIDE
CELLS := $(shell expr $(SIDE) / 8)
