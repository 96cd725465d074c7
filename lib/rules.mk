# The library and the tools. The build folder is laid out as an installed tree is.
VERSION := $(shell sed -n 's/^.define PSI_VERSION "\(.*\)"/\1/p' lib/psi.h)
BUILD ?= build
CFLAGS ?= -O2 -g
MAKEFLAGS += --no-builtin-rules --no-print-directory
ifeq ($(MAKELEVEL)$(filter clean,$(MAKECMDGOALS)),0)
MAKEFLAGS += -j$(shell nproc)
endif

has = $(shell pkg-config --exists $(1) && echo $(1))
PACKAGES := libzip libzstd jansson $(or $(call has,msgpack-c),msgpack)
FFMPEG := $(call has,libavformat libavcodec libavfilter libswscale libavutil)
VIPS := $(call has,vips)
OPENEXR := $(call has,OpenEXR)

WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wvla -Wno-missing-field-initializers
PACKAGE_FLAGS := $(shell pkg-config --cflags $(PACKAGES) $(FFMPEG) $(VIPS) $(OPENEXR))
SOURCE_FLAGS := -std=gnu11 -I. -D_GNU_SOURCE $(WARNINGS) $(patsubst -I%,-isystem %,$(PACKAGE_FLAGS))
CODE_FLAGS := -pthread -fno-math-errno -fno-trapping-math -ftree-vectorize -fvect-cost-model=dynamic
ifneq ($(findstring clang,$(shell $(CC) --version)),)
CODE_FLAGS := $(filter-out -fvect-cost-model=%,$(CODE_FLAGS))
endif
PACKAGE_LIBS := $(shell pkg-config --libs $(PACKAGES) $(FFMPEG) $(OPENEXR))
# A prefix such as conda's is not searched at run time, and its iconv.h may hide the C library's.
PREFIX_LIBS := $(foreach folder,$(sort $(patsubst -L%,%,$(filter -L%,$(PACKAGE_LIBS)))), \
	-Xlinker -rpath=$(folder) $(wildcard $(folder)/libiconv.so))
LIBS := -Wl,--as-needed $(PACKAGE_LIBS) $(PREFIX_LIBS) -lm -ldl -pthread

# Only lib/media includes FFmpeg, and only these tools need it.
MEDIA_TOOLS := tools/psi-decode.c tools/psi-attach.c tools/psi-render.c
LEFT_OUT := $(if $(FFMPEG),,lib/media/% $(MEDIA_TOOLS))
LEFT_OUT += $(if $(OPENEXR),,lib/media/exr.c tools/psi-attach.c)
LIB_SOURCES := $(filter-out $(LEFT_OUT) lib/media/%/plugin.c,$(wildcard lib/*/*.c lib/*/*/*.c tools/common/*.c \
	kernels/*.c kernels/cpu/*.c))
TOOL_SOURCES := $(filter-out $(LEFT_OUT),$(wildcard tools/*.c))
TOOLS := $(TOOL_SOURCES:tools/%.c=$(BUILD)/bin/%)

# kernels/cpu/vector is compiled once for each instruction set; kernels/cpu/choose.c picks one.
MACHINE := $(shell $(CC) -dumpmachine)
ISAS := portable $(if $(filter x86_64%,$(MACHINE)),avx2 avx2int avx512 avx512bf16) \
	$(if $(filter aarch64%,$(MACHINE)),neon)
FLAGS_neon := -march=armv8.2-a+dotprod
FLAGS_avx2 := -mavx2 -mfma
FLAGS_avx2int := $(FLAGS_avx2)
FLAGS_avx512 := $(FLAGS_avx2) -mavx512f -mavx512bw -mavx512dq -mavx512vl
FLAGS_avx512bf16 := $(FLAGS_avx512) -mavx512bf16
VECTOR_SOURCES := $(wildcard kernels/cpu/vector/*.c)

OBJECTS := $(foreach isa,$(ISAS),$(VECTOR_SOURCES:%.c=$(BUILD)/obj/%.$(isa).o)) \
	$(LIB_SOURCES:%.c=$(BUILD)/obj/%.o)
# Everything, for the tools and the tests to link against. It is not installed.
LIBRARY := $(BUILD)/obj/internal.a
# Tools look for them beside their own folder, here as after installing.
MODELS := $(addprefix $(BUILD)/share/psi/,starter.safetensors photo.safetensors matcher.safetensors)

SHARED_LIBRARY := $(BUILD)/lib/libpsi.so.0

.PHONY: all clean
.SECONDARY:
.DELETE_ON_ERROR:
all: $(TOOLS) $(MODELS) $(BUILD)/lib/libpsi.so $(BUILD)/include/psi.h $(BUILD)/lib/pkgconfig/psi.pc

COMPILE = $(CC) $(SOURCE_FLAGS) $(CODE_FLAGS) -fPIC -fvisibility=hidden $(CPPFLAGS) $(CFLAGS) \
	-MMD -MP
LINK = $(CC) $(CFLAGS) $(LDFLAGS) -o $@ $(filter %.o,$^) $(LIBRARY) $(LIBS)
# `make V=1` shows whole commands.
SAY = @mkdir -p $(@D); $(if $(V),set -x,echo '  $@');

$(BUILD)/obj/%.o: %.c lib/rules.mk
	$(SAY) $(COMPILE) -c -o $@ $<

define isa_rule
$$(BUILD)/obj/%.$(1).o: %.c lib/rules.mk
	$$(SAY) $$(COMPILE) -DISA=$(1) -DISA_$(1) $$(FLAGS_$(1)) -c -o $$@ $$<
endef
$(foreach isa,$(ISAS),$(eval $(call isa_rule,$(isa))))

$(MODELS): $(BUILD)/share/psi/%: models/%
	$(SAY) ln -sfr $< $@

$(LIBRARY): $(OBJECTS)
	$(SAY) rm -f $@ && $(AR) rcs $@ $^

$(BUILD)/bin/%: $(BUILD)/obj/tools/%.o $(LIBRARY)
	$(SAY) $(LINK)

# Videos and still pictures are decoded in plug-ins, so that neither waits for the other's libraries.
ifneq ($(FFMPEG),)
MEDIA_PLUG_INS := $(BUILD)/lib/psi/libpsi-ffmpeg.so $(if $(VIPS),$(BUILD)/lib/psi/libpsi-vips.so)
$(BUILD)/bin/psi-decode $(BUILD)/bin/psi-attach: | $(MEDIA_PLUG_INS)
$(MEDIA_PLUG_INS): $(BUILD)/lib/psi/libpsi-%.so: $(BUILD)/obj/lib/media/%/plugin.o $(LIBRARY)
	$(SAY) $(LINK) -shared $(if $(VIPS),$(shell pkg-config --libs vips))
endif

# The linker takes what the public calls need. Worker threads outlive dlclose, so the code must too.
$(SHARED_LIBRARY): $(filter $(BUILD)/obj/lib/api/%,$(OBJECTS)) $(LIBRARY) lib/api/exports.map
	$(SAY) $(LINK) -shared -Wl,-soname,$(@F),--version-script=lib/api/exports.map,-z,nodelete

$(BUILD)/lib/libpsi.so: $(SHARED_LIBRARY)
	$(SAY) ln -sfr $< $@

$(BUILD)/include/psi.h: lib/psi.h
	$(SAY) ln -sfr $< $@

$(BUILD)/lib/pkgconfig/psi.pc: lib/api/psi.pc lib/psi.h
	$(SAY) sed 's/VERSION/$(VERSION)/' $< >$@

clean:
	rm -rf $(BUILD)

-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
