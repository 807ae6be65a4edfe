BENCH ?=

.PHONY: bench

bench: build npm testdata/peers/node_modules/.package-lock.json ## Measure aura; BENCH takes flags and sections, as in BENCH="-quick router" or BENCH=-help
	CGO_ENABLED=0 $(GO) build -o .build/aura-bench ./cmd/aura-bench
	.build/aura-bench $(BENCH)

.PHONY: soak soak-short

soak: build ## Make 1,000,000 calls under faults; SOAK="-seed 2" makes another run
	CGO_ENABLED=0 $(GO) build -o .build/aura-bench ./cmd/aura-bench
	.build/aura-bench $(SOAK) soak

soak-short: ## The same with 30,000 calls, as CI runs it
	$(MAKE) soak SOAK=-quick
