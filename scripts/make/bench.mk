.PHONY: bench bench-tools bench-harness bench-functions

BENCH_TARGET := $(abspath $(or $(CARGO_TARGET_DIR),target))
BENCH := $(BENCH_TARGET)/debug/examples/bench

# TEST_BIN_DIR names binaries that are already built. Sections that need no function build none.
ifndef TEST_BIN_DIR
bench: bench-harness $(if $(filter-out sends unlogged instructions memory waiting delivery sockets pushed frames,$(or $(ARGS),all)),bench-functions)
endif
bench: bench-tools
	@TEST_BIN_DIR=$(abspath $(or $(TEST_BIN_DIR),$(BENCH_TARGET)/release)) $(BENCH) $(ARGS)

bench-tools: .tools/bench/ready
	@scripts/install.sh redis postgres nchan wrk openssl valgrind
	cargo build --locked --workspace --example bench

bench-harness:
	cargo build --locked --release -p chat-rounds

# Built separately, or Cargo would give the API's functions the features of the harness and the sweep.
bench-functions:
	cargo build --locked --release -p chat-rounds-init -p chat-rounds-send -p chat-rounds-poll -p chat-rounds-socket -p chat-rounds-bench
	cargo build --locked --release -p chat-rounds-records -p chat-rounds-sweep -p chat-rounds-webhooks
