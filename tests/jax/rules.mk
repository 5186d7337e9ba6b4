# JAX is large, so it has a venv of its own and is no part of `make test`.

JAX_VENV := $(SLICEGATE_CACHE)/jax-venv

.PHONY: test-jax jax-venv

test-jax: all jax-venv ## Interrupt a real JAX and Orbax job, and compare its final weights
	SLICEGATE_BIN=$(BUILD)/slicegate $(PYTHON) -m pytest -s tests/jax

jax-venv:
	@hack/setup sandbox
	@cmp -s tests/jax/requirements.txt $(JAX_VENV)/requirements.txt || { \
		echo "installing JAX and Orbax into $(JAX_VENV)" && \
		$(PYTHON) -m venv --clear $(JAX_VENV) && \
		$(JAX_VENV)/bin/python -m pip install --quiet --disable-pip-version-check \
			-r tests/jax/requirements.txt && \
		cp tests/jax/requirements.txt $(JAX_VENV)/; }
