# `make install`, `make install-replayer` and `make uninstall`. See docs/packaging.md.

# dracut looks for modules only here, whatever the prefix.
DRACUT_MODULES ?= /usr/lib/dracut/modules.d

MODULE_FOLDER := $(DESTDIR)$(DRACUT_MODULES)/50bootwarm
UNIT_FOLDER := $(DESTDIR)$(PREFIX)/lib/systemd/system
MODULE_FILES := module-setup.sh bootwarm-replay.service bootwarm-replay-late.service bootwarm-pre-pivot.sh
UNITS := bootwarm-record.service bootwarm-finished.service bootwarm-refresh.service bootwarm-ostree.service
USER_UNIT := $(DESTDIR)$(PREFIX)/lib/systemd/user/bootwarm-replay@.service
PROGRAM_FOLDER := $(DESTDIR)$(LIBDIR)/bootwarm
# With these, init starts the replayer where no initramfs does.
INIT_SCRIPTS := bootwarm-start bootwarm-finish
SCRIPT_FOLDER := $(DESTDIR)$(PREFIX)/share/bootwarm
START_UNIT := $(UNIT_FOLDER)/bootwarm-start.service
# Only the initramfs gets it, so it does not lie where udev looks.
UDEV_RULES := $(PROGRAM_FOLDER)/59-bootwarm.rules
# Earlier releases installed this in place of the full program.
OBSOLETE_FILE := $(PROGRAM_FOLDER)/bootwarm-verbs.so
# SOURCE:MODE:PATH. Updaters and initramfs-tools look only in fixed places, whatever the prefix. The
# hooks do nothing until `enable`.
HOOK_apt := integration/update-hooks/apt-hook.conf:644:/etc/apt/apt.conf.d/90bootwarm
HOOK_dpkg := integration/update-hooks/dpkg-hook.cfg:644:/etc/dpkg/dpkg.cfg.d/bootwarm
HOOK_debian-kernel := integration/update-hooks/kernel-hook.sh:755:/etc/kernel/postinst.d/zz-bootwarm \
	integration/update-hooks/kernel-hook.sh:755:/etc/kernel/postrm.d/zz-bootwarm
HOOK_initramfs-tools := integration/initramfs-tools/hook:755:/usr/share/initramfs-tools/hooks/bootwarm \
	integration/initramfs-tools/init-bottom:755:/usr/share/initramfs-tools/scripts/init-bottom/bootwarm
HOOK_kernel-install := integration/update-hooks/kernel-hook.sh:755:/usr/lib/kernel/install.d/95-bootwarm.install
DEBIAN_HOOKS := apt dpkg debian-kernel initramfs-tools
ALL_HOOKS := $(DEBIAN_HOOKS) kernel-install
# If DESTDIR holds no system, the hooks are chosen for the build machine. A cross build then gets none.
HOLDS_SYSTEM = $(shell test ! -e '$(DESTDIR)/usr/lib/os-release' || echo yes)
TARGET_ROOT = $(if $(HOLDS_SYSTEM),$(DESTDIR))
FITTING_HOOKS = kernel-install $(shell test ! -e '$(TARGET_ROOT)/etc/debian_version' || echo $(DEBIAN_HOOKS))
HOOKS ?= $(if $(HOLDS_SYSTEM)$(if $(CROSS_BUILD),,native),$(FITTING_HOOKS))
hook_files = $(foreach h,$1,$(or $(HOOK_$h),$(error HOOKS has '$h'; give any of $(ALL_HOOKS))))
COMPLETION := $(DESTDIR)$(PREFIX)/share/bash-completion/completions/bootwarm
SWITCHES := /etc/dracut.conf.d/50-bootwarm.conf /etc/initramfs-tools/conf.d/bootwarm /etc/bootwarm.enabled
hook_part = $(word $1,$(subst :, ,$2))
man_path = $(DESTDIR)$(PREFIX)/share/man/man$(subst .,,$(suffix $1))/$(notdir $1)
install_filled = sed 's|@PREFIX@|$(PREFIX)|g; s|@LIBDIR@|$(LIBDIR)|g' $1 | \
	install -Dm$2 /dev/stdin '$3'
install_hook = $(call install_filled,$(call hook_part,1,$1),$(call hook_part,2,$1),$(DESTDIR)$(call hook_part,3,$1))

define install_replayer
install -Dm755 $(BUILD)/bootwarm-replay '$(PROGRAM_FOLDER)/bootwarm-replay'
$(foreach f,$(INIT_SCRIPTS),$(call install_filled,integration/init/$f,755,$(SCRIPT_FOLDER)/$f) &&) true
$(call install_filled,integration/init/$(notdir $(START_UNIT)),644,$(START_UNIT))
endef

.PHONY: install install-replayer uninstall

# All that a shipped device needs, besides its list. It takes no library to build.
install-replayer: $(BUILD)/bootwarm-replay
	$(install_replayer)

install: all
	install -Dm755 $(BUILD)/bootwarm '$(DESTDIR)$(PREFIX)/bin/bootwarm'
	install -Dm755 $(BUILD)/full/bootwarm '$(PROGRAM_FOLDER)/bootwarm'
	rm -f '$(OBSOLETE_FILE)'
	$(install_replayer)
	$(call install_filled,integration/udev/$(notdir $(UDEV_RULES)),644,$(UDEV_RULES))
	$(foreach f,$(MODULE_FILES),$(call install_filled,dracut-module/$f,644,$(MODULE_FOLDER)/$f) &&) true
	$(foreach f,$(UNITS),$(call install_filled,integration/systemd/$f,644,$(UNIT_FOLDER)/$f) &&) true
	$(call install_filled,integration/systemd/$(notdir $(USER_UNIT)),644,$(USER_UNIT))
	$(foreach f,$(call hook_files,$(HOOKS)),$(call install_hook,$f) &&) true
	$(foreach f,$(MAN_PAGES),install -Dm644 $f '$(call man_path,$f)' &&) true
	install -Dm644 integration/completion/bootwarm.bash '$(COMPLETION)'

uninstall:
	@$(foreach f,$(SWITCHES),test ! -e '$(DESTDIR)$f' &&) true || { echo "Run 'bootwarm disable'" \
		"first: the boot still uses these files." >&2; exit 1; }
	rm -f '$(DESTDIR)$(PREFIX)/bin/bootwarm' '$(PROGRAM_FOLDER)/bootwarm-replay'
	rm -f '$(PROGRAM_FOLDER)/bootwarm' '$(UDEV_RULES)' '$(OBSOLETE_FILE)'
	rm -f $(foreach f,$(MODULE_FILES),'$(MODULE_FOLDER)/$f')
	rm -f $(foreach f,$(UNITS),'$(UNIT_FOLDER)/$f') $(foreach f,$(ALL_MAN_PAGES),'$(call man_path,$f)')
	rm -f $(foreach f,$(call hook_files,$(ALL_HOOKS)),'$(DESTDIR)$(call hook_part,3,$f)')
	rm -f '$(COMPLETION)' '$(USER_UNIT)' '$(START_UNIT)' $(foreach f,$(INIT_SCRIPTS),'$(SCRIPT_FOLDER)/$f')
	for folder in '$(MODULE_FOLDER)' '$(SCRIPT_FOLDER)' '$(PROGRAM_FOLDER)'; do \
		test ! -d "$$folder" || rmdir --ignore-fail-on-non-empty "$$folder"; done
