.PHONY: soak

SOAK_SEEDS ?= 2 3 4
SOAK_SECONDS ?= 120

# The fault suite once for each seed, with its overlapping faults running for SOAK_SECONDS.
soak: binaries
	@scripts/install.sh redis postgres
	@set -e; for seed in $(SOAK_SEEDS); do \
		echo "FAULTS_SEED=$$seed"; \
		FAULTS_SEED=$$seed SOAK_SECONDS=$(SOAK_SECONDS) \
			cargo test --locked --workspace --test faults -- --show-output $(ARGS); \
	done
