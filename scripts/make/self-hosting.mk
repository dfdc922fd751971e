.PHONY: check-alerts check-containers
LINTS += check-alerts
CHECKS += check-containers

PROMTOOL := $(or $(shell command -v promtool),.tools/prometheus/usr/bin/promtool)

check-alerts: $(PROMTOOL)
	$< check rules local/alerts.yaml
	$< test rules tests/self_hosting/alerts_test.yaml

# Debian 12's package is only unpacked, since installing it would start a Prometheus server. Elsewhere, install promtool.
.tools/prometheus/usr/bin/promtool:
	mkdir -p .tools/prometheus
	cd .tools/prometheus && apt-get -qq download prometheus && dpkg-deb --extract prometheus_*.deb . && rm prometheus_*.deb
	touch -c $@

check-containers: binaries
	@if [ "$$(uname)" = Linux ] && docker version >/dev/null 2>&1; then \
		scripts/install.sh git redis postgres curl openssl && tests/self_hosting/check_containers.sh; \
	else \
		echo "NOT RUN: the test of the image and the Compose file, which needs Linux and a Docker engine."; \
	fi
