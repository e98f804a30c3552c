# The replayer for other architectures. See docs/cross-building.md.

# The build machine's release, so that klibc fits the cross compiler.
CROSS_SUITE ?= $(shell . /etc/os-release && echo $$VERSION_CODENAME)
# Empty leaves the choice to mmdebstrap.
CROSS_MIRROR ?=
KLCC_arm64 ?= $(BUILD)/arm64/klcc
KLCC_arm ?= $(BUILD)/arm/klcc

DEBIAN_ARCH_arm64 := arm64
DEBIAN_ARCH_arm := armhf

.PHONY: replayer-arm64 replayer-arm cross-packages

# A klcc of the user's own needs nothing fetched or installed.
replayer-arm64: $(filter $(BUILD)/arm64/klcc,$(KLCC_arm64))
replayer-arm: $(filter $(BUILD)/arm/klcc,$(KLCC_arm))
replayer-arm64 replayer-arm: replayer-%:
	@$(MAKE) --no-print-directory BUILD=$(BUILD)/$* REPLAYER_LIBC=klibc KLCC='$(KLCC_$*)' \
		$(BUILD)/$*/bootwarm-replay

cross-packages:
	@tests/install-packages cross

# The packages are only unpacked, so none of their code runs. Their klcc already calls the cross
# compiler, but looks for klibc under /usr and would call this machine's own strip.
$(BUILD)/arm64/klcc $(BUILD)/arm/klcc: $(BUILD)/%/klcc: | cross-packages
	rm -rf $(@D)/debian && mkdir -p $(@D)
	mmdebstrap --quiet --mode=chrootless --variant=extract --architectures=$(DEBIAN_ARCH_$*) \
		--include=libklibc-dev $(CROSS_SUITE) $(@D)/debian $(CROSS_MIRROR) </dev/null
	sed -e 's|^$$prefix = .*|use FindBin; $$prefix = "$$FindBin::RealBin/debian/usr/lib/klibc";|' \
		-e 's|^@STRIP = .*|@STRIP = map { s/ld$$/strip/r } @LD;|' $(@D)/debian/usr/bin/klcc >$@
	chmod +x $@
