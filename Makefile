# `make deps GOAL` must install the libraries before the rules ask pkg-config about them, so the
# other goals then run in a second make.
ifneq ($(filter deps,$(MAKECMDGOALS)),)
GOALS := $(filter-out deps,$(MAKECMDGOALS))
.PHONY: deps $(GOALS)
deps:
	scripts/install-deps
ifneq ($(GOALS),)
	@$(MAKE) --no-print-directory -j$$(nproc) $(GOALS)
$(GOALS): deps
	@:
endif
else
include mk/build.mk
include mk/cuda.mk
include mk/mpi.mk
include mk/python.mk
include mk/check.mk
include mk/fuzz.mk
include mk/bench.mk
include mk/demo.mk
include mk/experiments.mk
include mk/lint.mk
include mk/install.mk
endif
