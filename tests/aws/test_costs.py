"""The manual's cost of waiting follows from the reference client's timings."""

import re

import pytest
from support import ROOT

USERS, TOKEN_MINUTES = 100_000, 60
MANUAL = (ROOT / "docs/deploy.md").read_text()


def parse_cost_row(row):
    cells = re.search(rf"^\| {row}[^|]*(.*)", MANUAL, re.MULTILINE)[1]
    return [float(item) for item in re.findall(r"[\d.]+", cells)]


def get_mean_minutes(constant):
    client = "".join(
        item.read_text() for item in (ROOT / "local/web/client").glob("*.js")
    )
    times = re.search(rf"{constant} = {{ min: (\w+), max: (\w+) }}", client)
    return (int(times[1]) + int(times[2])) / 2 / 60_000


def get_hourly_socket_and_frame_counts():
    stated = re.search(r"([\d.]+) sockets and ([\d.]+) frames in an hour", MANUAL)
    return float(stated[1]), float(stated[2])


def test_the_measured_timings_are_still_those_of_the_client():
    socket_minutes = TOKEN_MINUTES - get_mean_minutes("RENEWAL_MARGIN_MS")
    sockets = 60 / socket_minutes
    frames = sockets * (1 + socket_minutes // get_mean_minutes("HEARTBEAT_INTERVAL_MS"))
    assert get_hourly_socket_and_frame_counts() == pytest.approx(
        (sockets, frames), rel=0.02
    )


def test_100000_users_wait_an_hour_for_under_eight_dollars():
    sockets, frames = (USERS * item for item in get_hourly_socket_and_frame_counts())
    counts = {
        "Minutes connected": USERS * 60,
        "Frames": 2 * frames + 2 * sockets,
        "Tickets": sockets,
        "Invocations": frames + 3 * sockets,
        "Pushes": frames,
    }
    [total] = parse_cost_row("The NAT gateway's hour")
    for row, count in counts.items():
        millions, price, cost = parse_cost_row(row)
        assert millions == pytest.approx(count / 1e6, abs=0.0051), row
        assert cost == pytest.approx(millions * price, abs=0.006), row
        total += cost
    assert f"on sockets cost ${total:.2f}." in MANUAL
    assert total < 8
