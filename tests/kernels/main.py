"""Runs inside a guest of `cargo xtask test-kernels`, and nowhere else: it changes the system."""

from __future__ import annotations

import os
import platform
import signal
import sys
import time
import traceback
from pathlib import Path
from typing import Callable

import dds
import faults
import gate
import probe
import service
import wire
from stage import ROBOT_UID, TRIAL, shell

# Survives the service's reboot.
PROGRESS = Path("/var/tmp/tests-passed")


def prepare_system() -> None:
    Path("/etc/nsswitch.conf").write_text(
        # Each line names modules that a static program must not load, as Ubuntu's do.
        "passwd: systemd compat\ngroup: systemd compat\nhosts: files myhostname\n"
    )
    with open("/etc/passwd", "a") as users:
        users.write(f"robot:x:{ROBOT_UID}:{ROBOT_UID}::/home/robot:/bin/sh\n")
    shell(f"mkdir -p -m 700 /home/robot; chown {ROBOT_UID} /home/robot")


def run(tests: list[Callable[[], None]]) -> int:
    for test in tests:
        started = time.monotonic()
        test()
        print(f"ok  {test.__name__} ({time.monotonic() - started:.0f} s)", flush=True)
    return len(tests)


def main() -> None:
    os.environ["PATH"] = "/usr/sbin:/usr/bin:/sbin:/bin"
    version, kind = (TRIAL / "guest").read_text().strip().split("-")
    assert platform.release().startswith(version + "."), platform.release()
    system = f"Linux {platform.release()} on {platform.machine()}"
    if kind != "service":
        prepare_system()
        shell(f"tar -xf {TRIAL}/rosmon_*.tar.gz -C / --strip-components=1 --no-overwrite-dir")
        passed = run(wire.TESTS + faults.TESTS + gate.TESTS + dds.TESTS + probe.TESTS)
    elif not PROGRESS.exists():
        prepare_system()
        PROGRESS.write_text(str(run(service.BEFORE_REBOOT)))
        shell("systemctl reboot")
        signal.pause()
        return
    else:
        passed = int(PROGRESS.read_text()) + run(service.AFTER_REBOOT)
        system += ", " + " ".join(shell("systemctl --version").split()[:2])
    print(f"guest passed: {passed} tests, {system}", flush=True)


if __name__ == "__main__":
    try:
        main()
    except Exception:
        traceback.print_exc()
        if Path("/run/systemd/system").exists():
            print(shell("journalctl --no-pager --unit rosmon --lines 60"))
    sys.stdout.flush()
    # The console is slow, and the power goes off next.
    time.sleep(1)
    shell("/busybox poweroff -f")
