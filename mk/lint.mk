# `make lint`: the layer table, clang-tidy, and the formatters and linters of each language.

C_FILES := $(call sources_in,$(LIBRARY_FOLDERS) cli tests tests/unit)
H_FILES := $(wildcard $(addsuffix *.h,$(sort $(dir $(C_FILES))) replay/no-zlib/))
SHELL_FILES = $(shell grep -rlE '^#!/bin/(ba)?sh' .ci debian dracut-module examples integration tests) \
	integration/completion/bootwarm.bash

.PHONY: lint lint-layers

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
