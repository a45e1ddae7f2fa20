"""Reads {"patterns": [...], "rows": [...]}, and prints each pattern's truth at each row."""

from __future__ import annotations

import json
import sys

import reelay


def truths(pattern: str, rows: list[dict[str, bool]]) -> list[bool]:
    monitor = reelay.discrete_timed_monitor(pattern=pattern, condense=False)
    return [monitor.update(row)["value"] for row in rows]


if __name__ == "__main__":
    request = json.load(sys.stdin)
    json.dump([truths(pattern, request["rows"]) for pattern in request["patterns"]], sys.stdout)
