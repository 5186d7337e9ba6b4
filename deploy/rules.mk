# Installing, packaging and the plain manifest: docs/install.md.

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
VERSION := $(shell sed -n 's/.*SLICEGATE_VERSION "\(.*\)"/\1/p' lib/api/version.h)

.PHONY: install dist manifest

install: all ## Copy both programs to PREFIX=/usr/local, under DESTDIR
	install -d "$(DESTDIR)$(BINDIR)"
	install -m 755 $(BUILD)/slicegate $(BUILD)/kubectl-tpu "$(DESTDIR)$(BINDIR)"
	ln -sf kubectl-tpu "$(DESTDIR)$(BINDIR)/kubectl_complete-tpu"

DIST ?= $(BUILD)
DIST_URL ?= https://example.com/slicegate

dist: all ## Pack the plugin with a krew manifest, the chart, and the last commit's source
	@hack/setup sandbox
	@mkdir -p $(DIST)
	deploy/pack-plugin $(BUILD)/kubectl-tpu $(VERSION) $(DIST_URL) $(DIST)
	helm package deploy/chart --destination $(DIST)
	git archive --prefix=slicegate-$(VERSION)/ --output=$(DIST)/slicegate-$(VERSION).tar.gz HEAD

manifest: ## Render deploy/slicegate.yaml and deploy/admission.yaml from the chart
	@hack/setup sandbox
	@deploy/render >deploy/slicegate.yaml.new && mv deploy/slicegate.yaml.new deploy/slicegate.yaml
	@deploy/render admission >deploy/admission.yaml.new && mv deploy/admission.yaml.new deploy/admission.yaml
