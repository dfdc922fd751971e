#!/usr/bin/env bash
# Generates two Python clients from the harness's OpenAPI document, and tests them against it.
# It is run by tests/openapi/with-harness.sh. Arguments go to pytest.
set -euo pipefail
tests=$(dirname "$0")
PATH=$tests/../../../.tools/clients/bin:$PATH

"$CHAT_ROUNDS" openapi >openapi.json
openapi-python-client generate --path openapi.json --meta none --fail-on-warning
openapi-generator-cli generate --input-spec openapi.json --generator-name python \
    --additional-properties generateSourceCodeOnly=true >generator.log || { cat generator.log && exit 1; }
# The generator continues when two classes get one file, and the first of them is lost.
if grep COLLISION generator.log; then exit 1; fi

python -m pytest --quiet -p no:cacheprovider "$tests" "$@"
