# The tests and the linters; see docs/testing.md. Included by the top Makefile.
PROGRAMS := $(BUILD)/programs
SANITIZE := -fsanitize=address,undefined -fno-sanitize-recover=all
NVIDIA_HEADERS := -isystem $(CACHE)/cuda-13/include -isystem $(CACHE)/cuda-nvml/include
DRIVER = -L$(BUILD)/sim/driver -lcuda
TEST_ENV := ROOT=$(CURDIR) BUILD=$(abspath $(BUILD)) SIMGPU=$(abspath $(BUILD))/sim/simgpu
# Two engines at a time fit in 16 GiB of RAM.
JOBS ?= 2
IN_PARALLEL := --no-print-directory -j$(JOBS) --output-sync=target --keep-going

# Programs for the tests to trace

$(PROGRAMS)/script12 $(PROGRAMS)/script13: $(PROGRAMS)/script%: tests/programs/script.c | sim
	@mkdir -p $(@D)
	$(call CUDA_PROGRAM,$*) -O0 -rdynamic $(call CUDART,$*) $(DRIVER)

$(addprefix $(PROGRAMS)/first_call,11 12 13): $(PROGRAMS)/first_call%: tests/programs/first_call.c
	@mkdir -p $(@D)
	$(call CUDA_PROGRAM,$*) $(call CUDART,$*)

$(PROGRAMS)/first_call_static: tests/programs/first_call.c
	@mkdir -p $(@D)
	$(call CUDA_PROGRAM,13) $(CACHE)/cuda-13/lib/libcudart_static.a -lrt -lstdc++

$(PROGRAMS)/plugin%.so: tests/programs/plugin.c
	@mkdir -p $(@D)
	$(call CUDA_PROGRAM,$*) -O0 -shared -fPIC $(call CUDART,$*)

$(PROGRAMS)/interposer.so: tests/programs/interposer.c
	@mkdir -p $(@D)
	$(call CUDA_PROGRAM,13) -O0 -shared -fPIC

$(PROGRAMS)/spy/libcuda.so.1: tests/programs/spy_driver.c
	@mkdir -p $(@D)
	$(call CUDA_PROGRAM,13) -shared -fPIC -Wl,-Bsymbolic

$(PROGRAMS)/broken_driver.so: tests/programs/broken_driver.c
	@mkdir -p $(@D)
	$(call CUDA_PROGRAM,13) -shared -fPIC

$(PROGRAMS)/unwinding_host: tests/programs/unwinding_host.c
	@mkdir -p $(@D)
	$(call CUDA_PROGRAM,13) -fexceptions $(call CUDART,13)

$(PROGRAMS)/signal_host: tests/programs/signal_host.c
	@mkdir -p $(@D)
	$(call CUDA_PROGRAM,13) -Wl,-z,now

$(PROGRAMS)/first_launches: tests/programs/first_launches.c | sim
	@mkdir -p $(@D)
	$(call CUDA_PROGRAM,13) $(DRIVER)
$(PROGRAMS)/lookalike_stacks: tests/programs/lookalike_stacks.c | sim
	@mkdir -p $(@D)
	$(call CUDA_PROGRAM,13) -O0 -rdynamic $(DRIVER)

run-e2e/stacks_test: $(PROGRAMS)/lookalike_stacks

$(PROGRAMS)/random_calls: $(wildcard tests/programs/random_*) shim/hooks/table.h | sim
	@mkdir -p $(@D)
	$(call CUDA_PROGRAM,13) $(DRIVER) -ljansson

TEST_PROGRAMS := $(BUILD)/examples/toy_server $(BUILD)/vramtrace-sanitized \
	$(addprefix $(PROGRAMS)/,script12 script13 first_call11 first_call12 first_call13 first_call_static \
	plugin12.so plugin13.so interposer.so spy/libcuda.so.1 broken_driver.so unwinding_host signal_host first_launches random_calls)

include tests/programs/endurance.mk

# The test suites

sanitized = $(patsubst %,$(BUILD)/obj/sanitized/%.o,$1)

$(BUILD)/obj/sanitized/%.o: %
	@mkdir -p $(@D)
	$(COMPILE) $(SANITIZE) -O1 $(NVIDIA_HEADERS) -c -o $@ $<

UNIT_SOURCES := shim/command.c shim/device/host.c
SANITIZED_COMMON := $(call sanitized,$(COMMON_SOURCES)) $(call objects,builtin_rules.c)

