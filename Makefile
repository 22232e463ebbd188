# Keep to what GNU Make 3.81 understands: macOS ships it.

CDK_VERSION := 2.1149.0
EXAMPLE     := examples/fargate/cutover.yaml
FUNCTIONS   := $(patsubst functions/%/main.go,%,$(wildcard functions/*/main.go))
BOOTSTRAPS  := $(FUNCTIONS:%=dist/%/bootstrap)
CONFIG      := $(or $(CUTOVER_CONFIG),$(wildcard cutover.yaml))
VERSION     := $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)
PLATFORMS   := linux/amd64 linux/arm64 darwin/amd64 darwin/arm64

# These choose the functions' platform. Everything else is built for this machine.
GOOS   ?= linux
GOARCH ?= arm64
unexport GOOS GOARCH

# Without the commit stamped in, unchanged code gives the same asset and is not deployed again.
FUNCTION_FLAGS := -trimpath -buildvcs=false -tags lambda.norpc -ldflags '-s -w'

WITH_TOOLS := PATH="$(CURDIR)/.tools/bin:$$PATH"

# Nothing can listen on port 0, so a stray call fails instead of reaching an account.
NO_AWS := env -u AWS_PROFILE -u AWS_SESSION_TOKEN -u CDK_DEFAULT_ACCOUNT -u CDK_DEFAULT_REGION \
	AWS_ACCESS_KEY_ID=dummy AWS_SECRET_ACCESS_KEY=dummy AWS_ENDPOINT_URL=http://127.0.0.1:0 \
	AWS_EC2_METADATA_DISABLED=true CDK_DISABLE_CLI_TELEMETRY=true CHECKPOINT_DISABLE=1

CDK := CDK_DISABLE_CLI_TELEMETRY=true CDK_DISABLE_VERSION_CHECK=1 npm_config_update_notifier=false \
	npx --yes aws-cdk@$(CDK_VERSION) --no-notices

# The binaries are phony because go build knows better than make what has changed.
.PHONY: help demo test soak study bench lint conformance build synth cdk-bootstrap deploy destroy dist install acceptance has-config $(BOOTSTRAPS)

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  make %-14s %s\n", $$1, $$2 }' Makefile

# It builds as install does, so that the two share their compiled packages.
demo: ## Watch cutover deploy in the simulator (needs only Go)
	CGO_ENABLED=0 go build -trimpath -buildvcs=false -o dist/cutover ./cmd/cutover
	dist/cutover demo

# The property tests get a fixed seed, so that the same code gives the same result. The soak draws new ones.
test: ## Run the tests, fetching Node for the CDK if it is missing; RACE=1 adds the race detector
	@scripts/tools.sh node
	$(WITH_TOOLS) RAPID_SEED=1 go test -timeout 30m $(if $(filter 1,$(RACE)),-race) ./...

soak: ## Run 100,000 histories of faults, and see that removing a safeguard fails one
	go test -count=1 -v -timeout 3h -tags soak ./internal/test/chaos -histories 100000
	go test -count=1 -v -timeout 60m ./internal/controller/hook -run TestOdds -runs 1000
	go test -count=1 -timeout 60m ./internal/domain/release ./internal/domain/tagpolicy ./internal/domain/freeze -rapid.checks 1000

study: ## Judge synthetic releases beside threshold rules, and fail if a target is missed; SEED=N picks the traffic
	@go run ./internal/tools/study -seed '$(or $(SEED),1)'

bench: build ## Measure the real binaries beside their peers, and print the figures (needs Linux and an idle machine)
	@scripts/tools.sh aws
	CGO_ENABLED=0 go build $(FUNCTION_FLAGS) -o dist/bench/ ./functions/... ./cmd/cutover ./internal/test/bench/testdata/empty
	@cd internal/test/bench && $(WITH_TOOLS) $(NO_AWS) go test -count=1 -timeout 30m -tags bench -run '^TestFigures$$'

# The linter's cache holds paths, so two checkouts can't share one.
lint: ## Run gofmt, go vet and golangci-lint
	@files=$$(find . -name '.?*' -prune -o -name '*.go' -exec gofmt -l {} +) && \
		if [ -n "$$files" ]; then echo "Run gofmt -w on:" $$files >&2; exit 1; fi
	go vet -tags conformance,soak,bench ./...
	@scripts/tools.sh golangci-lint
	$(WITH_TOOLS) GOLANGCI_LINT_CACHE="$(CURDIR)/.tools/lint-cache" golangci-lint run ./...

# The tests all run at once, because the AWS provider idles for a minute at each new load balancer.
# Each test that runs Terraform takes most of a gigabyte of memory.
conformance: ## Test with real outside tools, installing missing ones into .tools/
	@scripts/tools.sh aws terraform tofu terraform-provider-aws tflint moto_server cfn-lint actionlint java npm dynamodb-local iam-simulate
	@go mod graph >/dev/null # fetches what the test of importing the construct reads from the module cache
	@$(WITH_TOOLS) $(NO_AWS) go test -count=1 -parallel 16 -timeout 30m -tags conformance ./internal/test/conformance/... ./internal/aws/store

# Lambda would accept a zip for another platform, and then fail at every event.
build: $(BOOTSTRAPS) ## Build dist/<function>/bootstrap and functions/<function>.zip; with GOOS or GOARCH, only the first
	$(if $(filter linux/arm64,$(GOOS)/$(GOARCH)),CGO_ENABLED=0 go run -trimpath ./internal/tools/dist -zip -functions '$(FUNCTIONS)')

$(BOOTSTRAPS): dist/%/bootstrap:
	CGO_ENABLED=0 GOOS=$(GOOS) GOARCH=$(GOARCH) go build $(FUNCTION_FLAGS) -o $@ ./functions/$*

synth: build ## Write the stack to cdk.out/, with no account; uses the example if there is no cutover.yaml
	@rm -rf cdk.out
	@$(NO_AWS) CUTOVER_CONFIG="$(or $(CONFIG),$(EXAMPLE))" CDK_OUTDIR=cdk.out go run ./infra/app
	@echo "Synthesized $(or $(CONFIG),$(EXAMPLE)) into" cdk.out/*.template.json

cdk-bootstrap: has-config build ## Prepare your account and region for the CDK, once
	$(CDK) bootstrap $(CDK_FLAGS)

# The import takes up the table that an earlier installation left.
deploy: has-config build ## Deploy the stack of cutover.yaml to your account; CDK_FLAGS go to cdk deploy
	$(CDK) deploy --import-existing-resources $(CDK_FLAGS)

destroy: has-config build ## Remove the stack of cutover.yaml from your account; its table stays
	$(CDK) destroy $(CDK_FLAGS)

dist: ## Write release archives and SHA256SUMS to dist/release/; PLATFORMS=linux/amd64 narrows it
	@$(MAKE) --no-print-directory build GOOS=linux GOARCH=arm64
	@rm -rf dist/release
	go run ./internal/tools/dist -out dist/release -version '$(VERSION)' -cdk $(CDK_VERSION) -functions '$(FUNCTIONS)' $(PLATFORMS)

install: ## Install the cutover command into PREFIX/bin, or where go install puts programs
	$(if $(PREFIX),GOBIN="$(PREFIX)/bin" )CGO_ENABLED=0 go install -trimpath -buildvcs=false \
		-ldflags '-s -w -X github.com/cutover/cutover/internal/cli.version=$(VERSION)' ./cmd/cutover

acceptance: ## Try cutover in your account, and clean up; asks before it spends. Takes ACCEPTANCE_FLAGS
	@go build -o dist/acceptance ./internal/test/acceptance/run
	@dist/acceptance $(ACCEPTANCE_FLAGS)

has-config:
	@test -f "$(CONFIG)" || { echo "There is no $(or $(CONFIG),cutover.yaml). Start from $(EXAMPLE), as docs/guides/install.md describes." >&2; exit 2; }
