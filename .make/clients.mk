.PHONY: clients

clients: testdata/clients/node_modules/.package-lock.json ## Run the real MCP clients on what aura connect writes (Linux, Node 22 or later, 1.4 GB)
	$(GO) test -tags clients -count=1 -v -run TestRealClients ./cmd/aura
