VERSION := 0.1.0

BUILD ?= build
PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib
# dracut looks for modules only here, whatever the prefix.
DRACUT_MODULES ?= /usr/lib/dracut/modules.d
CFLAGS ?= -O2 -g
# klibc, musl or glibc. The build folder remembers it, so `make install` keeps what `make` built.
REPLAYER_LIBC ?= $(or $(file <$(BUILD)/settings/REPLAYER_LIBC),klibc)
KLCC ?= klcc
MUSL_CC ?= musl-gcc
PYTHON ?= /usr/bin/python3
FUZZ ?= $(patsubst tests/fuzz/fuzz_%.c,%,$(wildcard tests/fuzz/fuzz_*.c))
FUZZ_SECONDS ?= 600
# QEMU's races all need two, so only the tests that are about several CPUs have them.
GUEST_CPUS ?= 1
# How many test files run at once. Each may have a guest, which wants a core for each CPU.
GUESTS ?= $(shell test $$(nproc) -ge $$((2 * $(GUEST_CPUS))) && echo 2 || echo 1)

LIBRARIES := libtracefs libtraceevent ext2fs com_err blkid mount smartcols json-c libelf zlib
# Expanded late, since `make check` and `make demo` first have to install them.
LIBRARY_CFLAGS = $(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(LIBRARIES)))
LIBRARY_LIBS = -Wl,--as-needed $(shell pkg-config --libs $(LIBRARIES))

COMMON_FLAGS := -std=gnu11 -I. -Wall -Wextra $(WERROR) -DVERSION='"$(VERSION)"'
HOST_FLAGS = $(COMMON_FLAGS) -Wshadow -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 $(LIBRARY_CFLAGS) \
	$(CPPFLAGS)
SANITIZE := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all

