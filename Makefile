# duckdb_arrow gives DuckDB's driver its Arrow interface; gms_pure_go spares go-mysql-server ICU's headers.
TAGS    := duckdb_arrow,gms_pure_go
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo unknown)
STAMP    = -X main.version=$(VERSION)
RELEASE  = kintsugi-$(VERSION)-$(shell go env GOOS)-$(shell go env GOARCH)

LINT_VERSION := v2.15.0
TOOLS        ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/kintsugi-tools
LINTER       := $(TOOLS)/golangci-lint-$(LINT_VERSION)/golangci-lint
COMPOSE      ?= $(TOOLS)/compose/bin/docker-compose

PACKAGES ?= ./...

export CGO_ENABLED := 1

.PHONY: build install dist demo test test-planner test-servers test-clients bench bench-memory chaos soak race lint lint-compose console-libraries clean

build:
	go build -tags $(TAGS) -ldflags '$(STAMP)' -o bin/kintsugi ./cmd/kintsugi

install:
	go install -tags $(TAGS) -ldflags '$(STAMP)' ./cmd/kintsugi

dist:
	rm -rf dist/$(RELEASE)
	go build -tags $(TAGS) -ldflags '-s -w $(STAMP)' -o dist/$(RELEASE)/kintsugi ./cmd/kintsugi
	cp -R $(wildcard README.md CONTRIBUTING.md CHANGELOG.md LICENSE) docs dist/$(RELEASE)/
	tar -C dist -czf dist/$(RELEASE).tar.gz $(RELEASE)

demo: build
	bin/kintsugi demo $(DEMOFLAGS)

# make lint runs go vet, whose work go test would repeat.
test:
	go test -tags $(TAGS) -vet=off -timeout 20m $(TESTFLAGS) $(PACKAGES)

# These need no server and no DuckDB. RECORD=1 writes the outputs of their text files anew.
test-planner:
	go test -tags $(TAGS) ./router/parse ./router/bind ./router/normalize ./router/plan ./router/views ./router/advice ./rewrite ./merge $(if $(RECORD),-rewrite) $(TESTFLAGS)

SERVERS ?= mysql-8.0 mysql-8.4 mariadb-10.11 postgres-14 postgres-15 postgres-16 postgres-17 postgres-18 pgbouncer

test-servers:
	KINTSUGI_LONG=1 KINTSUGI_TEST_SHARDS='$(SERVERS)' go test -tags $(TAGS) -timeout 0 -run 'TestAgainstMySQL|Composed|ZeroDates' ./algebra/functions/differential
	for server in $(SERVERS); do \
		case $$server in m*) layout=mmmm;; *) layout=pppp;; esac; \
		KINTSUGI_TEST_SHARDS=$$server go test -tags $(TAGS) -timeout 0 -run 'RandomAnswers|Regressions$$' ./e2e -layouts $$layout || exit; \
	done

bench:
	ENGINES='$(ENGINES)' BENCHFLAGS='$(BENCHFLAGS)' go test -tags $(TAGS) -timeout 0 -run NONE -bench Program -benchtime 1x ./cmd/kintsugi

# Connector/J is Debian's libmariadb-java, and needs a JDK.
MARIADB_JAR    ?= /usr/share/java/mariadb-java-client.jar
CLIENTS_PYTHON ?= $(TOOLS)/clients/bin/python

test-clients: $(MARIADB_JAR) $(CLIENTS_PYTHON)
	MARIADB_JAR=$(MARIADB_JAR) CLIENTS_PYTHON=$(CLIENTS_PYTHON) \
		go test -tags $(TAGS) -count 1 -v -run 'TestClient|TestEveryClient|TestDump' ./router/endpoint

$(MARIADB_JAR):
	$(error $@ is missing: install libmariadb-java and default-jdk-headless, or set MARIADB_JAR)

$(TOOLS)/clients/bin/python:
	micromamba create --yes --quiet --prefix $(TOOLS)/clients --channel conda-forge \
		'sqlalchemy>=2' pymysql mysql-connector-python mysql-connector-odbc pyodbc

bench-memory:
	go test -tags $(TAGS) -timeout 2h -run NONE -bench 'SlowClient|LargeLoad' -benchtime 1x ./cmd/kintsugi

chaos:
	go test -tags $(TAGS) -timeout 0 -v -run TestReplicas/chaos ./cmd/kintsugi -faults $(or $(FAULTS),1000) -seed $(or $(SEED),1)

soak:
	go test -tags $(TAGS) -timeout 0 -run NONE -bench Soak -benchtime 1x ./cmd/kintsugi -soak $(or $(SOAK),10m)

# These tests run the whole program, and so every concurrent package, for the price of one link.
RACY := Replicas|SilentShard|Retry|FullQueue|TimesOut|OneConnection|Drain|ConsoleKeeps

race:
	go test -tags $(TAGS) -vet=off -race -timeout 20m ./router/admit
	GORACE=halt_on_error=1 go test -tags $(TAGS) -vet=off -race -timeout 20m -run '$(RACY)' ./cmd/kintsugi -faults 10

lint: $(LINTER)
	go vet -tags $(TAGS) $(PACKAGES)
	$(LINTER) run $(PACKAGES)

$(LINTER):
	CGO_ENABLED=0 GOBIN=$(@D) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)

lint-compose: $(COMPOSE)
	$(COMPOSE) --profile cdc config --quiet

$(TOOLS)/compose/bin/docker-compose:
	micromamba create --yes --quiet --prefix $(TOOLS)/compose --channel conda-forge docker-compose

# Only this needs Node.js. Its output is committed.
console-libraries:
	cd console/libraries && npm ci && node build.js

clean:
	rm -rf bin dist
