GO ?= go
TESTFLAGS ?=
UV_VERSION := 0.14.0
GOLANGCI_VERSION := v2.15.0
GOLANGCI := .build/tools/golangci-lint-$(GOLANGCI_VERSION)

# The tag leaves out the CLI library's Markdown converter, which every command would pay for at start.
BUILD := CGO_ENABLED=0 $(GO) build -trimpath -tags urfave_cli_no_docs
AURA := $(CURDIR)/.build/aura
EXAMPLE := docs/examples/mcp-server
JS_TOOLS := testdata/lint/node_modules/.bin
MAC_SCRIPTS := runtime/builtin/macos/scripts

# Tests that run aura in their own process look for a policy where harness.PolicyFile says, and not for the machine's.
TEST_POLICY := -ldflags '-X aura/config/home.policyFile=/mnt/aura-test/policy.jsonc'

# Go's ./... passes over testdata, so the packages there are named. The collector is a module of its own.
PACKAGES = ./... $(filter-out ./testdata/collector/,$(sort $(dir $(wildcard ./testdata/*/*.go ./testdata/*/*/*.go))))

.PHONY: build run test npm uv collector lint lint-go lint-js format vet clean help

build: ## Build .build/aura
	$(BUILD) -o $(AURA) ./cmd/aura

run: build ## Validate the example project, start it and call a tool, in a throwaway home
	$(BUILD) -o $(EXAMPLE)/example-server ./$(EXAMPLE)
	@set -e; AURA_HOME=$$(mktemp -d /tmp/aura-XXXXXX); export AURA_HOME AURA_PORT=0; \
	trap '"$(AURA)" down --all 2>/dev/null; rm -rf "$$AURA_HOME"' EXIT; cd $(EXAMPLE); \
	for line in 'validate' 'trust --yes' 'up' 'tools' 'call example__greet name=world'; do \
		printf '\n$$ aura %s\n' "$$line"; "$(AURA)" $$line; \
	done

test: npm uv collector ## Fetch the pinned npm packages and uv, build the collector, then run every test
	$(GO) test -count 1 -timeout 40m $(TEST_POLICY) $(TESTFLAGS) $(PACKAGES)

npm: testdata/npm/node_modules/.package-lock.json ## Fetch the real servers and client libraries that tests run

uv: .build/uv/uv-$(UV_VERSION).dist-info ## Fetch uv, which locks and installs Python servers

.build/uv/uv-$(UV_VERSION).dist-info:
	rm -rf .build/uv
	python3 -m pip install --quiet --only-binary :all: --target .build/uv uv==$(UV_VERSION)

collector: .build/collector ## Build the OpenTelemetry Collector's receiver, which tests export to

.build/collector: $(wildcard testdata/collector/*)
	$(GO) build -C testdata/collector -o $(CURDIR)/$@ .

%/node_modules/.package-lock.json: %/package-lock.json
	cd $* && npm ci --loglevel=error
	@touch $@

lint: lint-go lint-js ## Lint the Go and the JavaScript, and check the scripts' types

lint-go: $(GOLANGCI)
	$(GOLANGCI) run $(PACKAGES)

lint-js: testdata/lint/node_modules/.package-lock.json
	$(JS_TOOLS)/biome ci --error-on-warnings .
	$(JS_TOOLS)/tsc --project testdata/lint
	for script in $(filter-out %/frame.js,$(wildcard $(MAC_SCRIPTS)/*.js)); do \
		$(JS_TOOLS)/tsc --noEmit --checkJs --strict --lib es2022 $$script $(MAC_SCRIPTS)/frame.js $(MAC_SCRIPTS)/automation.d.ts || exit; \
	done

format: $(GOLANGCI) testdata/lint/node_modules/.package-lock.json ## Format the Go and the JavaScript
	$(GOLANGCI) fmt $(PACKAGES)
	$(JS_TOOLS)/biome format --write .

$(GOLANGCI):
	GOBIN="$(CURDIR)/$(@D)" $(GO) install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_VERSION)
	mv $(@D)/golangci-lint $@

vet: ## Run go vet for Linux and macOS, and build the portable packages for Windows
	GOOS=windows $(GO) build ./config/... ./marketplace/... ./resolver/...
	GOOS=linux $(GO) vet $(PACKAGES)
	GOOS=darwin GOARCH=arm64 $(GO) vet $(PACKAGES)

clean: ## Remove what was built
	rm -rf .build dist $(EXAMPLE)/example-server

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "%-18s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

include $(wildcard .make/*.mk)
