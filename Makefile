# `make test` needs Rust, curl, openssl, perl and a conda client. scripts/tools.sh provisions the rest outside the repository.

TOOLS := scripts/tools.sh
SHELL_SCRIPTS = .ci/run $(shell find . -name '*.sh' -not -path './target/*' -not -path '*/node_modules/*')

.PHONY: test
test: tools dashboards/dist
	cargo test --locked

# Everything that needs no cluster: each test target but `cluster`.
.PHONY: test-unit
test-unit: test-deploy
	@$(TOOLS) helm3 helm4 kustomize >/dev/null
	cargo test --locked --lib --bins --test standalone $(patsubst tests/%.rs,--test %,$(wildcard tests/*.rs))

# The main scenario and the demo on the oldest Kubernetes that is tested.
.PHONY: test-oldest
test-oldest: export TEST_KUBERNETES_VERSION = oldest
test-oldest:
	@$(TOOLS) etcd kube-apiserver kubectl helm4 >/dev/null
	"$$($(TOOLS) kube-apiserver)" --version
	cargo test --locked --test cluster -- deploy::variants::with_every_switch_on demo::

# The seeded tests on fresh seeds, for as long as `make soak MINUTES=60` says.
MINUTES ?= 10
.PHONY: soak
soak: tools
	@scripts/soak.sh $(MINUTES)

# Ahead of the tests, so that no test spends its deadline on a download.
.PHONY: tools
tools:
	@$(TOOLS) etcd kube-apiserver kubectl >/dev/null
	@$(TOOLS) kube-controller-manager helm3 helm4 kustomize prometheus promtool alertmanager libfaketime postgres >/dev/null || \
		echo "The tests that need the missing tool will fail; the others run." >&2

# `make demo KEEP=1` leaves it running, and prints the kubeconfig.
.PHONY: demo
demo:
	@cargo build --locked
	@scripts/demo.sh "$${CARGO_TARGET_DIR:-target}/debug/driftwarden"

.PHONY: test-install
test-install: tools
	scripts/test-install.sh

.PHONY: lint
lint: lint-text
	cargo clippy --locked --all-targets -- -D warnings

# The lints that compile nothing.
.PHONY: lint-text
lint-text:
	cargo fmt --check
	"$$($(TOOLS) shellcheck)" --external-sources $(SHELL_SCRIPTS)

# The checks of dashboards, alerts and workflows that need no Rust.
test: test-deploy
.PHONY: test-deploy
test-deploy: dashboards/node_modules
	$(NPM) run --silent check
	"$$($(TOOLS) promtool)" check config deploy/monitoring/prometheus.yaml
	"$$($(TOOLS) promtool)" test rules tests/alerts/*.yaml
	"$$($(TOOLS) actionlint)" -shellcheck "$$($(TOOLS) shellcheck)" .github/workflows/*.yaml

.PHONY: dashboards
dashboards: dashboards/node_modules
	$(NPM) run --silent build

# The cluster tests evaluate the panels with it.
dashboards/dist: dashboards/node_modules $(shell find dashboards/src -name '*.ts')
	$(NPM) run --silent compile
	touch $@

# A provisioned npm lies beside node, and finds it through PATH.
NPM = node="$$($(TOOLS) node)" && PATH="$${node%/*}:$$PATH" npm --prefix dashboards

dashboards/node_modules: dashboards/package-lock.json
	$(NPM) ci --ignore-scripts --no-audit --no-fund
	touch $@

# docs/performance.md has the method and the BENCH_* variables.
BENCH_PROFILE ?= release
.PHONY: bench
bench:
	@cargo bench --locked --profile $(BENCH_PROFILE) --bench performance
