# JAX is large, so it has a venv of its own and is no part of `make test`.

JAX_VENV := $(SLICEGATE_CACHE)/jax-venv

.PHONY: test-jax jax-venv

test-jax: all jax-venv ## Interrupt a real JAX and Orbax job, and compare its final weights
	SLICEGATE_BIN=$(BUILD)/slicegate $(PYTHON) -m pytest -s tests/jax

jax-venv:
	@hack/setup sandbox
	@PYTHON=$(SLICEGATE_CACHE)/venv/bin/python hack/make-venv $(JAX_VENV) tests/jax/requirements.txt
