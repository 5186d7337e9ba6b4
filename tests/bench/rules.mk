# Slicegate, Kueue and bare JobSets side by side: docs/performance.md.

SYSTEMS ?= floor slicegate kueue

.PHONY: bench bench-chart bench-cube-fault

bench: all ## Measure Slicegate beside Kueue; SYSTEMS=slicegate BENCH='--rows flood' picks a part
	@hack/setup sandbox groups $(filter kueue,$(SYSTEMS))
	@SLICEGATE_BIN=$(BUILD)/slicegate $(PYTHON) -m tests.bench --output $(BUILD)/bench.json \
		--systems $(SYSTEMS) $(BENCH)

bench-cube-fault: all ## Time the reaction to a dead host on cubes and on a fixed slice
	@hack/setup sandbox
	@SLICEGATE_BIN=$(BUILD)/slicegate $(PYTHON) -m tests.bench.cubes

bench-chart: ## Draw docs/performance.svg from the last `make bench`
	@$(PYTHON) -m tests.bench.chart $(BUILD)/bench.json docs/performance.svg

-include tests/bench/scale.mk
