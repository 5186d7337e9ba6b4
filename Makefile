# `make help` lists the targets.

SLICEGATE_CACHE ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/slicegate
export SLICEGATE_CACHE
export PATH := $(SLICEGATE_CACHE)/bin:$(SLICEGATE_CACHE)/venv/bin:$(PATH)
PYTHON := PYTHONPATH=hack $(SLICEGATE_CACHE)/venv/bin/python
BUILD ?= build
JOBS := $(shell nproc)
# End-to-end tests mostly wait, so several sandboxes run them side by side. Each takes about 600 MiB.
SANDBOXES ?= 3
SUBMAKE := $(MAKE) --no-print-directory -j$(JOBS)

PACKAGES := libcurl libcjson openssl yaml-0.1 libmicrohttpd
CFLAGS ?= -O2 -g -D_FORTIFY_SOURCE=2 -fstack-protector-strong
WARNINGS := -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes \
	-Wvla -Wundef -Werror
LANGUAGE = -std=c11 -D_GNU_SOURCE -Ilib $(shell pkg-config --cflags $(PACKAGES))
LIBS = -Wl,--as-needed $(shell pkg-config --libs $(PACKAGES)) -lev -lm
# At its default depth the analyzer alone would take a third of the time that CI has.
ANALYZER := -Xclang -analyzer-config -Xclang max-nodes=20000
SANITIZE := -O1 -g -fno-omit-frame-pointer -fsanitize=address,undefined -fno-sanitize-recover=all

sources = $(sort $(shell find $(1) -name '*.c' 2>/dev/null))
objects = $(patsubst %.c,$(BUILD)/$(1)/%.o,$(2))
LIB_SOURCES := $(call sources,lib)
CLI_SOURCES := $(call sources,cli)
UNIT_TESTS := $(patsubst tests/unit/%.c,$(BUILD)/tests/%,$(wildcard tests/unit/test_*.c))
UNIT_SUPPORT := $(filter-out tests/unit/test_%,$(call sources,tests/unit))

.PHONY: all help demo sandbox test test-unit e2e-programs test-e2e test-groups test-all test-oldest-jobset \
	lint format tidy clean
.SECONDARY:

all: ## Build the controller and the kubectl plugin
	@hack/setup build
	@$(SUBMAKE) -s $(BUILD)/slicegate $(BUILD)/kubectl-tpu

help:
	@grep -h '^[a-z0-9-]*:.*##' $(MAKEFILE_LIST) | sed 's/:.*## /\t/' | expand -t 20

demo: all ## Watch a job lose a slice and recover, on a real control plane
	@hack/setup sandbox
	@$(PYTHON) -m demo

sandbox: all ## Leave a control plane with simulated TPU hosts running for kubectl
	@hack/setup sandbox
	@$(PYTHON) -m sandbox up

test: ## Unit tests, the simulation and end-to-end tests, all under sanitizers
	@$(MAKE) --no-print-directory test-unit
	@$(MAKE) --no-print-directory test-sim test-some-mutants test-bench-core
	@$(MAKE) --no-print-directory test-e2e
	@$(MAKE) --no-print-directory test-oldest-jobset

test-unit: ## Only the unit tests
	@hack/setup build
	@$(SUBMAKE) -s $(UNIT_TESTS)
	@set -e; for test in $(UNIT_TESTS); do $$test; done

E2E = SLICEGATE_BIN=$(BUILD)/slicegate-sanitized KUBECTL_TPU_BIN=$(BUILD)/kubectl-tpu-sanitized \
	$(PYTHON) -m pytest -n $(SANDBOXES) --dist worksteal $(PYTEST)
MAIN_SCENARIOS := $(patsubst %,tests/e2e/test_%.py,jobs faults companions subslices idle_jobs workloads)

e2e-programs: all
	@hack/setup sandbox e2e
	@$(SUBMAKE) -s $(BUILD)/slicegate-sanitized $(BUILD)/kubectl-tpu-sanitized

test-e2e: e2e-programs ## Only the end-to-end tests; PYTEST='-k restart' picks some
	$(E2E) tests/e2e --ignore=tests/e2e/groups

