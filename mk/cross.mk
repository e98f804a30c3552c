# The replayer for other architectures. See docs/cross-building.md.

CROSS_ARCHITECTURES := arm64 arm riscv64 i386
# The build machine's release, so that klibc fits the cross compiler. Debian 12 has no riscv64.
HOST_SUITE = $(shell . /etc/os-release && echo $$VERSION_CODENAME)
CROSS_SUITE ?= $(if $(filter riscv64-bookworm,$*-$(HOST_SUITE)),trixie,$(HOST_SUITE))
# Empty leaves the choice to mmdebstrap.
CROSS_MIRROR ?=
$(foreach a,$(CROSS_ARCHITECTURES),$(eval KLCC_$a ?= $(BUILD)/$a/klcc))

DEBIAN_ARCH_arm := armhf
CROSS_REPLAYERS := $(CROSS_ARCHITECTURES:%=replayer-%)

.PHONY: $(CROSS_REPLAYERS)

# A klcc of the user's own needs nothing fetched or installed.
$(foreach a,$(CROSS_ARCHITECTURES),$(eval replayer-$a: $(filter $(BUILD)/$a/klcc,$(KLCC_$a))))
$(CROSS_REPLAYERS): replayer-%:
	@$(MAKE) --no-print-directory BUILD=$(BUILD)/$* REPLAYER_LIBC=klibc KLCC='$(KLCC_$*)' \
		$(BUILD)/$*/bootwarm-replay

# The packages are only unpacked, so none of their code runs. Their klcc already calls the cross
# compiler, but looks for klibc under /usr and would call this machine's own strip.
$(CROSS_ARCHITECTURES:%=$(BUILD)/%/klcc): $(BUILD)/%/klcc:
	@tests/install-packages $(if $(filter arm%,$*),cross,cross-$*)
	rm -rf $(@D)/debian && mkdir -p $(@D)
	mmdebstrap --quiet --mode=chrootless --variant=extract --include=libklibc-dev \
		--architectures=$(or $(DEBIAN_ARCH_$*),$*) $(CROSS_SUITE) $(@D)/debian $(CROSS_MIRROR) </dev/null
	sed -e 's|^$$prefix = .*|use FindBin; $$prefix = "$$FindBin::RealBin/debian/usr/lib/klibc";|' \
		-e 's|^@STRIP = .*|@STRIP = map { s/ld$$/strip/r } @LD;|' $(@D)/debian/usr/bin/klcc >$@
	chmod +x $@
