# The core alone, at the size of the largest GKE cluster: docs/performance.md.

CORE_BENCH_SOURCES := $(call sources,tests/core_bench lib/core lib/util) tests/sim/model/clone.c

.PHONY: bench-core test-bench-core

bench-core: ## Time the core's steps at 65,000 hosts and at a tenth; ARGS='--one-tree 100' varies that
	@hack/setup build
	@$(SUBMAKE) -s $(BUILD)/sim/bench-core
	@$(BUILD)/sim/bench-core $(or $(ARGS),10 100)

test-bench-core:
	@$(SUBMAKE) -s $(BUILD)/sim/bench-core-sanitized
	@$(BUILD)/sim/bench-core-sanitized 1 >/dev/null

$(BUILD)/sim/bench-core: $(call objects,release,$(CORE_BENCH_SOURCES))
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(LIBS) -o $@

$(BUILD)/sim/bench-core-sanitized: $(call objects,sanitized,$(CORE_BENCH_SOURCES))
	@mkdir -p $(@D)
	$(CC) $(SANITIZE) $^ $(LIBS) -o $@
