SHELL := bash
.SHELLFLAGS := -euo pipefail -c

STORE ?= mysql
SOAK ?= 10m
FUZZ ?= 20s
ROUNDS ?= 10

LINT := .cache/bin/golangci-lint
RESULTS := $(CURDIR)/.cache/bench.txt

# `make lint` runs go vet, so the tests need not.
GO_TEST_FLAGS := -count=1 -vet=off

# $(call with,SERVERS) enters the integration module with those servers on PATH.
with = cd integration && servers=$$(./fetch $(1)) && export PATH="$${servers:+$$servers:}$$PATH" &&

# $(call test-each,FOLDERS) tests four packages at a time, and four parallel tests in each,
# since most of them wait. Only when it is given no package does go test show the output of
# tests that pass, such as a skip or a fleet's totals.
test-each = printf '%s\n' $(1) | xargs -P 4 -I {} go -C {} test $(GO_TEST_FLAGS) -parallel 4 -timeout 30m $(TESTFLAGS)

# The folders of the integration module that have tests. The slowest come first, so that no
# core is idle at the end. A new folder is part of `make test`, unless HEAVY names it.
FOUND := $(sort $(patsubst integration/%,./%,$(dir $(shell find integration -name '*_test.go' -not -path '*/testdata/*'))))
SLOW := ./mysql/ ./kubernetes/ ./examples/backfill/ ./leaseorders/ ./compat/ ./cluster/ ./examples/etcd/ ./postgres/ ./tools/ ./interleave/
TESTED := $(filter $(FOUND),$(SLOW)) $(filter-out $(SLOW),$(FOUND))
HEAVY := ./kubernetes/ ./cluster/ ./examples/etcd/ ./examples/clients/ ./tools/% ./internal/%

SERVERS := mysql postgres pgbouncer promtool
ifeq ($(UIDGEN_TEST_LONG),1)
PACKAGES ?= $(TESTED)
SERVERS += mysqldump kubernetes cluster languages
else
PACKAGES ?= $(filter-out $(HEAVY),$(TESTED))
endif

.PHONY: test unit integration test-heavy mariadb soak fuzz bench bench-stores lint portable

test: unit integration

# The race detector's slowness hides some of the ring's races, so both runs count. The detector
# reports accesses that lack an order even if they never collide, so the small size is enough for it.
unit:
	go test $(GO_TEST_FLAGS) ./...
	UIDGEN_TEST_LONG= go test $(GO_TEST_FLAGS) -race ./...
	go -C examples test $(GO_TEST_FLAGS) ./orders

integration:
	$(call with,$(SERVERS)) $(call test-each,$(PACKAGES))

test-heavy:
	UIDGEN_TEST_LONG=1 $(MAKE) test

# Repeats the tests that use MySQL, but for those in which the server hardly matters.
mariadb:
	UIDGEN_TEST_SERVER=mariadb UIDGEN_TEST_LONG=1 $(MAKE) integration PACKAGES='mysql addresses moving examples/orders examples/backfill' \
	  TESTFLAGS="-skip 'README|BulkImport|Snippet|ServeDrains|TwoServers|PGX|PostgreSQL|KilledRuns'"

fleet-file := $(call with,) go -C files test -run '^TestFleet$$'
fleet-mysql := $(call with,mysql) go -C mysql test -run '^TestFleet$$'
fleet-postgres := $(call with,postgres) go -C postgres test -run '^TestFleet$$'
fleet-kubernetes := $(call with,kubernetes) go -C kubernetes test -run '^TestFleet$$'
fleet-etcd := $(call with,kubernetes) go -C examples/etcd test -run '^TestFleet$$'

soak: export UIDGEN_TEST_LONG = 1
soak:
	$(or $(fleet-$(STORE)),$(error STORE is $(STORE); want mysql, postgres, kubernetes, etcd or file)) \
	  -timeout 0 $(if $(FAULTS),-soak.faults $(FAULTS),-soak $(SOAK))

fuzz:
	git grep --untracked -o '^func Fuzz[A-Za-z0-9_]*' -- '*_test.go' | while IFS=': ' read -r file _ target; do \
	  go -C "$$(dirname $$file)" test -vet=off -run '^$$' -fuzz "^$$target$$" -fuzztime $(FUZZ); \
	done

bench:
	mkdir -p .cache
	cd integration && for round in $$(seq $(ROUNDS)); do go test -bench . -benchtime 300ms ./bench; done | tee "$(RESULTS)"
	cd integration && go tool benchstat "$(RESULTS)"
	cd integration && go run ./bench/report ../docs/bench.svg <"$(RESULTS)"

bench-stores:
	$(call with,mysql postgres kubernetes) go test -run '^$$' -bench . -benchtime 1x -p 1 -timeout 30m ./mysql ./postgres ./kubernetes ./files ./examples/etcd

lint: $(LINT)
	test -z "$$(gofmt -l $$(git ls-files '*.go') | tee /dev/stderr)"
	for module in $(dir $(shell git ls-files '*go.mod' ':!*/testdata/*')); do (cd $$module && go mod tidy -diff && go vet ./... && "$(CURDIR)/$(LINT)" run); done
	for target in windows/amd64 darwin/arm64 linux/arm64; do GOOS=$${target%/*} GOARCH=$${target#*/} go vet ./...; done

portable:
	GOARCH=386 go test $(GO_TEST_FLAGS) ./...
	$(call with,qemu) GOARCH=arm64 go -C .. test $(GO_TEST_FLAGS) -exec qemu-aarch64 ./ringbuffer ./uid

$(LINT):
	GOBIN="$(CURDIR)/$(@D)" go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0
