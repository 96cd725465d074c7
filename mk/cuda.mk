# The kernel tests' shared objects.
KERNEL_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/kernels/test_*.c))
TIME_KERNELS := $(BUILD)/tests/kernels/time_kernels
HARNESS := $(patsubst %.c,$(BUILD)/obj/%.o, \
	$(filter-out tests/kernels/test_% tests/kernels/time_%,$(wildcard tests/kernels/*.c)))

$(KERNEL_TESTS): $(HARNESS)
$(TIME_KERNELS): $(BUILD)/obj/tests/kernels/time_kernels.o $(HARNESS) $(LIBRARY)
	$(SAY) $(LINK)

test: $(TIME_KERNELS)