$(BUILD)/vramtrace-sanitized: $(call sanitized,$(ANALYZER_SOURCES)) $(SANITIZED_COMMON)
	$(CC) $(SANITIZE) -o $@ $^ $(ANALYZER_LIBS)

$(BUILD)/tests/unit/%: $(call sanitized,tests/unit/%.c $(UNIT_SOURCES)) $(SANITIZED_COMMON)
	@mkdir -p $(@D)
	$(CC) $(SANITIZE) -o $@ $^ -lcmocka

$(BUILD)/tests/%: $(call objects,tests/%.c $(wildcard tests/support/*.c))
	@mkdir -p $(@D)
	$(CC) -o $@ $^ -lcmocka -ljansson

suites = $(patsubst %.c,%,$(wildcard tests/$1/*_test.c))

# `make run-e2e/routes_test` runs one suite. An engine suite takes its release: .../vllm_test@new.
run-unit/%: $(BUILD)/tests/unit/%
	@$(EMULATOR) $< 2>&1

run-e2e/%: $(BUILD)/tests/e2e/% all sim $(TEST_PROGRAMS)
	@$(TEST_ENV) $(EMULATOR) $< 2>&1

run-viewers/%: $(BUILD)/tests/viewers/% all sim $(PROGRAMS)/script13
	@$(TEST_ENV) $< 2>&1

define engine_release
run-engines/%@$1: $(BUILD)/tests/engines/% all sim
	@$(TEST_ENV) RELEASE=$1 $$< 2>&1
endef
RELEASES := new old
# The suites that have tests for SGLang, or for accelerate and peft, which are installed with it.
WITH_SGLANG := run-engines/matrix_test@sglang run-engines/transformers_test@sglang
WITH_GGML := $(foreach suite,matrix_test ggml_test,run-engines/$(suite)@llama-cpp-cuda run-engines/$(suite)@ollama)
$(foreach release,$(RELEASES) sglang llama-cpp-cuda ollama,$(eval $(call engine_release,$(release))))

.PHONY: test test-engines test-viewers engines pythons lint format

test: ## Run the unit and end-to-end tests
	@$(MAKE) $(IN_PARALLEL) $(patsubst tests/%,run-%,$(call suites,unit) $(call suites,e2e))

test-viewers: ## Open the page in headless Chromium, and the export in Perfetto's trace processor
	@scripts/install-viewers
	@$(MAKE) --no-print-directory run-viewers/viewers_test

pythons: ## Install CPython 3.9 to 3.14 for `make test` (needs micromamba)
	@scripts/install-pythons

engines: ## Install two vLLM releases, SGLang, transformers, llama.cpp and Ollama (about 32 GB)
	@scripts/install-engines
	@scripts/install-llama-cpp

test-engines: engines ## Run the real engines on the simulated GPU
	@rm -f $(BUILD)/tests/logs-decided
	@$(MAKE) $(IN_PARALLEL) $(foreach suite,$(patsubst tests/%,run-%,$(call suites,engines)),$(RELEASES:%=$(suite)@%)) $(WITH_SGLANG) $(WITH_GGML)
	@# The subset leans to the causes that only a trace shows.
	@awk '{ n += $$1 } END { print n " of " NR " logs decide the cause"; exit "$(SUBSET)$(ONLY)" == "" && n < 0.8 * NR }' \
		$(BUILD)/tests/logs-decided

include tests/fuzz/fuzz.mk
include tests/threads/threads.mk

# The linters

C_FILES := $(shell find include common shim analyzer examples tests -name '*.[ch]')
TIDY_TARGETS := $(addprefix tidy/,$(filter-out tests/sim/%,$(filter %.c,$(C_FILES))))
NON_TEST_PYTHON := $(shell find examples packaging scripts -name '*.py')

tidy/%:
	@clang-tidy --quiet $* -- $(BASE_CFLAGS) $(INCLUDES) $(NVIDIA_HEADERS) 2>&1 | \
		{ ! grep -v 'warnings\? generated'; }

lint: ## Run clang-format, clang-tidy, ruff, mypy, ShellCheck and Biome
	scripts/lint-scripts
	clang-format --dry-run -Werror $(C_FILES)
	$(CACHE)/tools/bin/ruff check .
	$(CACHE)/tools/bin/ruff format --check .
	$(if $(NON_TEST_PYTHON),$(CACHE)/tools/bin/mypy --strict $(NON_TEST_PYTHON))
	@$(MAKE) $(IN_PARALLEL) tidy-sim $(TIDY_TARGETS)

format: ## Format the C and Python sources
	clang-format -i $(C_FILES)
	$(CACHE)/tools/bin/ruff format .