test-groups: e2e-programs ## Only the end-to-end tests with LeaderWorkerSet and KubeRay
	@hack/setup groups
	$(E2E) tests/e2e/groups

test-all: ## Those of `make test`, and the ones that take too long for it
	@$(MAKE) --no-print-directory test test-groups test-ray

test-oldest-jobset: e2e-programs ## Only the main scenarios, against the oldest JobSet that is supported
	SANDBOX_JOBSET=oldest $(E2E) $(MAIN_SCENARIOS)

C_FILES = $(sort $(shell find lib controller cli tests -name '*.[ch]'))

lint: lint-page ## Formatting, static analysis and the layering of includes
	@hack/setup build lint
	@clang-format --dry-run --Werror $(C_FILES)
	hack/check-includes
	ruff check
	ruff format --check
	mypy
	shellcheck $(shell grep -rlE '^#!.*(ba)?sh$$' hack .ci cli deploy examples tests/sim)
	@$(SUBMAKE) -s -k tidy

tidy: $(patsubst %.c,$(BUILD)/tidy/%.ok,$(filter %.c,$(C_FILES)))

format: ## Rewrite C, Python and TypeScript files in the project's style
	@hack/setup lint page
	@clang-format -i $(C_FILES)
	ruff format
	cd dashboard && node_modules/.bin/biome check --write

clean: ## Remove what was built, but not the cached tools
	rm -rf $(BUILD)

# The plugin and its tests name its headers from cli/.
$(foreach kind,release sanitized tidy fuzz,$(BUILD)/$(kind)/cli/% $(BUILD)/$(kind)/tests/%): LANGUAGE += -Icli

$(BUILD)/release/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c $< -o $@

$(BUILD)/sanitized/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) $(WARNINGS) $(SANITIZE) -MMD -MP -c $< -o $@

$(BUILD)/tidy/%.ok: %.c .clang-tidy $(filter %.h,$(C_FILES))
	@mkdir -p $(@D)
	clang-tidy --quiet $< -- $(LANGUAGE) $(ANALYZER) >$@.log 2>&1 || { cat $@.log; false; }
	@mv $@.log $@

$(BUILD)/slicegate: $(call objects,release,$(call sources,controller) $(LIB_SOURCES))
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(LIBS) -o $@

$(BUILD)/slicegate-sanitized: $(call objects,sanitized,$(call sources,controller) $(LIB_SOURCES))
	$(CC) $(SANITIZE) $^ $(LIBS) -o $@

# Its archive has some libraries beside it.
$(BUILD)/kubectl-tpu: $(call objects,release,$(CLI_SOURCES) $(LIB_SOURCES))
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(LIBS) -Wl,-rpath,'$$ORIGIN/lib' -o $@
	ln -sf kubectl-tpu $(BUILD)/kubectl_complete-tpu

$(BUILD)/kubectl-tpu-sanitized: $(call objects,sanitized,$(CLI_SOURCES) $(LIB_SOURCES))
	$(CC) $(SANITIZE) $^ $(LIBS) -o $@

$(BUILD)/sanitized/cli.a: $(call objects,sanitized,$(filter-out cli/main.c,$(CLI_SOURCES)))
	rm -f $@ && $(AR) qcs $@ $^

$(BUILD)/sanitized/lib.a: $(call objects,sanitized,$(LIB_SOURCES))
	rm -f $@ && $(AR) qcs $@ $^

$(BUILD)/sanitized/support.a: $(call objects,sanitized,$(UNIT_SUPPORT))
	rm -f $@ && $(AR) qcs $@ $^

$(filter $(BUILD)/tests/test_cli_% $(BUILD)/tests/test_convert%,$(UNIT_TESTS)): $(BUILD)/sanitized/cli.a

$(BUILD)/tests/%: $(BUILD)/sanitized/tests/unit/%.o $(BUILD)/sanitized/support.a $(BUILD)/sanitized/lib.a
	@mkdir -p $(@D)
	$(CC) $(SANITIZE) -Wl,--start-group $^ -Wl,--end-group $(LIBS) $(shell pkg-config --libs check libssl) -o $@

include $(wildcard tests/*/rules.mk deploy/rules.mk dashboard/rules.mk)
-include $(shell find $(BUILD) -name '*.d' 2>/dev/null)
