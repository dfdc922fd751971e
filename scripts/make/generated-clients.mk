.PHONY: check-generated-clients
CHECKS += check-generated-clients

check-generated-clients: binaries .tools/clients/ready
	@scripts/install.sh redis java
	tests/openapi/with-harness.sh $(CURDIR)/tests/openapi/clients/check.sh
