.PHONY: bench-scale

bench-scale: all ## The whole controller on a large fleet; SCALE='--help' lists the options
	@hack/setup sandbox
	@SLICEGATE_BIN=$(BUILD)/slicegate $(PYTHON) -m tests.bench.scale $(SCALE)
