# XPK is large and reaches for Google's addresses. So it has a venv of its own, is no part of `make test`,
# and runs with its sandbox in a network namespace that has only loopback.

XPK_VENV := $(SLICEGATE_CACHE)/xpk-venv

.PHONY: test-xpk

test-xpk: all ## Submit and delete workloads with the real XPK
	@hack/setup sandbox
	@PYTHON=$(SLICEGATE_CACHE)/venv/bin/python hack/make-venv $(XPK_VENV) tests/xpk/requirements.txt
	SLICEGATE_BIN=$(BUILD)/slicegate XPK=$(XPK_VENV)/bin/xpk unshare -rn \
		sh -c 'ip link set lo up && $(PYTHON) -m pytest tests/xpk $(PYTEST)'
