.PHONY: check-webhooks
CHECKS += check-webhooks

# The test that needs the specification's own verifier, which `make test` skips.
check-webhooks: binaries .tools/webhooks/ready
	@scripts/install.sh redis
	cargo test --locked --workspace --test api -- --ignored outbox::
