# Programs that are not on PATH are installed into the user's cache folder.

LINT_VERSION := 2.12.2
LINT_PREFIX  := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/statekeep/golangci-lint-$(LINT_VERSION)
LINT         := $(LINT_PREFIX)/bin/golangci-lint

.PHONY: test lint bench

# Every test, with the real clients and servers. For some: make test ARGS='-run Rename'
test:
	go -C test run ./cmd/suite $(ARGS)

lint: $(LINT)
	go vet ./...
	go -C test vet ./...
	$(LINT) run
	cd test && $(LINT) run

bench:
	go -C test run ./cmd/suite -p 1 -run '^$$' -bench '$(or $(BENCH),.)' -benchtime 3x -timeout 1h

$(LINT):
	if command -v micromamba >/dev/null; then \
		micromamba create -q -y -p $(LINT_PREFIX) -c conda-forge golangci-lint=$(LINT_VERSION); \
	else \
		GOBIN=$(LINT_PREFIX)/bin go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$(LINT_VERSION); \
	fi
