# `make deps GOAL` must install the libraries before the rules ask pkg-config about them, so the
# other goals then run in a second make.
ifneq ($(filter deps,$(MAKECMDGOALS)),)
GOALS := $(filter-out deps,$(MAKECMDGOALS))
.PHONY: deps $(GOALS)
deps:
	tools/install-deps
	pipelines/fetch-encoder
ifneq ($(GOALS),)
	@$(MAKE) --no-print-directory -j$$(nproc) $(GOALS)
$(GOALS): deps
	@:
endif
else
include lib/rules.mk
include kernels/rules.mk
include python/rules.mk
include man/rules.mk
include tests/rules.mk
include tests/fuzz/rules.mk
include tests/bench/rules.mk
include tests/lint.mk
include tools/install.mk

WITH_TOOLS = PATH="$(abspath $(BUILD))/bin:$$PATH"

# The name reaches the script through the environment, so that neither make nor a shell reads it.
override VIDEO := $(value VIDEO)
export VIDEO

.PHONY: demo
demo: all
	@$(if $(FFMPEG),,echo 'demo: FFmpeg was not found; run make deps' >&2; exit 1)
	@$(WITH_TOOLS) pipelines/demo.sh $(BUILD)/demo "$$VIDEO"

# The experiments of psi-experiments(7), psi-adapt(7), psi-starter(7), psi-photo(7),
# psi-matcher(7) and psi-spelkenet(7). Each is a recipe of its own, in pipelines/.
EXPERIMENTS := cycle ablations scaling adapt starter photo-model matcher spelkebench

ifeq ($(and $(filter command,$(origin OUT)),$(value OUT)),)
override OUT :=
endif
# These reach the recipes through the environment, so that neither make nor a shell reads them.
$(foreach name,OUT DATA VIDEOS SCENE PSI_MODEL,$(if $(value $(name)),$(eval override export $(name) := $$(value $(name)))))

.PHONY: $(EXPERIMENTS)
$(EXPERIMENTS): all
	@$(WITH_TOOLS) $(MAKE) -f pipelines/$@.mk OUT=$(if $(OUT),"$$OUT",$(BUILD)/$@$(SIZE:%=-%))
endif
