GO ?= go
TESTFLAGS ?=
GOLANGCI_VERSION := v2.15.0
GOLANGCI := .build/tools/golangci-lint-$(GOLANGCI_VERSION)

# The tag leaves out the CLI library's Markdown converter, which every command would pay for at start.
BUILD := CGO_ENABLED=0 $(GO) build -trimpath -tags urfave_cli_no_docs
AURA := $(CURDIR)/.build/aura
EXAMPLE := docs/examples/mcp-server

# Go's ./... passes over testdata, so the packages there are named.
PACKAGES = ./... $(sort $(dir $(wildcard ./testdata/*/*.go ./testdata/*/*/*.go)))

.PHONY: build run test npm lint vet clean help

build: ## Build .build/aura
	$(BUILD) -o $(AURA) ./cmd/aura

run: build ## Validate the example project, start it and call a tool, in a throwaway home
	$(BUILD) -o $(EXAMPLE)/example-server ./$(EXAMPLE)
	@set -e; AURA_HOME=$$(mktemp -d /tmp/aura-XXXXXX); export AURA_HOME AURA_PORT=0; \
	trap '"$(AURA)" down --all 2>/dev/null; rm -rf "$$AURA_HOME"' EXIT; cd $(EXAMPLE); \
	for line in 'validate' 'trust --yes' 'up' 'tools' 'call example__greet name=world'; do \
		printf '\n$$ aura %s\n' "$$line"; "$(AURA)" $$line; \
	done

test: npm ## Fetch the pinned npm packages, then run every test
	$(GO) test -count 1 -timeout 40m $(TESTFLAGS) $(PACKAGES)

npm: testdata/npm/node_modules/.package-lock.json ## Fetch the real servers and client libraries that tests run

%/node_modules/.package-lock.json: %/package-lock.json
	cd $* && npm ci --loglevel=error
	@touch $@

lint: $(GOLANGCI) ## Run golangci-lint
	$(GOLANGCI) run $(PACKAGES)

$(GOLANGCI):
	GOBIN="$(CURDIR)/$(@D)" $(GO) install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_VERSION)
	mv $(@D)/golangci-lint $@

vet: ## Run go vet, for Linux and for macOS
	GOOS=linux $(GO) vet $(PACKAGES)
	GOOS=darwin GOARCH=arm64 $(GO) vet $(PACKAGES)

clean: ## Remove what was built
	rm -rf .build dist $(EXAMPLE)/example-server

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "%-18s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

include $(wildcard .make/*.mk)
