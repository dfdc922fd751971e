"""Verifies one webhook with the function that docs/webhooks.md shows, and prints its payload.

Arguments: the secret, the body, and the headers as a JSON object.
"""

import json
import re
import sys
from pathlib import Path

page = (Path(__file__).parents[3] / "docs/webhooks.md").read_text()
namespace = {}
exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], namespace)  # noqa: S102

secret, body, headers = sys.argv[1:]
print(
    json.dumps(namespace["verify_webhook"](secret, body.encode(), json.loads(headers)))
)
