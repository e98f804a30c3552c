# The tests, the fuzzers, the demo and the benchmark. See docs/testing.md.

FUZZ ?= $(patsubst tests/fuzz/fuzz_%.c,%,$(wildcard tests/fuzz/fuzz_*.c))
FUZZ_SECONDS ?= 600
# QEMU's known races need two CPUs, so a guest has one unless its test is about several.
GUEST_CPUS ?= 1
# How many test files run at once. Each may have a guest, which wants a core for each CPU.
GUESTS ?= $(shell test $$(nproc) -ge $$((2 * $(GUEST_CPUS))) && echo 2 || echo 1)

SANITIZE := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all
UNIT_TESTS := $(patsubst tests/unit/%.c,$(BUILD)/unit/%,$(wildcard tests/unit/*/test_*.c))
FUZZERS := $(patsubst tests/fuzz/%.c,$(BUILD)/fuzz/%,$(wildcard tests/fuzz/fuzz_*.c))
FUZZ_SEEDS := $(FUZZERS:=.seeds)

export BOOTWARM_BUILD := $(abspath $(BUILD))

.PHONY: test-programs server-image demo bench check check-kernels check-slow check-storage \
	check-platforms check-gathering check-pipelines check-fresh fuzz

$(BUILD)/sanitized/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(HOST_FLAGS) $(SANITIZE) -MMD -MP -c $< -o $@

$(BUILD)/sanitized/library.a: $(patsubst %.c,$(BUILD)/sanitized/%.o,$(LIBRARY_SOURCES))
	rm -f $@ && $(AR) qcs $@ $^

$(UNIT_TESTS): $(BUILD)/unit/%: $(BUILD)/sanitized/tests/unit/%.o $(BUILD)/sanitized/library.a
	@mkdir -p $(@D)
	$(CC) $(SANITIZE) $^ $(LIBRARY_LIBS) -lcmocka -o $@

# The command-line tests run these two programs, so that they too catch memory errors.
$(BUILD)/sanitized/cli/small_main.o: FULL_PROGRAM_BUILT := sanitized/bootwarm
$(BUILD)/bootwarm-sanitized: $(SMALL_SOURCES:%.c=$(BUILD)/sanitized/%.o) $(BUILD)/sanitized/bootwarm
$(BUILD)/sanitized/bootwarm: $(FULL_SOURCES:%.c=$(BUILD)/sanitized/%.o)
$(BUILD)/bootwarm-sanitized $(BUILD)/sanitized/bootwarm: $(BUILD)/sanitized/library.a
	$(CC) $(SANITIZE) $(filter %.o,$^) $(filter %.a,$^) $(LIBRARY_LIBS) -o $@

$(BUILD)/fuzzed/%.o: %.c
	@mkdir -p $(@D)
	clang $(HOST_FLAGS) $(SANITIZE) -MMD -MP -fsanitize=fuzzer-no-link -c $< -o $@

# Only the readers are built again for the fuzzers. What they call comes from the ordinary objects.
FUZZED_SOURCES := $(call sources_in,base blocklist predict) system/settings.c trace/btf.c \
	$(addprefix fsmap/,contents.c packed/backend.c packed/packed.c resolve.c) \
	$(wildcard $(addprefix fsmap/,packed/erofs*.c packed/stored_runs.c image/grafts.c))

$(BUILD)/fuzzed/library.a: $(patsubst %.c,$(BUILD)/fuzzed/%.o,$(FUZZED_SOURCES)) \
		$(patsubst %.c,$(BUILD)/obj/%.o,$(filter-out $(FUZZED_SOURCES),$(LIBRARY_SOURCES)))
	rm -f $@ && $(AR) qcs $@ $^

$(FUZZERS): $(BUILD)/fuzz/%: $(BUILD)/fuzzed/tests/fuzz/%.o $(BUILD)/fuzzed/library.a
	@mkdir -p $(@D)
	clang $(SANITIZE) -fsanitize=fuzzer $^ $(LIBRARY_LIBS) -o $@

$(FUZZ_SEEDS): $(BUILD)/fuzz/%.seeds: tests/fuzz/seeds.py $(wildcard tests/fixtures/*)
	PYTHONPATH=tests:tests/cli:tests/cli/predict $(PYTHON) $< $* $@

$(BUILD)/simdisk.so: $(wildcard tests/disk/*.[ch] blocklist/disk_model.[ch] base/*.h)
	@mkdir -p $(@D)
	$(CC) $(HOST_FLAGS) $(CFLAGS) -shared -fPIC -pthread $(filter %.c,$^) -o $@

test-programs: all $(BUILD)/bootwarm-sanitized $(BUILD)/simdisk.so $(UNIT_TESTS) $(FUZZERS) \
	$(FUZZ_SEEDS)

# The first guest test would otherwise build the image, on one core, while the other tests wait.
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

# simdisk.so is built first, so that the slow image can start at once, beside all the other jobs.
check:
	@tests/install-packages build guest deb check browser
	$(MAKE) -s WERROR=-Werror $(BUILD)/simdisk.so
	$(MAKE) -s -j$$(nproc) WERROR=-Werror $(if $(TESTS),,server-image) test-programs lint
	BOOTWARM_CPUS=$(GUEST_CPUS) $(PYTHON) -m pytest --numprocesses=$(GUESTS) --dist=loadgroup \
		$(or $(TESTS),-m 'not other_kernel')

check-kernels:
	@$(MAKE) --no-print-directory check TESTS='-m other_kernel tests/guest'

check-slow:
	@tests/install-packages relinking
	@$(MAKE) --no-print-directory check TESTS=tests/slow GUEST_CPUS=2

check-storage:
	@tests/install-packages storage
	@rm -rf $(BUILD)/storage
	@$(MAKE) --no-print-directory check TESTS=tests/storage
	@cat $(BUILD)/storage/*

check-platforms:
	@$(MAKE) --no-print-directory check TESTS=tests/platforms

check-gathering:
	@$(MAKE) --no-print-directory check TESTS=tests/gathering

check-pipelines:
	@tests/install-packages storage cross cross-i386 cross-riscv64 arm-guest riscv-guest musl \
		counting
	@$(MAKE) --no-print-directory check TESTS=tests/pipelines

FRESH_SUITES ?= bookworm trixie
FRESH_GOALS ?= deb demo check

check-fresh:
	@tests/install-packages guest
	for suite in $(FRESH_SUITES); do PYTHONPATH=tests $(PYTHON) -m vm.fresh_root $$suite \
		make WERROR=-Werror $(FRESH_GOALS) || exit; done

fuzz: $(FUZZ:%=$(BUILD)/fuzz/fuzz_%) $(FUZZ:%=$(BUILD)/fuzz/fuzz_%.seeds)
	for fuzzer in $(FUZZ:%=$(BUILD)/fuzz/fuzz_%); do mkdir -p $$fuzzer.corpus && \
		$$fuzzer -max_total_time=$(FUZZ_SECONDS) -timeout=20 -entropic_scale_per_exec_time=1 \
		-artifact_prefix=$$fuzzer. $$fuzzer.corpus $$fuzzer.seeds || exit; done
