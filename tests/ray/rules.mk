# Ray asks cloud metadata addresses whatever it is told. So it runs with its sandbox in a network namespace that
# has only loopback. The mount namespace is for the name of its head's Service.

RAY_VENV := $(SLICEGATE_CACHE)/ray-venv

.PHONY: test-ray

test-ray: all ## Reserve slices from a driver in real Ray, under KubeRay
	@hack/setup sandbox groups
	@PYTHON=$(SLICEGATE_CACHE)/venv/bin/python hack/make-venv $(RAY_VENV) tests/ray/requirements.txt
	SLICEGATE_BIN=$(BUILD)/slicegate RAY_VENV=$(RAY_VENV) unshare -rnm \
		sh -c 'ip link set lo up && $(PYTHON) -m pytest tests/ray $(PYTEST)'
