# Slicegate, Kueue and bare JobSets side by side: docs/performance.md.

SYSTEMS ?= floor slicegate kueue

.PHONY: bench bench-chart bench-cube-fault bench-dashboard bench-dead-host bench-history bench-logs bench-versus

bench: all ## Measure Slicegate beside Kueue; SYSTEMS=slicegate BENCH='--rows flood' picks a part
	@hack/setup sandbox groups $(filter kueue,$(SYSTEMS))
	@SLICEGATE_BIN=$(BUILD)/slicegate $(PYTHON) -m tests.bench --output $(BUILD)/bench.json \
		--systems $(SYSTEMS) $(BENCH)

bench-versus: all ## Compare this build's latencies with those of the controller OLD=FILE
	@hack/setup sandbox
	@$(PYTHON) -m tests.bench.versus $(OLD) $(BUILD)/slicegate $(BENCH)

bench-cube-fault: all ## Time the reaction to a dead host on cubes and on a fixed slice
	@hack/setup sandbox
	@SLICEGATE_BIN=$(BUILD)/slicegate $(PYTHON) -m tests.bench.cubes

bench-dashboard: all ## Measure the dashboard on a large fleet, and its memory for MINUTES=60
	@hack/setup sandbox e2e
	@$(PYTHON) -m tests.bench.dashboard --minutes $(or $(MINUTES),60)

bench-dead-host: all ## Time the recovery from a host that dies unannounced, with and without its Lease
	@hack/setup sandbox
	@SLICEGATE_BIN=$(BUILD)/slicegate $(PYTHON) -m tests.bench.dead_host

bench-history: all ## Measure a year's usage history, and a month's query
	@hack/setup sandbox
	@SLICEGATE_BIN=$(BUILD)/slicegate $(PYTHON) -m tests.bench.history

bench-logs: all ## Measure what reading the logs of 500 jobs costs
	@hack/setup sandbox
	@SLICEGATE_BIN=$(BUILD)/slicegate $(PYTHON) -m tests.bench.logs

bench-chart: ## Draw docs/performance.svg from the last `make bench`
	@$(PYTHON) -m tests.bench.chart $(BUILD)/bench.json docs/performance.svg

-include tests/bench/scale.mk
