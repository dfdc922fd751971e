# The targets for users. scripts/make/ has those of each tool and test suite; CONTRIBUTING.md lists them all.
.PHONY: run test test-docker lint check binaries

SERVE = cargo run --locked --bin chat-rounds -- serve $(ARGS)

# More threads than cores, because most tests spend their time waiting for servers and timeouts.
export RUST_TEST_THREADS ?= $(shell echo $$((2 * $$(getconf _NPROCESSORS_ONLN) + 1)))

# The harness exits with 69 when neither Docker nor the PATH has a Redis, and with 72 when ARCHIVE_URL=local finds no
# PostgreSQL. Only then is one installed.
run:
	@for attempt in 1 2 3; do \
		$(SERVE); status=$$?; \
		case $$status in 69) scripts/install.sh redis ;; 72) scripts/install.sh postgres ;; *) break ;; esac || break; \
	done; exit $$status

# The scripts run as they are written; check-deployed-redis runs their optimised form.
test: binaries
	@scripts/install.sh redis postgres pgbouncer curl jq openssl luacheck
	CHAT_ROUNDS_UNOPTIMIZED_LUA=1 cargo test --locked --workspace --no-fail-fast $(ARGS)
	@$(if $(ARGS),,$(MAKE) --no-print-directory test-docker)

test-docker: binaries
	@if [ "$$(uname)" = Linux ] && docker version >/dev/null 2>&1; then \
		cargo test --locked --workspace --test cli -- --ignored docker::; \
	else \
		echo "NOT RUN: the tests of Redis in Docker, which need Linux and a Docker engine."; \
	fi

# The tests run these.
binaries:
	cargo build --locked --workspace --bins

# Each file adds its targets to LINTS or CHECKS.
include $(wildcard scripts/make/*.mk)

lint: $(LINTS)

check: $(CHECKS)

# Tests and checks never see a real AWS account, nor request one from the instance metadata service.
OFFLINE := test test-% lint check check-% bench soak
$(OFFLINE): export AWS_ACCESS_KEY_ID := dummy
$(OFFLINE): export AWS_SECRET_ACCESS_KEY := dummy
$(OFFLINE): export AWS_REGION := us-east-1
$(OFFLINE): export AWS_DEFAULT_REGION := us-east-1
$(OFFLINE): export AWS_EC2_METADATA_DISABLED := true
$(OFFLINE): export SAM_CLI_TELEMETRY := 0
