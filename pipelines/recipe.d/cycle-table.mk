# Which of the cycle's models takes which probe of scores.mk, and the table of the results.
with_camera = $(if $(CAMERA),$(1))
RGB_PROBES := run loss without-flow direct traced labels moved-patch $(call with_camera,views)
FLOW_PROBES := $(RGB_PROBES) given-flow through-flow flow-tokens labelled-tokens poked \
	discovered $(call with_camera,zoomed motion parallax)
STRUCTURE_PROBES := $(FLOW_PROBES) segment-tokens listed $(call with_camera,depth-tokens)
SCORES := $(RGB_PROBES:%=base/%) $(RGB_PROBES:%=control/%) $(FLOW_PROBES:%=flow/%) \
	$(STRUCTURE_PROBES:%=structure/%) trivial/traced trivial/labels trivial/poked \
	$(call with_camera,trivial/parallax)

pairs-traced.psi: control/model.safetensors $(PAIRS)
	$(LABEL) -m $< -o $@ $(PAIRS)

scenes-labelled.psi: control/model.safetensors scenes.psi
	$(LABEL) -m $^ | psi-cat --rename flow=labels -o $@

trivial/traced.json: scenes.psi
	$(EVAL_FLOW) --baseline zero $<

trivial/labels.json: scenes-labelled.psi
	$(EVAL_FLOW) --baseline zero --where labels $<

# The disc has whichever radius scores best on these very scenes.
trivial/poked.json: scenes.psi
	radius=$$(for radius in $$(seq 4 $$(($(SIDE) / 2))); do
		psi-eval segments --last-object --baseline disc --radius $$radius $< | sed -n "s/^point_iou */$$radius /p"
	done | LC_ALL=C sort -k 2,2gr | awk 'NR == 1 { print $$1 }')
	$(EVAL_MASKS) --baseline disc --radius "$$radius" $<

trivial/parallax.json: scenes.psi
	$(EVAL_DEPTH) --baseline ramp $<

define ROWS
run             step       Steps
run             tokens     Tokens
loss            loss       RGB loss
loss            rgb1       RGB loss, frame 1
without-flow    rgb1       Frame 1 loss, without flow
given-flow      rgb1       Frame 1 loss, given traced flow
direct          psnr       Future PSNR, direct
through-flow    psnr       Future PSNR, through flow
direct          still      Still futures, direct
through-flow    still      Still futures, through flow
traced          epe        Flow error, traced
flow-tokens     epe        Flow error, tokens
labels          epe        Labelled patches: error, traced
labelled-tokens epe        Labelled patches: error, tokens
motion          auc        Motion AUC
moved-patch     point_iou  Segment IoU, moved patches
poked           point_iou  Segment IoU, pokes
zoomed          point_iou  Segment IoU, pokes and zooms
segment-tokens  point_iou  Segment IoU, tokens
discovered      miou       All objects mIoU, pokes
listed          miou       All objects mIoU, tokens
views           delta1     Depth delta 1, traced views
parallax        delta1     Depth delta 1, parallax
depth-tokens    delta1     Depth delta 1, tokens
endef

define CONTRASTS
trivial/traced    control/traced            epe        Flow error: zero to traced
control/traced    flow/flow-tokens          epe        Flow error: traced to tokens
control/labels    flow/labelled-tokens      epe        Labelled patches: labels to tokens
trivial/poked     flow/poked                point_iou  Segment IoU: the best disc to pokes
control/traced    flow/traced               epe        Traced flow error: control to flow
flow/direct       flow/through-flow         psnr       Future PSNR: direct to through flow
flow/direct       flow/through-flow         still      Still futures: direct to through flow
flow/flow-tokens  structure/flow-tokens     epe        Flow error, tokens: flow to structure
flow/poked        structure/poked           point_iou  Segment IoU, pokes: flow to structure
flow/parallax     structure/parallax        delta1     Depth delta 1, parallax: flow to structure
flow/poked        structure/segment-tokens  point_iou  Segment IoU: pokes to tokens
flow/discovered   structure/listed          miou       All objects mIoU: labels to tokens
flow/parallax     structure/depth-tokens    delta1     Depth delta 1: labels to tokens
endef
export ROWS CONTRASTS

# The last model comes first, so that no score holds up the training.
table.txt: structure/model.safetensors $(SCORES:=.json)
	{ tabulate.sh base control flow structure trivial <<<"$$ROWS"; echo; contrast.sh <<<"$$CONTRASTS"; } >$@
