# Builds bootwarm-replay, the static program for the initramfs.

# These sources need more than klibc has, so the replayer leaves them out.
HOST_ONLY_SOURCES := $(addprefix base/,atomic_file.c libc.c overlap.c pattern.c table.c utf8.c) \
	$(addprefix system/,caller.c root.c status_file.c) $(addprefix gather/,ext_check.c ext_move.c image.c)
REPLAYER_SOURCES := $(filter-out $(HOST_ONLY_SOURCES),$(call sources_in,base system trace gather replay)) \
	blocklist/list_read.c blocklist/totals.c
REPLAYER_HEADERS := $(wildcard $(addsuffix /*.h,base blocklist system trace gather replay replay/*))

REPLAYER_CC_klibc = $(KLCC)
REPLAYER_CC_musl = $(MUSL_CC) $(NO_ZLIB_FLAGS) -idirafter $(BUILD)/musl/include
REPLAYER_CC_cc = $(CC) $(NO_ZLIB_FLAGS) $(CPPFLAGS) $(CFLAGS)
REPLAYER_CC_glibc = $(REPLAYER_CC_cc)
NO_ZLIB_FLAGS := -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -D_TIME_BITS=64 -Ireplay/no-zlib
SMALL_CODE_FLAGS := -Os -ffunction-sections -fno-asynchronous-unwind-tables -fno-unwind-tables
REPLAYER_CC = $(REPLAYER_CC_$(REPLAYER_LIBC))
REPLAYER_LDFLAGS_klibc := -s
REPLAYER_LDFLAGS_musl := -s
# Build systems strip programs themselves, and Yocto rejects one that is already stripped.
REPLAYER_LDFLAGS_cc = $(LDFLAGS)
REPLAYER_LDFLAGS_glibc = $(LDFLAGS) -s
REPLAYER_OBJECTS := $(patsubst %.c,$(BUILD)/$(REPLAYER_LIBC)/%.o,$(REPLAYER_SOURCES))
ifeq ($(REPLAYER_CC),)
$(error REPLAYER_LIBC is '$(REPLAYER_LIBC)'; give klibc, musl, glibc or cc)
endif

# The default klcc and musl-gcc build for this machine, whatever CC builds for.
WRAPPER_klibc := KLCC
WRAPPER_musl := MUSL_CC
WRAPPER := $(WRAPPER_$(REPLAYER_LIBC))
refuse_native_wrapper = $(if $(and $(CROSS_BUILD),$(filter file,$(origin $(WRAPPER)))),$(error \
	CC builds for another system, and $($(WRAPPER)) for this one; give $(WRAPPER), or REPLAYER_LIBC=cc))

# musl-gcc hides /usr/include, so link the kernel's headers into a folder that it searches.
$(BUILD)/musl/include:
	mkdir -p $@
	ln -s /usr/include/linux /usr/include/asm-generic /usr/include/$$($(CC) -print-multiarch)/asm $@

$(REPLAYER_OBJECTS): $(BUILD)/$(REPLAYER_LIBC)/%.o: %.c $(REPLAYER_HEADERS) $(TOOLCHAIN) | \
		$(if $(filter musl,$(REPLAYER_LIBC)),$(BUILD)/musl/include)
	@mkdir -p $(@D) $(refuse_native_wrapper)
	$(REPLAYER_CC) $(COMMON_FLAGS) $(SMALL_CODE_FLAGS) -c $< -o $@

# Code in a segment of its own would be padded by two pages.
$(BUILD)/bootwarm-replay: $(REPLAYER_OBJECTS) $(BUILD)/settings/REPLAYER_LIBC
	$(REPLAYER_CC) $(REPLAYER_LDFLAGS_$(REPLAYER_LIBC)) -static \
		-Wl,--gc-sections,-z,noseparate-code $(REPLAYER_OBJECTS) -o $@
