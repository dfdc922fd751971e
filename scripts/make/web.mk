.PHONY: check-javascript check-client check-page screenshot
LINTS += check-javascript
CHECKS += check-client check-page

# NODE_PATH lets a Node from outside Debian resolve the modules of Debian's ESLint.
# ESLint's default format needs packages that Debian only recommends.
check-javascript:
	@scripts/install.sh node tsc eslint
	tsc --project tests/web
	NODE_PATH=/usr/share/nodejs eslint --format unix --no-eslintrc --config tests/web/eslintrc.json \
		$$(git ls-files --cached --others --exclude-standard '*.js' '*.mjs')

# Node's default concurrency is one less than the core count, but these tests mostly wait for timers.
check-client: binaries
	@scripts/install.sh node npm tsc redis
	node --experimental-websocket --test --test-concurrency=4 tests/web/*.test.mjs

check-page: binaries .tools/web/ready .tools/geckodriver/bin/geckodriver
	@scripts/install.sh chromium firefox redis postgres node openssl
	.tools/web/bin/pytest --quiet --numprocesses=logical -p no:cacheprovider tests/web

# Regenerates docs/screenshot.png. It looks best with the Inter font installed (Debian: fonts-inter).
screenshot: binaries .tools/web/ready
	@scripts/install.sh chromium redis
	.tools/web/bin/python tests/web/screenshot.py

# Debian 12 has no geckodriver package.
.tools/geckodriver/bin/geckodriver: PACKAGE = geckodriver=0.37
.tools/geckodriver/bin/geckodriver:
	$(from-conda-forge)
