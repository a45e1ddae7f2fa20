"""Prints what junitparser reads in a JUnit file, as JSON."""

import json
import sys

from junitparser import JUnitXml


def main() -> None:
    (suite,) = JUnitXml.fromfile(sys.argv[1])
    stated = [suite.tests, suite.failures, suite.errors, suite.skipped]
    suite.update_statistics()
    cases = {
        case.name: {
            "result": [type(it).__name__ for it in case.result],
            "message": [it.message for it in case.result],
            "text": "".join(it.text for it in case.result) or case.system_out,
        }
        for case in suite
    }
    counted = [suite.tests, suite.failures, suite.errors, suite.skipped]
    print(json.dumps({"stated": stated, "counted": counted, "cases": cases}))


if __name__ == "__main__":
    main()