# Each folder may use only those before it. docs/architecture.md has the table.
LIBRARY_FOLDERS := base blocklist system trace fsmap predict record replay simulate upkeep setup status
sources_in = $(sort $(wildcard $(1:=/*.c) $(1:=/*/*.c)))
LIBRARY_SOURCES := $(filter-out replay/boot/%,$(call sources_in,$(LIBRARY_FOLDERS)))
CLI_SOURCES := $(call sources_in,cli)
UNIT_TESTS := $(patsubst tests/unit/%.c,$(BUILD)/unit/%,$(wildcard tests/unit/*/test_*.c))
FUZZERS := $(patsubst tests/fuzz/%.c,$(BUILD)/fuzz/%,$(wildcard tests/fuzz/fuzz_*.c))
FUZZ_SEEDS := $(FUZZERS:=.seeds)
MAN_PAGES := $(patsubst docs/man/%.scd,$(BUILD)/man/%,$(wildcard docs/man/*.scd))

export BOOTWARM_BUILD := $(abspath $(BUILD))

.PHONY: all test-programs server-image install uninstall deb rpm demo bench check check-slow \
	check-storage check-platforms check-fresh lint lint-layers fuzz clean FORCE
.DELETE_ON_ERROR:
.SECONDARY:

all: $(BUILD)/bootwarm $(BUILD)/bootwarm-verbs.so $(BUILD)/bootwarm-replay $(MAN_PAGES)

# The value of a variable, in a file that is only as new as that value.
$(BUILD)/settings/%: FORCE
	@mkdir -p $(@D)
	@echo '$($*)' | cmp -s - $@ || echo '$($*)' >$@

$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(HOST_FLAGS) $(CFLAGS) -MMD -MP -fPIC -fvisibility=hidden -ffunction-sections -fdata-sections \
		-c $< -o $@

# The assembler embeds these.
$(BUILD)/obj/simulate/report_page.o $(BUILD)/sanitized/simulate/report_page.o: $(wildcard simulate/page/*)

OBJECTS := $(patsubst %.c,$(BUILD)/obj/%.o,$(CLI_SOURCES) $(LIBRARY_SOURCES))
# Built, installed, and installed in a chroot that has no /proc to say where $ORIGIN is.
VERBS_FOLDERS = $$ORIGIN:$$ORIGIN/$(VERBS_FROM_BIN):$(abspath /usr/bin/$(VERBS_FROM_BIN))
VERBS_FROM_BIN := $(shell realpath -ms --relative-to='$(PREFIX)/bin' '$(LIBDIR)/bootwarm')

# The linker keeps what parsing and `run` need, and fails if that needs more than zlib; see cli/module.h.
$(BUILD)/bootwarm: $(OBJECTS) $(BUILD)/settings/VERBS_FOLDERS | $(BUILD)/bootwarm-verbs.so
	$(CC) $(CFLAGS) $(LDFLAGS) -Wl,--gc-sections -Wl,-rpath,'$(VERBS_FOLDERS)' $(OBJECTS) -lz -o $@

$(BUILD)/bootwarm-verbs.so: $(OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) -shared -Wl,--gc-sections,--no-undefined $^ $(LIBRARY_LIBS) -o $@

$(BUILD)/man/%: docs/man/%.scd
	@mkdir -p $(@D)
	scdoc <$< >$@

MODULE_FOLDER := $(DESTDIR)$(DRACUT_MODULES)/50bootwarm
UNIT_FOLDER := $(DESTDIR)$(PREFIX)/lib/systemd/system
MODULE_FILES := module-setup.sh bootwarm-replay.service bootwarm-replay-late.service bootwarm-pre-pivot.sh
UNITS := bootwarm-record.service bootwarm-finished.service bootwarm-refresh.service
USER_UNIT := $(DESTDIR)$(PREFIX)/lib/systemd/user/bootwarm-replay@.service
PROGRAM_FOLDER := $(DESTDIR)$(LIBDIR)/bootwarm
# SOURCE:MODE:TARGET. Updaters and initramfs-tools too look only in fixed places. The hooks are idle
# until `enable`.
HOOK_apt := integration/update-hooks/apt-hook.conf:644:/etc/apt/apt.conf.d/90bootwarm
HOOK_dpkg := integration/update-hooks/dpkg-hook.cfg:644:/etc/dpkg/dpkg.cfg.d/bootwarm
HOOK_debian-kernel := integration/update-hooks/kernel-hook.sh:755:/etc/kernel/postinst.d/zz-bootwarm \
	integration/update-hooks/kernel-hook.sh:755:/etc/kernel/postrm.d/zz-bootwarm
HOOK_initramfs-tools := integration/initramfs-tools/hook:755:/usr/share/initramfs-tools/hooks/bootwarm \
	integration/initramfs-tools/init-bottom:755:/usr/share/initramfs-tools/scripts/init-bottom/bootwarm
HOOK_kernel-install := integration/update-hooks/kernel-hook.sh:755:/usr/lib/kernel/install.d/95-bootwarm.install
DEBIAN_HOOKS := apt dpkg debian-kernel initramfs-tools
ALL_HOOKS := $(DEBIAN_HOOKS) kernel-install
# A DESTDIR that holds no system is a stage for a system like this one.
TARGET_ROOT = $(shell test ! -e '$(DESTDIR)/usr/lib/os-release' || echo '$(DESTDIR)')
HOOKS ?= kernel-install $(shell test ! -e '$(TARGET_ROOT)/etc/debian_version' || echo $(DEBIAN_HOOKS))
hook_files = $(foreach h,$1,$(or $(HOOK_$h),$(error HOOKS has '$h'; give any of $(ALL_HOOKS))))
COMPLETION := $(DESTDIR)$(PREFIX)/share/bash-completion/completions/bootwarm
SWITCHES := /etc/dracut.conf.d/50-bootwarm.conf /etc/initramfs-tools/conf.d/bootwarm
hook_part = $(word $1,$(subst :, ,$2))
man_path = $(DESTDIR)$(PREFIX)/share/man/man$(subst .,,$(suffix $1))/$(notdir $1)
install_filled = sed 's|@PREFIX@|$(PREFIX)|g; s|@LIBDIR@|$(LIBDIR)|g' $1 | \
	install -Dm$2 /dev/stdin '$3'
install_hook = $(call install_filled,$(call hook_part,1,$1),$(call hook_part,2,$1),$(DESTDIR)$(call hook_part,3,$1))

install: all
	install -Dm755 $(BUILD)/bootwarm '$(DESTDIR)$(PREFIX)/bin/bootwarm'
	install -Dm644 $(BUILD)/bootwarm-verbs.so '$(PROGRAM_FOLDER)/bootwarm-verbs.so'
	install -Dm755 $(BUILD)/bootwarm-replay '$(PROGRAM_FOLDER)/bootwarm-replay'
	$(foreach f,$(MODULE_FILES),$(call install_filled,dracut-module/$f,644,$(MODULE_FOLDER)/$f) &&) true
	$(foreach f,$(UNITS),$(call install_filled,integration/systemd/$f,644,$(UNIT_FOLDER)/$f) &&) true
	$(call install_filled,integration/systemd/$(notdir $(USER_UNIT)),644,$(USER_UNIT))
	$(foreach f,$(call hook_files,$(HOOKS)),$(call install_hook,$f) &&) true
	$(foreach f,$(MAN_PAGES),install -Dm644 $f '$(call man_path,$f)' &&) true
	install -Dm644 integration/completion/bootwarm.bash '$(COMPLETION)'

uninstall:
	@$(foreach f,$(SWITCHES),test ! -e '$(DESTDIR)$f' &&) true || { echo "Run 'bootwarm disable'" \
		"first: the initramfs and its configuration still use these files." >&2; exit 1; }
	rm -f '$(DESTDIR)$(PREFIX)/bin/bootwarm' '$(PROGRAM_FOLDER)/bootwarm-replay'
	rm -f '$(PROGRAM_FOLDER)/bootwarm-verbs.so'
	rm -f $(foreach f,$(MODULE_FILES),'$(MODULE_FOLDER)/$f')
	rm -f $(foreach f,$(UNITS),'$(UNIT_FOLDER)/$f') $(foreach f,$(MAN_PAGES),'$(call man_path,$f)')
	rm -f $(foreach f,$(call hook_files,$(ALL_HOOKS)),'$(DESTDIR)$(call hook_part,3,$f)')
	rm -f '$(COMPLETION)' '$(USER_UNIT)'
	for folder in '$(MODULE_FOLDER)' '$(PROGRAM_FOLDER)'; do \
		test ! -d "$$folder" || rmdir --ignore-fail-on-non-empty "$$folder"; done

SOURCE_TREE = $(filter-out build $(BUILD),$(wildcard *))
# A package's own rules choose these.
UNSET_SETTINGS := unset MAKEFLAGS BUILD DESTDIR PREFIX LIBDIR HOOKS REPLAYER_LIBC

# From a copy, since dpkg-buildpackage litters its tree and writes into the folder above.
deb:
	@tests/install-packages build deb
	@mkdir -p $(BUILD)
	work=$$(mktemp -d) && trap 'rm -rf "$$work"' EXIT && mkdir "$$work/bootwarm" && \
		cp -R $(SOURCE_TREE) "$$work/bootwarm" && \
		(cd "$$work/bootwarm" && $(UNSET_SETTINGS) && dpkg-buildpackage --build=binary --no-sign) && \
		cp "$$work"/bootwarm_*.deb $(BUILD)

rpm:
	@mkdir -p $(BUILD)
	work=$$(mktemp -d) && trap 'rm -rf "$$work"' EXIT && \
		tar --create --gzip --file="$$work/bootwarm-$(VERSION).tar.gz" \
			--transform='s|^|bootwarm-$(VERSION)/|S' $(SOURCE_TREE) && \
		($(UNSET_SETTINGS) && rpmbuild -bb --define "_topdir $$work" --define "_sourcedir $$work" \
			$(RPMBUILD_FLAGS) rpm/bootwarm.spec) && \
		cp "$$work"/RPMS/*/bootwarm-$(VERSION)-*.rpm $(BUILD)

$(BUILD)/sanitized/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(HOST_FLAGS) $(SANITIZE) -MMD -MP -DMODULE_FILE=NULL -c $< -o $@

$(BUILD)/sanitized/library.a: $(patsubst %.c,$(BUILD)/sanitized/%.o,$(LIBRARY_SOURCES))
	rm -f $@ && $(AR) qcs $@ $^

$(UNIT_TESTS): $(BUILD)/unit/%: $(BUILD)/sanitized/tests/unit/%.o $(BUILD)/sanitized/library.a
	@mkdir -p $(@D)
	$(CC) $(SANITIZE) $^ $(LIBRARY_LIBS) -lcmocka -o $@

# The command-line tests run this one, so that they too catch memory errors.
$(BUILD)/bootwarm-sanitized: $(patsubst %.c,$(BUILD)/sanitized/%.o,$(CLI_SOURCES)) \
		$(BUILD)/sanitized/library.a
	$(CC) $(SANITIZE) -rdynamic $^ $(LIBRARY_LIBS) -o $@

$(BUILD)/fuzzed/%.o: %.c
	@mkdir -p $(@D)
	clang $(HOST_FLAGS) $(SANITIZE) -MMD -MP -fsanitize=fuzzer-no-link -c $< -o $@

# Only the readers are built again for the fuzzers. What they call comes from the ordinary objects.
FUZZED_SOURCES := $(call sources_in,base blocklist predict) system/settings.c trace/btf.c \
	$(addprefix fsmap/,contents.c packed/packed.c packed/erofs.c resolve.c)

$(BUILD)/fuzzed/library.a: $(patsubst %.c,$(BUILD)/fuzzed/%.o,$(FUZZED_SOURCES)) \
		$(patsubst %.c,$(BUILD)/obj/%.o,$(filter-out $(FUZZED_SOURCES),$(LIBRARY_SOURCES)))
	rm -f $@ && $(AR) qcs $@ $^

$(FUZZERS): $(BUILD)/fuzz/%: $(BUILD)/fuzzed/tests/fuzz/%.o $(BUILD)/fuzzed/library.a
	@mkdir -p $(@D)
	clang $(SANITIZE) -fsanitize=fuzzer $^ $(LIBRARY_LIBS) -o $@

$(FUZZ_SEEDS): $(BUILD)/fuzz/%.seeds: tests/fuzz/seeds.py $(wildcard tests/fixtures/*)
	PYTHONPATH=tests:tests/cli:tests/cli/predict $(PYTHON) $< $* $@

$(BUILD)/simdisk.so: tests/disk/plugin.c blocklist/disk_model.c $(wildcard blocklist/disk_model.h base/*.h)
	@mkdir -p $(@D)
	$(CC) $(HOST_FLAGS) $(CFLAGS) -shared -fPIC -pthread $(filter %.c,$^) -o $@

test-programs: all $(BUILD)/bootwarm-sanitized $(BUILD)/simdisk.so $(UNIT_TESTS) $(FUZZERS) \
	$(FUZZ_SEEDS)

# The first guest test would build it too, but on one core, while the other tests wait for it.
server-image: $(BUILD)/simdisk.so
	BOOTWARM_CPUS=$(GUEST_CPUS) PYTHONPATH=tests $(PYTHON) -c \
		'from vm import SERVER, images; images.disk_image(SERVER)'

demo:
	@tests/install-packages build guest
	@$(MAKE) --no-print-directory -s -j$$(nproc) all $(BUILD)/simdisk.so
	@PYTHONPATH=tests $(PYTHON) -m vm.demo

bench:
	@tests/install-packages build guest browser
	@$(MAKE) --no-print-directory -s -j$$(nproc) all $(BUILD)/simdisk.so
	@PYTHONPATH=tests $(PYTHON) -m bench $(BENCH)

# With simdisk.so there already, the image is the first job, and is built beside all the rest.
check:
	@tests/install-packages build guest deb check browser
	$(MAKE) -s WERROR=-Werror $(BUILD)/simdisk.so
	$(MAKE) -s -j$$(nproc) WERROR=-Werror $(if $(TESTS),,server-image) test-programs lint
	BOOTWARM_CPUS=$(GUEST_CPUS) $(PYTHON) -m pytest --numprocesses=$(GUESTS) --dist=loadgroup $(TESTS)

check-slow:
	@$(MAKE) --no-print-directory check TESTS=tests/slow GUEST_CPUS=2

check-storage:
	@tests/install-packages storage
	@rm -rf $(BUILD)/storage
	@$(MAKE) --no-print-directory check TESTS=tests/storage
	@cat $(BUILD)/storage/*

check-platforms:
	@tests/install-packages $(notdir $(wildcard tests/packages/platforms-*))
	@$(MAKE) --no-print-directory check TESTS=tests/platforms

FRESH_SUITES ?= bookworm trixie
FRESH_GOALS ?= deb demo check

check-fresh:
	@tests/install-packages guest
	for suite in $(FRESH_SUITES); do PYTHONPATH=tests $(PYTHON) -m vm.fresh_root $$suite \
		make WERROR=-Werror $(FRESH_GOALS) || exit; done

C_FILES := $(call sources_in,$(LIBRARY_FOLDERS) cli tests tests/unit)
H_FILES := $(wildcard $(addsuffix *.h,$(sort $(dir $(C_FILES))) replay/no-zlib/))
SHELL_FILES = $(shell grep -rlE '^#!/bin/(ba)?sh' .ci debian dracut-module integration tests) \
	integration/completion/bootwarm.bash

$(BUILD)/tidy/%.ok: %.c $(H_FILES) .clang-tidy
	@mkdir -p $(@D)
	clang-tidy --quiet $< -- $(HOST_FLAGS) 2>$@.log || { cat $@.log; exit 1; }
	@touch $@

lint-layers: $(patsubst %.c,$(BUILD)/obj/%.o,$(call sources_in,$(LIBRARY_FOLDERS) cli))
	$(PYTHON) tests/lint/layers.py $(BUILD)/obj

lint: lint-layers $(patsubst %.c,$(BUILD)/tidy/%.ok,$(C_FILES)) $(MAN_PAGES)
	clang-format --dry-run --Werror $(C_FILES) $(H_FILES)
	shellcheck $(SHELL_FILES)
	$(PYTHON) -m flake8 tests
	mandoc -Tlint -Werror $(MAN_PAGES)

fuzz: $(FUZZ:%=$(BUILD)/fuzz/fuzz_%) $(FUZZ:%=$(BUILD)/fuzz/fuzz_%.seeds)
	for fuzzer in $(FUZZ:%=$(BUILD)/fuzz/fuzz_%); do mkdir -p $$fuzzer.corpus && \
		$$fuzzer -max_total_time=$(FUZZ_SECONDS) -timeout=20 -entropic_scale_per_exec_time=1 \
		-artifact_prefix=$$fuzzer. $$fuzzer.corpus $$fuzzer.seeds || exit; done

clean:
	rm -rf $(BUILD)

include mk/replayer.mk mk/cross.mk
-include $(shell find $(wildcard $(addprefix $(BUILD)/,obj sanitized fuzzed)) /dev/null -name '*.d')
