BENCH ?=

.PHONY: bench

bench: build npm testdata/peers/node_modules/.package-lock.json ## Measure aura; BENCH takes flags and sections, as in BENCH="-quick router" or BENCH=-help
	CGO_ENABLED=0 $(GO) build -o .build/aura-bench ./cmd/aura-bench
	.build/aura-bench $(BENCH)
