"""`PATTERN FILE` prints at how many rows the pattern is false, and the seconds that Reelay took."""

import json
import sys
import time
from pathlib import Path

import reelay


def main(pattern: str, path: str) -> None:
    rows = json.loads("[" + ",".join(Path(path).read_text().splitlines()) + "]")
    # By default it answers only where the truth changes, which is its faster way.
    update = reelay.discrete_timed_monitor(pattern=pattern).update
    started = time.perf_counter()
    changes = [change for row in rows if (change := update(row))]
    seconds = time.perf_counter() - started
    ends = [change["time"] for change in changes[1:]] + [len(rows)]
    spells = zip(changes, ends)
    print(sum(end - change["time"] for change, end in spells if not change["value"]), seconds)


if __name__ == "__main__":
    main(*sys.argv[1:])
