# The CUDA plug-in, its emulation on the CPU, and the kernel tests that load them.

# `make NVCC=` leaves the plug-in out, and so does an nvcc older than 11.8.
ifeq ($(origin NVCC),undefined)
NVCC := $(firstword $(shell command -v nvcc) $(wildcard /usr/local/cuda/bin/nvcc))
endif
CUDA_RELEASE := $(if $(NVCC),$(shell $(NVCC) --version | sed -n 's/.*release \([0-9.]*\),.*/\1/p'))
cuda_from = $(filter $(1),$(firstword $(shell printf '%s\n' $(1) $(or $(CUDA_RELEASE),0) | sort -V)))
HAS_CUDA := $(call cuda_from,11.8)
CUDA_ARCHS ?= 80 $(if $(call cuda_from,12.0),90a,90)
NVCCFLAGS ?= -O2 -lineinfo

CUDA_SOURCES := $(wildcard kernels/cuda/*.cu)
CUDA_PLUG_IN := $(BUILD)/lib/psi/libpsi-cuda.so
SELFTEST := $(BUILD)/lib/psi/psi-selftest
CUDA_EXPORTS := kernels/cuda/exports.map
# The last architecture also goes in as PTX, which later GPUs compile. It loses its "a", since code
# with wgmma in it runs on Hopper alone.
CUDA_PTX := compute_$(patsubst %a,%,$(lastword $(CUDA_ARCHS)))
CUDA_CODE := $(foreach arch,$(CUDA_ARCHS),-gencode=arch=compute_$(arch),code=sm_$(arch)) \
	-gencode=arch=$(CUDA_PTX),code=$(CUDA_PTX)
CUDA_ROOT := $(if $(NVCC),$(dir $(realpath $(shell command -v $(NVCC))))..)
CUDA_LIBRARIES = $(realpath $(dir $(firstword $(wildcard $(CUDA_ROOT)/lib*/libcublas.so))))
CUDA_FLAGS := -std=c++17 -I. -Xcompiler -fPIC,-Wall $(CUDA_CODE) \
	$(if $(filter 90a,$(CUDA_ARCHS)),-DPSI_SM_90A) $(NVCCFLAGS)
