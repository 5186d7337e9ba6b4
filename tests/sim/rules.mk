# The seeded simulation, its scripted quota cases and races, its mutants and the policy benchmark: docs/simulation.md.

SEEDS ?= 2000
FIRST_SEED ?= 1
SIM_SOURCES := $(call sources,$(addprefix tests/sim/,chaos model oracle) lib/core lib/util)
RACE_SOURCES := $(call sources,tests/sim/races)

.PHONY: test-sim test-sim-long test-sim-mutants test-some-mutants bench-policy bench-cubes bench-elastic

test-sim: ## Only the simulation: quota cases and races, then SEEDS=2000 seeds; SEED=7 replays one with a trace
	@hack/setup build
	@$(SUBMAKE) -s $(BUILD)/sim/quota-cases $(BUILD)/sim/races $(BUILD)/sim/simulate
ifdef SEED
	@$(BUILD)/sim/simulate --replay $(SEED)
else
	@$(BUILD)/sim/quota-cases tests/sim/quota-cases.yaml
	@$(BUILD)/sim/races
	@$(BUILD)/sim/simulate $(SEEDS) $(FIRST_SEED)
endif

test-sim-long: SEEDS = 100000
test-sim-long: ## The simulation without sanitizers: SEEDS=100000 seeds from FIRST_SEED=1
	@hack/setup build
	@$(SUBMAKE) -s $(BUILD)/sim/simulate-release
	@$(BUILD)/sim/simulate-release $(SEEDS) $(FIRST_SEED)

test-sim-mutants: ## Break each invariant in a copy of the core, and see the simulation catch it
	@hack/setup build
	@tests/sim/mutants $(BUILD)/mutants

test-some-mutants:
	@SEEDS=300 tests/sim/mutants $(BUILD)/mutants 'one holder' 'all or none' 'true usage'

# Runs a benchmark for the seeds 1 to MONTHS side by side, and keeps the output of each together.
each_seed = seq $(or $(MONTHS),4) | xargs -I% -P$(JOBS) sh -c 'text=$$("$$@") && echo "$$text"' - $(BUILD)/sim/$@ % $(1)

bench-policy: ## Replay MONTHS=4 months of jobs under each queueing strategy; TRACE=philly.csv replays that
	@hack/setup build
	@$(SUBMAKE) -s $(BUILD)/sim/$@
	@$(call each_seed,$(if $(TRACE),"$(TRACE)"))

bench-cubes: ## Replay months on 144 cubes, as fixed slices and formed on demand; MONTHS=4
bench-elastic: ## Replay months of Spot losses, with rigid jobs and elastic ones; MONTHS=4
bench-cubes bench-elastic:
	@hack/setup build
	@$(SUBMAKE) -s $(BUILD)/sim/$@
	@$(call each_seed)

$(BUILD)/sim/simulate: $(call objects,sanitized,tests/sim/simulate.c $(SIM_SOURCES))
$(BUILD)/sim/quota-cases: $(call objects,sanitized,tests/sim/quota_cases.c $(SIM_SOURCES))
$(BUILD)/sim/races: $(call objects,sanitized,$(RACE_SOURCES) $(SIM_SOURCES))
$(BUILD)/sim/simulate $(BUILD)/sim/quota-cases $(BUILD)/sim/races:
	@mkdir -p $(@D)
	$(CC) $(SANITIZE) $^ $(LIBS) -o $@

$(BUILD)/sim/simulate-release: $(call objects,release,tests/sim/simulate.c $(SIM_SOURCES))
$(BUILD)/sim/bench-policy: $(call objects,release,tests/sim/bench_policy.c $(SIM_SOURCES))
$(BUILD)/sim/bench-cubes: $(call objects,release,tests/sim/bench_cubes.c $(SIM_SOURCES))
$(BUILD)/sim/bench-elastic: $(call objects,release,tests/sim/bench_elastic.c $(SIM_SOURCES))
$(BUILD)/sim/races-release: $(call objects,release,$(RACE_SOURCES) $(SIM_SOURCES))
$(addprefix $(BUILD)/sim/,simulate-release races-release bench-policy bench-cubes bench-elastic):
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(LIBS) -o $@
