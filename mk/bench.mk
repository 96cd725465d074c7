# The benchmarks. BENCH_PYTHON needs PyTorch, NumPy and safetensors; DEVICE is cpu or cuda.
BENCH_PYTHON ?= python3
DEVICE ?= cpu

# A folder beside bin, so that they find the starter and the plug-ins as the tools do.
BENCH_PROGRAMS := $(patsubst tests/%.c,$(BUILD)/%,$(wildcard tests/bench/*.c))
$(BUILD)/bench/%: $(BUILD)/obj/tests/bench/%.o $(LIBRARY)
	$(SAY) $(LINK)

RUN_BENCH = BUILD=$(BUILD) DEVICE=$(DEVICE) $(BENCH_PYTHON) -B

.PHONY: bench bench-data bench-infer bench-train
bench: all $(BENCH_PROGRAMS)
	@$(RUN_BENCH) tests/bench/infer.py
	@$(RUN_BENCH) tests/bench/train.py step

# This one needs no PyTorch. VIDEOS may name a folder of clips to take in place of its own.
bench-data: all $(BUILD)/bench/usage
	@BUILD=$(BUILD) $(PYTHON) -B tests/bench/data.py $(TASKS)

bench-infer: all $(BENCH_PROGRAMS)
	@$(RUN_BENCH) tests/bench/infer.py $(TASKS)

bench-train: all $(BENCH_PROGRAMS)
	@$(RUN_BENCH) tests/bench/train.py $(TASKS)

test: $(BENCH_PROGRAMS)
