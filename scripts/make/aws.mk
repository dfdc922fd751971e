.PHONY: watch deploy sam-build sam-build-debug check-emulator check-template check-workflow check-aws check-deployed-redis test-valkey
LINTS += check-template check-workflow
CHECKS += check-deployed-redis check-aws check-emulator

# SAM finds cargo-lambda on the PATH, and cargo-lambda finds Zig through the python3 there.
AWS_TOOLS = PATH="$(CURDIR)/.tools/aws/bin:$$PATH" SAM_CLI_TELEMETRY=0
API_SUITE = cargo test --locked --workspace --test api

# By default cargo-lambda listens on every interface, allows every origin, and queues polls behind a waiting one.
WATCH = $(AWS_TOOLS) cargo run --locked --bin chat-rounds -- exec -- \
	cargo lambda watch --invoke-address 127.0.0.1 --disable-cors --concurrency 8 $(ARGS)

watch: .tools/aws/ready binaries
	@$(WATCH) || { test $$? -eq 69 && scripts/install.sh redis && $(WATCH); }

deploy: .tools/aws/ready
	@$(AWS_TOOLS) python scripts/deploy.py $(ARGS)

sam-build: .tools/aws/ready
	$(AWS_TOOLS) sam build $(ARGS)

check-template: .tools/aws/ready
	$(AWS_TOOLS) cfn-lint template.yaml
	$(AWS_TOOLS) sam validate --lint

check-workflow: .tools/actionlint/bin/actionlint
	$<

# The checks need the packaging, not the optimiser, whose link-time pass takes minutes for each function.
sam-build-debug: .tools/aws/ready
	$(AWS_TOOLS) SAM_BUILD_MODE=debug CARGO_PROFILE_DEV_STRIP=true CARGO_INCREMENTAL=0 sam build

check-emulator: sam-build-debug binaries .tools/emulator/ready
	@scripts/install.sh redis postgres ip
	$(AWS_TOOLS) PYTHONPATH=tests/aws tests/aws/emulator/isolate.sh pytest -p no:cacheprovider tests/aws/emulator

check-aws: sam-build-debug binaries
	@scripts/install.sh redis openssl
	$(AWS_TOOLS) pytest -p no:cacheprovider -ra --ignore tests/aws/emulator tests/aws

# The API tests again, with optimised scripts on a Redis like the stack's: a cluster with TLS and the template's ACL.
check-deployed-redis: binaries
	@scripts/install.sh redis postgres pgbouncer curl jq openssl
	TEST_REDIS=deployed $(API_SUITE)

test-valkey: .tools/valkey/bin/valkey-server binaries
	@scripts/install.sh postgres pgbouncer curl jq openssl
	for kind in plain deployed; do TEST_REDIS=$$kind TEST_REDIS_SERVER="$(CURDIR)/$<" $(API_SUITE) || exit; done

# Debian 12 has neither of these.
.tools/actionlint/bin/actionlint: PACKAGE = actionlint=1.7.12
.tools/valkey/bin/valkey-server: PACKAGE = valkey-server=9
.tools/actionlint/bin/actionlint .tools/valkey/bin/valkey-server:
	$(from-conda-forge)
