"""A conventional implementation of send: one Redis command per step, with no atomicity."""

import json
import os
from typing import Any

import jwt
import redis

client = redis.Redis.from_url(os.environ["REDIS_URL"], decode_responses=True)


def send(event: dict[str, Any], _context: object) -> dict[str, Any]:
    token = event["headers"]["authorization"].removeprefix("Bearer ")
    sender = jwt.decode(token, os.environ["JWT_SECRET"], algorithms=["HS256"])["sub"]
    request = json.loads(event["body"])
    sender_key = f"last:{request['conversation']}"
    rounds_key = f"rounds:{request['conversation']}"

    messages = [
        json.dumps({**message, "from": sender}) for message in request["messages"]
    ]
    client.rpush(f"inbox:{request['to']}", *messages)
    last_sender = client.get(sender_key) if client.exists(sender_key) else None
    client.set(sender_key, sender)
    rounds_left = None
    is_answer = sender.startswith("doctor") and last_sender not in (None, sender)
    if is_answer and client.exists(rounds_key) and int(client.get(rounds_key)) > 0:
        rounds_left = client.decr(rounds_key)
    return {"statusCode": 200, "body": json.dumps({"rounds_left": rounds_left})}
