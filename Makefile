# Programs that are not on PATH are installed into the user's cache folder.

LINT_VERSION := 2.12.2
LINT_PREFIX  := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/statekeep/golangci-lint-$(LINT_VERSION)
LINT         := $(LINT_PREFIX)/bin/golangci-lint
PLATFORMS    := linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64

.PHONY: test test-long lint dist ship bench soak fuzz older

SUITE := go -C test run ./cmd/suite

# The tests, with the real clients and servers. For some: make test PACKAGES=^server ARGS='-run Rename'
test:
	$(SUITE) -packages '$(value PACKAGES)' -- $(ARGS)

# The same tests with their sweeps and states at full size, and those that have no short form.
test-long:
	STATEKEEP_TEST_LONG=1 $(SUITE) -packages '$(value PACKAGES)' -- $(ARGS)

lint: $(LINT)
	$(LINT) run
	cd test && $(LINT) run
	cd internal/client/generate && $(LINT) run

# For one: make dist PLATFORMS=linux/amd64
dist:
	deploy/dist.sh $(PLATFORMS)

# Tries each way to install, and gives each file in deploy to its validator. It needs Linux and root, and skips nothing.
ship:
	CI=true $(SUITE) -only ./ship -- -v $(ARGS) -args -ship

# All take hours. For some: make bench BENCH=CLI/600 ROUNDS=1
bench:
	$(SUITE) -only ./bench -- -run '^$$' -bench '$(or $(BENCH),.)' -benchtime 1x -timeout 6h -args -rounds $(or $(ROUNDS),3) -profiles '$(abspath $(PROFILES))'

soak:
	STATEKEEP_TEST_LONG=1 $(SUITE) -only ./soak -- -v -run 'Soak$$' -timeout 6h -args -kills $(or $(KILLS),1000) -seed $(or $(SEED),1)

fuzz:
	for file in $$(grep -rl --include='*_test.go' '^func Fuzz' .); do \
		for target in $$(grep -o '^func Fuzz[A-Za-z]*' $$file | cut -c6-); do \
			go test $$(dirname $$file) -run '^$$' -fuzz "^$$target$$" -fuzztime $(or $(FUZZTIME),1m) -fuzzminimizetime 2s || exit; \
		done; \
	done

# Each with the version of the journal that it speaks, or 0 for checkpoints.
older:
	$(SUITE) -only ./older -- -args -older v3.163.0=0,v3.229.0=1

$(LINT):
	if command -v micromamba >/dev/null; then \
		micromamba create -q -y -p $(LINT_PREFIX) -c conda-forge golangci-lint=$(LINT_VERSION); \
	else \
		GOBIN=$(LINT_PREFIX)/bin go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$(LINT_VERSION); \
	fi
