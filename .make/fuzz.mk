FUZZTIME ?= 10s
# Shrinking each new input may take a minute by default, which would leave a short run no time to fuzz.
FUZZFLAGS ?= -fuzzminimizetime 20x

.PHONY: fuzz

# go test fuzzes one target at a time. A target that fails does not stop the others.
fuzz: ## Run each fuzz target for FUZZTIME, by default 10s
	@status=0; \
	for found in $$(grep -roE '^func Fuzz[A-Za-z0-9_]*' --include='*_test.go' --exclude-dir=node_modules --exclude-dir='.?*' . | sed 's/func //' | sort); do \
		echo "$$found"; \
		$(GO) test $(TEST_POLICY) -run '^$$' -fuzz "^$${found#*:}$$" -fuzztime $(FUZZTIME) $(FUZZFLAGS) "$${found%/*}" || status=1; \
	done; \
	exit $$status
