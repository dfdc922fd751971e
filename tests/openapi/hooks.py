"""Filters out the deliberate responses that the OpenAPI document describes only in prose."""

import json
import re

import schemathesis

# Each is part of the `detail` of a 400. Any other rejection of a valid request fails the run.
CONSTRAINTS_OUTSIDE_SCHEMA = [
    "that this API returned",
    "that a search returned",
    "`query` is blank",
    "at most 16 terms",
    "`names`: expected 1 to 256 bytes",
    "expected an IANA time zone",
    "expected an RFC 3339 time",
    "must differ",
    "other than the sender",
    "`rounds` or `unlimited`, not both",
    "the same `id` as an earlier message",
    "must state `free`",
    "a `body` or a `data` that is not blank",
    "needs `rounds` or `extend_seconds`",
    "past the conversation's last `seq`",
    "exactly one of `responder` and `queue`",
    "other than the asker",
    "or for a direct message, `to`",
    "is direct, so it takes none of",
    "`replaces` or `replaces_id`, not both",
    "exactly one of `message_id` and `seq`",
    "`void_round` needs a message that spent a round",
    "An admin's note needs an `author`",
    "An admin's claim needs `responder`",
    "cannot be combined with `user`",
    "which makes it `free`",
    "must be `free` to have `invites_reply`",
    "must identify exactly one responder's message",
    "must identify a message",
    "list one file twice",
    "`waiting_on` or `queue`, not both",
    "list open consultations",
    "the time must be after 1970",
    "`index`: at most 99",
]

IDS = "id|asker|responder|queue|conversation|from|to|type|author|user"
# Input that is accepted although the schema does not allow it, as it appears in a request's body.
LENIENT_INPUT_PATTERNS = [
    # PHP writes an empty map as [].
    r'(^|"(data|metadata|names)": )\[\]',
    # An integer is accepted as its decimal string.
    rf'"({IDS})": -?\d',
    r'"names": \{.*": -?\d',
    r'"files": \[[^]]*(?<=[\[ ])-?\d',
]


@schemathesis.hook
def filter_failure(context, failure, case, response):
    if "positive_data_acceptance" in failure.checks:
        return not any(rule in response.text for rule in CONSTRAINTS_OUTSIDE_SCHEMA)
    if "negative_data_rejection" in failure.checks:
        # An empty query value means absent, and an empty body means {}.
        no_body = "Missing request body" in failure.message
        no_value = re.search("=(&|$)", response.request.url)
        lenient = re.search(
            "|".join(LENIENT_INPUT_PATTERNS), json.dumps(case.body, default=str)
        )
        return not (no_body or no_value or lenient)
    return True
