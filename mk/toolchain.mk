# Chooses the compilers and tools. See docs/cross-building.md.

# The build folder remembers these, so that a plain `make install` keeps what `make` built.
# A new CC builds everything again, and forgets the others.
TOOLCHAIN := $(addprefix $(BUILD)/settings/,CC PKG_CONFIG)
saved = $(file <$(BUILD)/settings/$1)
ifeq ($(origin CC),default)
CC := $(or $(call saved,CC),$(CC))
endif
ifeq ($(CC),$(call saved,CC))
remembered = $(call saved,$1)
endif
PKG_CONFIG ?= $(or $(call remembered,PKG_CONFIG),pkg-config)

# What a compiler builds for: the machine, the sysroot, the C library and the size of a pointer.
target_of = $(shell { $1 -dumpmachine | sed -E 's/-(pc|unknown)-/-/'; $1 -print-sysroot; \
	echo __GLIBC__ __SIZEOF_POINTER__ | $1 -include limits.h -E -P - | tail -n 1; } 2>/dev/null)
ifneq ($(call target_of,$(CC) $(CPPFLAGS) $(CFLAGS)),$(call target_of,cc))
CROSS_BUILD := yes
endif

KLCC ?= klcc
MUSL_CC ?= musl-gcc
# klibc, musl, glibc, or cc for the library that CC uses.
REPLAYER_LIBC ?= $(or $(call remembered,REPLAYER_LIBC),$(if $(CROSS_BUILD),cc,klibc))
# Make expands a recipe after the settings are saved again, so these must be read now.
PKG_CONFIG := $(PKG_CONFIG)
REPLAYER_LIBC := $(REPLAYER_LIBC)

# Empty leaves out the manual, which a device has no use for.
SCDOC ?= $(if $(CROSS_BUILD),$(shell command -v scdoc),scdoc)
