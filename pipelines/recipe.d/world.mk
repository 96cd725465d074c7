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
COLOUR_CODES := 4
else ifeq ($(WORLD),slides)
SIDE := 64
CAMERA :=
# A small model copies a faint change of a whole patch better than a dot, which it has never seen.
TRACER := --reveal 0.45 --sigma 8 --amplitude 0.12
LEAST_RESPONSE ?= 1
# Things move by a whole patch, which pokes along the axes do too, and the backdrop half as often.
POKING := --length 8 --fixed 0 --least-motion 0.6
DIRECTIONS := 4
# Where patches move whole, one code tells them apart, and a sequence is two fifths as long.
COLOUR_CODES := 1
else
$(error WORLD must be tabletop or slides)
endif
export SIDE
CELLS := $(shell expr $(SIDE) / 8)

# Trains a quantizer of colours into rgb-codes, in five times QUANTIZER_STEPS.
define LEARN_COLOURS
clips.sh mixed 2 $$((20 * $(QUANTIZER_STEPS))) | psi-cat -o pictures.psi
psi-model --assemble --only rgb --preset tiny --size $(SIDE) -o blank.safetensors
psi-train --quantizer rgb --codes $(COLOUR_CODES) -m blank.safetensors -o rgb-codes --resume \
	--steps $$((5 * $(QUANTIZER_STEPS))) pictures.psi
endef
