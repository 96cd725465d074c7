# Probes of the model in a folder, each scored into a file beside it. They need scenes.psi, which has
# ground truth; the losses and futures take clips that need none.
CELLS ?= 16
DIRECTIONS ?= 8
PROBE_INPUTS := %/model.safetensors scenes.psi
EVAL = psi-eval --json -o $@
FROM_POINTS = --points-from truth.points
# The last object carries no other, so what moves with it is its mask.
EVAL_MASKS = $(EVAL) segments --last-object
EVAL_FLOW = $(EVAL) flow --cells $(CELLS)
EVAL_DEPTH = $(EVAL) depth --cells $(CELLS)
TOKENIZE = psi-tokenize --device cpu -m $<
SAMPLE = psi-sample -m $<
LOSS = psi-train --evaluate -m $<

%/run.json: %/model.safetensors
	tail -n 1 $*/log.jsonl >$@

%/size.json: %/model.safetensors
	psi-model --json $< >$@

%/loss.json: %/model.safetensors held.psi
	$(TOKENIZE) held.psi | $(LOSS) --layout rgb0,camera,rgb1 >$@

%/without-flow.json: %/model.safetensors pairs-traced.psi
	$(TOKENIZE) pairs-traced.psi | $(LOSS) --layout rgb0,camera,rgb1 >$@

%/given-flow.json: %/model.safetensors pairs-traced.psi
	$(TOKENIZE) pairs-traced.psi | $(LOSS) --layout rgb0,camera,flow,rgb1 >$@

%/direct.json: %/model.safetensors $(PAIRS)
	$(TOKENIZE) $(PAIRS) | psi-seq --layout rgb0,$(CAMERA)rgb1:0 | $(SAMPLE) $(PACE) | \
		$(TOKENIZE) --decode | $(EVAL) frames

%/through-flow.json: %/model.safetensors $(PAIRS)
	$(TOKENIZE) $(PAIRS) | psi-seq --layout rgb0,$(CAMERA)flow:0,rgb1:0 | $(SAMPLE) $(PACE) | \
		$(TOKENIZE) --decode | $(EVAL) frames

%/traced.json: $(PROBE_INPUTS)
	$(TRACE) -m $< scenes.psi | $(EVAL_FLOW)

%/flow-tokens.json: $(PROBE_INPUTS)
	psi-flow --patches -m $< scenes.psi | $(EVAL_FLOW)

%/labels.json: $(PROBE_INPUTS)
	$(LABEL) -m $< scenes.psi | $(EVAL_FLOW)

%/labelled-tokens.json: %/model.safetensors scenes-labelled.psi
	psi-flow --patches -m $^ | $(EVAL_FLOW) --where labels

%/motion.json: $(PROBE_INPUTS)
	psi-poke --camera 0,0,0 scenes.psi | $(TOKENIZE) | psi-seq | $(SAMPLE) | $(EVAL) motion --cells $(CELLS)

%/moved-patch.json: $(PROBE_INPUTS)
	psi-segment $(POKING) --by rgb --zooms 0 $(FROM_POINTS) -m $< scenes.psi | $(EVAL_MASKS)

%/poked.json: $(PROBE_INPUTS)
	psi-segment $(POKING) --zooms 0 --directions $(DIRECTIONS) $(FROM_POINTS) -m $< scenes.psi | $(EVAL_MASKS)

%/zoomed.json: $(PROBE_INPUTS)
	psi-segment $(POKING) $(FROM_POINTS) -m $< scenes.psi | $(EVAL_MASKS)

%/segment-tokens.json: $(PROBE_INPUTS)
	$(TOKENIZE) scenes.psi | psi-seq --layout rgb0,segments:0 $(FROM_POINTS) | $(SAMPLE) --samples 4 | \
		$(TOKENIZE) --decode | $(EVAL_MASKS)

%/discovered.json: $(PROBE_INPUTS)
	$(DISCOVER) -m $< scenes.psi | $(EVAL) segments

%/listed.json: $(PROBE_INPUTS)
	$(TOKENIZE) scenes.psi | psi-seq --layout rgb0,segments:0 | $(SAMPLE) | \
		$(TOKENIZE) --decode | $(EVAL) segments

%/views.json: $(PROBE_INPUTS)
	psi-depth --via tracers --directions 2 $(PACE) -m $< scenes.psi | $(EVAL_DEPTH)

%/parallax.json: $(PROBE_INPUTS)
	psi-depth -m $< scenes.psi | $(EVAL_DEPTH)

%/depth-tokens.json: $(PROBE_INPUTS)
	$(TOKENIZE) scenes.psi | psi-seq --layout rgb0,depth:0 | $(SAMPLE) --samples 8 | \
		$(TOKENIZE) --decode | $(EVAL_DEPTH)
