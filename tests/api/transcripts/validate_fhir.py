"""Validates each bundle in a JSON array with two independent FHIR libraries.

Argument: the path of the file. fhir.resources has no plain R4, and R4B is the same for these resources.
"""

import json
import sys
from pathlib import Path

import fhirkit
from fhir.resources.R4B.bundle import Bundle

bundles = json.loads(Path(sys.argv[1]).read_text(encoding="utf-8"))
for bundle in bundles:
    Bundle.model_validate(bundle)
    issues = [str(issue) for issue in fhirkit.validate(bundle)]
    if issues:
        sys.exit("\n".join(issues))
print(f"{len(bundles)} valid bundles")
