# The benchmarks. BENCH_PYTHON needs PyTorch, NumPy and safetensors; DEVICE is cpu or cuda.
# TASKS chooses rows, as each script's first lines say. AVX2=1 holds psi and PyTorch to AVX2.
BENCH_PYTHON ?= python3
DEVICE ?= cpu

# A folder beside bin, so that they find the starter and the plug-ins as the tools do.
BENCH_PROGRAMS := $(patsubst tests/%.c,$(BUILD)/%,$(wildcard tests/bench/*.c))
$(BUILD)/bench/%: $(BUILD)/obj/tests/bench/%.o $(LIBRARY)
	$(SAY) $(LINK)

HELD_TO_AVX2 := AVX2=1 PSI_KERNELS=avx2-int16 ATEN_CPU_CAPABILITY=avx2 ONEDNN_MAX_CPU_ISA=AVX2 \
	MKL_ENABLE_INSTRUCTIONS=AVX2
# The large presets are timed with random weights.
RUN_BENCH = PSI_UNTAUGHT=1 BUILD=$(BUILD) DEVICE=$(DEVICE) \
	$(if $(AVX2),$(HELD_TO_AVX2)) $(BENCH_PYTHON) -B

.PHONY: bench bench-data bench-encoder bench-flow bench-infer bench-spelkenet bench-train
bench: all $(BENCH_PROGRAMS) $(TIME_TRAINING)
	@$(RUN_BENCH) tests/bench/infer.py
	@$(RUN_BENCH) tests/bench/train.py step starter 100m 1b
	@$(MAKE) bench-flow

# This one needs no PyTorch. VIDEOS may name a folder of clips to take in place of its own.
bench-data: all $(BUILD)/bench/usage
	@BUILD=$(BUILD) $(PYTHON) -B tests/bench/data.py $(TASKS)

# This one also needs transformers and Pillow.
PICTURE ?= man/pictures/probes.jpg
bench-encoder: all $(BUILD)/bench/encoder
	@$(RUN_BENCH) tests/bench/encoder.py $(PICTURE)

# This one needs OpenCV, and no PyTorch. PAIRS may name a stream to take in place of generated pairs.
bench-flow: all
	@BUILD=$(BUILD) $(PYTHON) -B tests/bench/flow.py $(PAIRS)

bench-infer: all $(BENCH_PROGRAMS)
	@$(RUN_BENCH) tests/bench/infer.py $(TASKS)

bench-spelkenet: all $(BUILD)/bench/usage
	@$(RUN_BENCH) tests/bench/spelkenet.py $(BUILD)/spelkenet

bench-train: all $(BENCH_PROGRAMS) $(TIME_TRAINING)
	@$(RUN_BENCH) tests/bench/train.py $(TASKS)

test: $(BENCH_PROGRAMS)
