# The dashboard's page, which is built into the plugin: docs/dashboard.md.

PAGE := $(BUILD)/page
PAGE_TOOLS := dashboard/node_modules/.bin

.PHONY: dashboard lint-page

dashboard: all ## Open the dashboard on a busy sample fleet; DASHBOARD=--no-browser only prints its address
	@hack/setup sandbox
	@$(PYTHON) -m demo.dashboard $(DASHBOARD)

lint-page:
	@hack/setup page
	cd dashboard && node_modules/.bin/biome check --error-on-warnings && node_modules/.bin/tsc

$(PAGE)/app.js: $(shell find dashboard/src -type f) dashboard/package-lock.json dashboard/tsconfig.json
	@hack/setup page
	$(PAGE_TOOLS)/esbuild dashboard/src/app.tsx dashboard/src/bars.ts --bundle '--external:*/bars.js' --minify \
		--format=esm --target=es2022 --log-level=warning --outdir=$(@D)

$(foreach kind,release sanitized fuzz,$(BUILD)/$(kind)/cli/dashboard/files.o): $(PAGE)/app.js
%/cli/dashboard/files.o: LANGUAGE += -Wa,-I$(PAGE),-Idashboard/src
