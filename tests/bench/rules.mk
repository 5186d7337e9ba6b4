# Slicegate, Kueue and bare JobSets side by side: docs/performance.md.

SYSTEMS ?= floor slicegate kueue

.PHONY: bench bench-chart

bench: all ## Measure Slicegate beside Kueue; SYSTEMS=slicegate BENCH='--rows flood' picks a part
	@hack/setup sandbox groups $(filter kueue,$(SYSTEMS))
	@SLICEGATE_BIN=$(BUILD)/slicegate $(PYTHON) -m tests.bench --output $(BUILD)/bench.json \
		--systems $(SYSTEMS) $(BENCH)

bench-chart: ## Draw docs/performance.svg from the last `make bench`
	@$(PYTHON) -m tests.bench.chart $(BUILD)/bench.json docs/performance.svg

-include tests/bench/scale.mk
