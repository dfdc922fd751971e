.PHONY: openapi check-openapi
CHECKS += check-openapi

# `make test` fails when the document has drifted from the code.
openapi: binaries
	target/debug/chat-rounds openapi >docs/openapi.json

check-openapi: binaries .tools/openapi/ready
	@scripts/install.sh redis curl
	tests/openapi/with-harness.sh $(CURDIR)/tests/openapi/check.sh
