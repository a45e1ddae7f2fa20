"""Reads {"formulas": [...], "signals": {...}}, and prints each robustness at each tick."""

from __future__ import annotations

import json
import sys

import rtamt


def robustness(formula: str, signals: dict[str, list[float]]) -> list[str]:
    specification = rtamt.StlDiscreteTimeOfflineSpecification()
    for name in signals.keys() - {"time"}:
        specification.declare_var(name, "float")
    specification.spec = formula
    specification.parse()
    # As text, since JSON has no infinity.
    return [repr(float(value)) for _, value in specification.evaluate(signals)]


if __name__ == "__main__":
    request = json.load(sys.stdin)
    json.dump([robustness(it, request["signals"]) for it in request["formulas"]], sys.stdout)
