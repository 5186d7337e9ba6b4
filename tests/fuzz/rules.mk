# Each fuzz_NAME.c is a libFuzzer target, seeded from corpus/NAME or tests/NAME. What a run learns, and any
# input that fails, is kept in $(BUILD)/fuzz; pass that input to $(BUILD)/fuzz/fuzz_NAME to see it fail again.

FUZZ_SECONDS ?= 30
FUZZ ?= $(patsubst tests/fuzz/fuzz_%.c,%,$(wildcard tests/fuzz/fuzz_*.c))
FUZZ_CC ?= clang

.PHONY: fuzz

fuzz: ## Fuzz each parser for FUZZ_SECONDS; FUZZ='yaml watch' picks some
	@hack/setup build fuzz
	@$(SUBMAKE) -s $(FUZZ:%=$(BUILD)/fuzz/fuzz_%)
	@$(SUBMAKE) -s -k $(FUZZ:%=run-fuzz-%)

run-fuzz-%: $(BUILD)/fuzz/fuzz_%
	@mkdir -p $<.corpus
	$< -max_total_time=$(FUZZ_SECONDS) -timeout=20 -artifact_prefix=$<. $<.corpus \
		$(wildcard tests/fuzz/corpus/$* tests/$*) >$<.log 2>&1 || { tail -n 60 $<.log; false; }
	@echo "$*: $$(tail -n 1 $<.log)"

$(BUILD)/fuzz/%.o: %.c
	@mkdir -p $(@D)
	$(FUZZ_CC) $(LANGUAGE) $(SANITIZE) -fsanitize=fuzzer-no-link -MMD -MP -c $< -o $@

$(BUILD)/fuzz/lib.a: $(call objects,fuzz,$(LIB_SOURCES))
	rm -f $@ && $(AR) qcs $@ $^

$(BUILD)/fuzz/fuzz_convert: $(call objects,fuzz,$(call sources,cli/convert))

$(BUILD)/fuzz/fuzz_%: $(BUILD)/fuzz/tests/fuzz/fuzz_%.o $(BUILD)/fuzz/lib.a
	$(FUZZ_CC) $(SANITIZE) -fsanitize=fuzzer $(filter %.o,$^) $(filter %.a,$^) $(LIBS) -o $@
