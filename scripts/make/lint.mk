.PHONY: check-rust check-lua check-shell check-python
LINTS += check-rust check-lua check-shell check-python

check-rust:
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets -- --deny warnings

check-lua:
	@scripts/install.sh luacheck
	luacheck --quiet shared/lua $(wildcard tests/*/*.lua)

check-shell:
	@scripts/install.sh shellcheck
	shellcheck .ci/run $$(git ls-files --cached --others --exclude-standard '*.sh')

check-python: .tools/lint/ready
	.tools/lint/bin/ruff check --no-cache
	.tools/lint/bin/ruff format --no-cache --check
