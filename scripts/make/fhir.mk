.PHONY: check-fhir
CHECKS += check-fhir

# The test that needs two FHIR validators, which `make test` skips.
check-fhir: binaries .tools/fhir/ready
	@scripts/install.sh redis postgres
	cargo test --locked --workspace --test api -- --ignored transcripts::