NCCL_FOLDERS := $(CUDA_ROOT)/include $(CUDA_ROOT)/targets/*/include /usr/include /usr/local/include \
	$(subst :, ,$(CPATH)) $(patsubst -I%,%,$(filter -I%,$(NVCCFLAGS)))
NCCL_HEADER := $(wildcard $(NCCL_FOLDERS:%=%/nccl.h))

CUDA_LEFT_OUT := $(if $(filter 90a,$(CUDA_ARCHS)),,"Hopper's own kernels, which need sm_90a and CUDA 12") \
	$(if $(NCCL_HEADER),,"training on several GPUs, which needs nccl.h")

# This file changes with the toolkit, the flags or NCCL's presence, and the objects are then rebuilt.
CUDA_STAMP := $(BUILD)/obj/kernels/cuda/settings
CUDA_SETTINGS := $(strip $(CUDA_RELEASE) $(CUDA_FLAGS) $(if $(NCCL_HEADER),nccl))
ifneq ($(file <$(CUDA_STAMP)),$(CUDA_SETTINGS))
.PHONY: $(CUDA_STAMP)
endif
$(CUDA_STAMP):
	@mkdir -p $(@D); echo '$(subst ','\'',$(CUDA_SETTINGS))' >$@
	@for part in $(CUDA_LEFT_OUT); do echo "CUDA $(CUDA_RELEASE): leaving out $$part"; done

.PHONY: cuda-too-old
cuda-too-old:
	@echo '$(NVCC) is not CUDA 11.8 or later: leaving out the CUDA back end'

all: $(if $(HAS_CUDA),$(CUDA_PLUG_IN) $(SELFTEST),$(if $(NVCC),cuda-too-old))

$(BUILD)/obj/%.o: %.cu $(CUDA_STAMP)
	$(SAY) $(NVCC) $(CUDA_FLAGS) -MMD -MP -c -o $@ $<

# The static runtime finds the driver when it starts, so the plug-in loads where there is none.
$(CUDA_PLUG_IN): $(CUDA_SOURCES:%.cu=$(BUILD)/obj/%.o) $(CUDA_EXPORTS)
	$(SAY) $(NVCC) -shared -cudart static $(CUDA_CODE) -o $@ $(filter %.o,$^) -lcublas -lcublasLt -ldl -lpthread \
		$(foreach folder,$(CUDA_LIBRARIES),-L$(folder) -Xlinker -rpath=$(folder)) \
		-Xlinker --version-script=$(CUDA_EXPORTS),--no-undefined

# The same sources for the CPU. A GPU faults on a misaligned vector, so this traps on one.
EMULATION := tests/kernels/emulation
EMULATED_PLUG_IN := $(BUILD)/tests/kernels/libpsi-emulated.so
EMULATED_FLAGS := -std=gnu++17 -I. $(filter-out -Wstrict-prototypes,$(WARNINGS)) -Wno-unknown-pragmas
EMULATE = $(CXX) $(EMULATED_FLAGS) $(CODE_FLAGS) $(CFLAGS) -fPIC -fno-strict-aliasing -MMD -MP

$(BUILD)/obj/emulated/%.o: kernels/cuda/%.cu kernels/rules.mk
	$(SAY) $(EMULATE) -fsanitize=alignment -fsanitize-undefined-trap-on-error \
		-include $(EMULATION)/emulation.h -x c++ -c -o $@ $<

$(BUILD)/obj/$(EMULATION)/%.o: $(EMULATION)/%.cpp kernels/rules.mk
	$(SAY) $(EMULATE) -c -o $@ $<

$(EMULATED_PLUG_IN): $(CUDA_SOURCES:kernels/cuda/%.cu=$(BUILD)/obj/emulated/%.o) \
		$(patsubst %.cpp,$(BUILD)/obj/%.o,$(wildcard $(EMULATION)/*.cpp)) $(CUDA_EXPORTS)
	$(SAY) $(CXX) -shared $(CFLAGS) $(LDFLAGS) -o $@ $(filter %.o,$^) -Wl,--version-script=$(CUDA_EXPORTS)

KERNEL_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/kernels/test_*.c))
TIME_KERNELS := $(BUILD)/tests/kernels/time_kernels
TIME_TRAINING := $(BUILD)/tests/kernels/time_training
# A program that joins ranks must lie as a tool does, one folder below the plug-ins' prefix.
EXCHANGE := $(BUILD)/tests/exchange
HARNESS := $(patsubst %.c,$(BUILD)/obj/%.o,$(filter-out \
	$(addprefix tests/kernels/,test_% time_% exchange.c selftest.c),$(wildcard tests/kernels/*.c)))

$(KERNEL_TESTS): $(HARNESS)
$(TIME_KERNELS) $(TIME_TRAINING) $(EXCHANGE): $(filter-out %/agree.o,$(HARNESS)) $(LIBRARY)
	$(SAY) $(LINK)
$(TIME_KERNELS) $(TIME_TRAINING): $(BUILD)/%: $(BUILD)/obj/%.o
$(EXCHANGE): $(BUILD)/obj/tests/kernels/exchange.o
$(SELFTEST): $(BUILD)/obj/tests/kernels/selftest.o $(HARNESS) $(LIBRARY)
	$(SAY) $(LINK)

# A plug-in looks for the self-test beside itself.
$(EMULATED_PLUG_IN): | $(BUILD)/tests/kernels/psi-selftest
$(BUILD)/tests/kernels/psi-selftest: $(SELFTEST)
	$(SAY) ln -sfr $< $@

test: $(TIME_KERNELS) $(TIME_TRAINING) $(EXCHANGE) $(SELFTEST) $(EMULATED_PLUG_IN)

# psi-gpu(7) describes both goals. The library's tests that they take are those that load a plug-in.
GPU_TOOLS := cat crop depth dump eval flow kltrace model poke sample segment seq synth tokenize train
GPU_PROGRAMS := $(GPU_TOOLS:%=$(BUILD)/bin/psi-%) $(CUDA_PLUG_IN) \
	$(SELFTEST) $(KERNEL_TESTS) $(EXCHANGE) $(TIME_KERNELS) $(TIME_TRAINING) \
	$(addprefix $(BUILD)/tests/lib/test_,engine world quantizer)
GPU_CHECK_SECONDS ?= 230

.PHONY: gpu-check gpu-kit
ifeq ($(HAS_CUDA),)
gpu-check gpu-kit:
	@echo '$@: this needs nvcc, from CUDA 11.8 or later; name it with NVCC=' >&2; exit 1
else
gpu-check: $(GPU_PROGRAMS) $(MODELS)
	@rm -rf $(BUILD)/gpu-check
	@tests/gpu/check $(BUILD) $(BUILD)/gpu-check $(GPU_CHECK_SECONDS) >$(BUILD)/gpu-check.txt; \
		status=$$?; cat $(BUILD)/gpu-check.txt; exit $$status

gpu-kit: $(GPU_PROGRAMS)
	@tests/gpu/kit $(BUILD) $^
endif

# The MPI plug-in, which training loads under mpirun or srun. `make MPICC=` leaves it out.
ifeq ($(origin MPICC),undefined)
MPICC := $(shell command -v mpicc)
endif
MPI_PLUG_IN := $(BUILD)/lib/psi/libpsi-mpi.so

ifneq ($(MPICC),)
all: $(MPI_PLUG_IN)
endif

$(MPI_PLUG_IN): kernels/mpi/ranks.c kernels/ranks.h kernels/rules.mk
	$(SAY) $(MPICC) $(SOURCE_FLAGS) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) -fPIC -shared -o $@ $<

# The kernel tests of a build for 64-bit Arm, run under qemu-user. They need none of psi's libraries.
ARM_CC ?= aarch64-linux-gnu-gcc
ARM_TESTS := $(addprefix $(BUILD)/arm/kernels-alone/test_,known agreement training)
.PHONY: test-arm
test-arm:
	@$(MAKE) BUILD=$(BUILD)/arm CC=$(ARM_CC) NVCC= MPICC= PACKAGE_FLAGS= $(ARM_TESTS)
	@for test in $(ARM_TESTS); do PSI_KERNELS=neon-int8 qemu-aarch64 -L /usr/aarch64-linux-gnu $$test || exit; done

$(BUILD)/kernels-alone/%: $(BUILD)/obj/tests/kernels/%.o $(BUILD)/obj/tests/check.o $(HARNESS) \
		$(filter $(addprefix $(BUILD)/obj/,kernels/% lib/base/% lib/model/device.o),$(OBJECTS))
	$(SAY) $(CC) -o $@ $^ -lm -ldl -pthread
