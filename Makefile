SHELL := bash
.SHELLFLAGS := -euo pipefail -c

STORE ?= mysql
SOAK ?= 10m
FUZZ ?= 20s
ROUNDS ?= 10

LINT := .cache/bin/golangci-lint
RESULTS := $(CURDIR)/.cache/bench.txt

# $(call with,SERVERS) enters the integration module with those servers on PATH.
with = cd integration && servers=$$(./fetch $(1)) && export PATH="$${servers:+$$servers:}$$PATH" &&

# $(call test-each,FOLDERS) tests three packages at a time, and four parallel tests in each,
# since most of them wait. Only when it is given no package does go test show the output of
# tests that pass, such as a skip or a fleet's totals.
test-each = printf '%s\n' $(1) | xargs -P 3 -I {} go -C {} test -count=1 -parallel 4 -timeout 30m $(TESTFLAGS)

# The folders of the integration module that have tests, with the slowest first. A new one
# is part of both `make test` and `make test-heavy`.
SLOW := ./mysql/ ./kubernetes/ ./examples/backfill/ ./cluster/ ./examples/etcd/ ./postgres/
FOUND := $(sort $(patsubst integration/%,./%,$(dir $(shell find integration -name '*_test.go'))))
TESTED := $(SLOW) $(filter-out $(SLOW) ./compat/,$(FOUND))
PACKAGES ?= $(filter-out ./kubernetes/ ./cluster/ ./examples/etcd/ ./examples/clients/ ./internal/%,$(TESTED))

.PHONY: test unit integration test-heavy compat soak fuzz bench bench-stores lint portable

test: unit integration

# The race detector's slowness hides some of the ring's races, so both runs count.
unit:
	go test -count=1 ./...
	go test -count=1 -race ./...

integration:
	$(call with,mysql postgres pgbouncer promtool $(if $(UIDGEN_TEST_LONG),mysqldump)) $(call test-each,$(PACKAGES))

# All that `make test` runs, at full size, and what it leaves out.
test-heavy soak: export UIDGEN_TEST_LONG = 1
test-heavy:
	$(MAKE) unit
	$(call with,mysql mysqldump postgres pgbouncer kubernetes cluster promtool languages) $(call test-each,$(TESTED))

# Checks the API, the command and the stored data against each release.
compat:
	$(call with,mysql postgres kubernetes) $(call test-each,./compat/)

fleet-file := $(call with,) go -C files test -run '^TestFleet$$'
fleet-mysql := $(call with,mysql) go -C mysql test -run '^TestFleet$$'
fleet-postgres := $(call with,postgres) go -C postgres test -run '^TestFleet$$'
fleet-kubernetes := $(call with,kubernetes) go -C kubernetes test -run '^TestFleet$$'
fleet-etcd := $(call with,kubernetes) go -C examples/etcd test -run '^TestFleet$$'

soak:
	$(or $(fleet-$(STORE)),$(error STORE is $(STORE); want mysql, postgres, kubernetes, etcd or file)) -timeout 0 -soak $(SOAK)

fuzz:
	for package in $$(go list ./...); do \
	  for target in $$(go test -list '^Fuzz' $$package | sed -n '/^Fuzz/p'); do \
	    go test -run '^$$' -fuzz "^$$target$$" -fuzztime $(FUZZ) $$package; \
	  done; \
	done

bench:
	mkdir -p .cache
	$(call with,mysql) for round in $$(seq $(ROUNDS)); do go test -bench . -benchtime 300ms ./bench; done | tee "$(RESULTS)"
	cd integration && go tool benchstat "$(RESULTS)"
	cd integration && go run ./bench/report ../docs/bench.svg <"$(RESULTS)"

bench-stores:
	$(call with,mysql postgres kubernetes) go test -run '^$$' -bench . -benchtime 1x -p 1 -timeout 30m ./mysql ./postgres ./kubernetes ./examples/etcd

lint: $(LINT)
	test -z "$$(gofmt -l $$(git ls-files '*.go') | tee /dev/stderr)"
	for module in . integration; do (cd $$module && go mod tidy -diff && go vet ./... && "$(CURDIR)/$(LINT)" run); done

portable:
	for target in windows/amd64 darwin/arm64 linux/arm64; do GOOS=$${target%/*} GOARCH=$${target#*/} go vet ./...; done
	GOARCH=386 go test -count=1 ./...

$(LINT):
	GOBIN="$(CURDIR)/$(@D)" go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0
