.PHONY: check-install
CHECKS += check-install

check-install: binaries
	@scripts/install.sh git redis curl
	tests/packaging/check.sh
