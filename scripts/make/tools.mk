# .tools/NAME/bin holds the Python tools pinned in scripts/requirements/NAME.txt.
.tools/%/ready: scripts/requirements/%.txt
	@scripts/install.sh python
	python3 -m venv $(@D)
	$(@D)/bin/pip install --quiet --requirement $<
	touch $@

# The recipe for a .tools/NAME/bin/PROGRAM that conda-forge has as PACKAGE.
define from-conda-forge
	@command -v micromamba >/dev/null || { echo "Install micromamba, which fetches $(PACKAGE)." >&2; exit 1; }
	micromamba create --quiet --yes --override-channels --channel conda-forge --prefix "$(abspath $(@D)/..)" $(PACKAGE)
endef
