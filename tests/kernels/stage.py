"""The cast of the guests' tests: ROS nodes that take orders, and rosmon."""

from __future__ import annotations

import json
import os
import signal
import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Callable, TypeVar

T = TypeVar("T")

TRIAL = Path("/trial")
NODES = TRIAL / "nodes"
PYTHON = "/usr/bin/python3"
ROBOT_UID = 1000
# Emulation is slow, and only a failure ever waits this long.
WAIT_TIMEOUT = 180

# Only a module of the system's resolver knows this name, as with mDNS.
HOST = "base.localhost"
ROS = {"ROS_MASTER_URI": "http://127.0.0.1:11311", "ROS_HOSTNAME": HOST}


def shell(script: str) -> str:
    done = subprocess.run(script, shell=True, text=True, capture_output=True)
    assert done.returncode == 0, f"`{script}` failed:\n{done.stdout}{done.stderr}"
    return done.stdout.strip()


def until(found: Callable[[], T | None], what: Callable[[], str], pause: float = 0.05) -> T:
    deadline = time.monotonic() + WAIT_TIMEOUT
    while not (result := found()):
        assert time.monotonic() < deadline, f"waited in vain for {what()}"
        time.sleep(pause)
    return result


def expect(found: object, wanted: object, context: object = "") -> None:
    assert found == wanted, f"found {found!r}, wanted {wanted!r}\n{context}"


class Program:
    """Its two outputs are heard together, a line at a time."""

    def __init__(self, *command: str, environment: dict[str, str] | None = None) -> None:
        self.command = command
        self.lines: list[str] = []
        self.process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            env={"PATH": os.environ["PATH"], **(environment or {})},
        )
        self.ear = threading.Thread(target=self.listen, daemon=True)
        self.ear.start()

    def listen(self) -> None:
        for line in self.process.stdout or []:
            self.lines.append(line.rstrip("\n"))

    def __str__(self) -> str:
        return "\n".join([" ".join(self.command), *(line[:600] for line in self.lines[-40:])])

    def starting(self, prefix: str) -> list[str]:
        return [line[len(prefix) :] for line in self.lines if line.startswith(prefix)]

    def until(self, found: Callable[[], T | None], what: str) -> T:
        def found_or_ended() -> T | None:
            had_ended = not self.ear.is_alive()
            result = found()
            assert result or not had_ended, f"it ended before {what}: {self}"
            return result

        return until(found_or_ended, lambda: f"{what} from {self}")

    def end(self) -> int:
        status = self.process.wait(WAIT_TIMEOUT)
        self.ear.join()
        return status


class Node(Program):
    """Runs as the user `robot`, in the network namespace `place` if one is named."""

    def __init__(self, *command: str, place: str = "", **settings: str) -> None:
        enter = ["ip", "netns", "exec", place] if place else []
        become = ["setpriv", f"--reuid={ROBOT_UID}", f"--regid={ROBOT_UID}", "--clear-groups"]
        environment = {"HOME": "/home/robot", "PYTHONUNBUFFERED": "1", **ROS, **settings}
        super().__init__(*enter, *become, *command, environment=environment)


def await_master() -> None:
    until(lambda: shell("ss -Hltn sport = :11311"), lambda: "the master", pause=0.5)


class Puppet(Node):
    """tests/nodes/puppet.py, which lists its orders."""

    def __init__(self, name: str, place: str = "", **settings: str) -> None:
        super().__init__(PYTHON, f"{NODES}/puppet.py", f"__name:={name}", place=place, **settings)

    def api_uri(self) -> str:
        return self.until(lambda: self.starting("up "), "its start")[0]

    def order(self, order: str) -> None:
        before = self.lines.count("done")
        print(order, file=self.process.stdin, flush=True)
        self.until(lambda: self.lines.count("done") > before, f"`{order}`")

    def link(self, kind: str, topic: str, listener: Puppet) -> None:
        self.order(f"advertise {kind} {topic} plain")
        listener.order(f"subscribe {kind} {topic}")
        self.order(f"await-subscribers {topic} 1")

    def say(self, topic: str, words: str, listener: Puppet) -> None:
        for word in words.split():
            self.order(f"say {topic} {word}")
        listener.hears_all(topic, self)

    def hears_all(self, topic: str, talker: Puppet) -> None:
        sent = talker.starting(f"sent {topic} ")
        self.until(lambda: len(self.starting(f"got {topic} ")) >= len(sent), f"all of {topic}")
        expect(self.starting(f"got {topic} "), sent)

    def exit(self) -> None:
        print("exit", file=self.process.stdin, flush=True)
        expect(self.end(), 0, self)


def forge_registration(victim: Puppet) -> dict[str, Any]:
    """Has a short-lived stranger register the victim's URI. Returns who that was."""
    script = f"{NODES}/bare_registration.py"
    forger = Node(PYTHON, script, victim.api_uri(), "/forged")
    expect(forger.end(), 0, forger)
    exe = os.path.realpath(PYTHON)
    return {"pid": forger.process.pid, "exe": exe, "script": script, "user": "robot"}


def polite(*topics: str) -> str:
    """For each topic, a property `polite_TOPIC` that the String "rude" violates."""
    return "\n".join(
        ["Source:"]
        + [f"    topic: {topic}" for topic in topics]
        + ["Property:"]
        + [f'    ltl polite_{topic}: [] {topic}.data != "rude"' for topic in topics]
    )


class Rosmon(Program):
    """`rosmon run --json`, once it is ready."""

    def __init__(self, scenario: str, *flags: str) -> None:
        Path("/tmp/trial.rosmon").write_text(scenario)
        super().__init__("rosmon", "run", "--json", "/tmp/trial.rosmon", *flags)
        self.until(lambda: self.records("ready"), "ready")
        assert not any("small ring" in line for line in self.lines), self

    def has_large_ring(self) -> bool:
        return "socket:" in Path(f"/proc/{self.process.pid}/maps").read_text()

    def records(self, kind: str) -> list[dict[str, Any]]:
        records = [json.loads(line) for line in self.lines if line.startswith("{")]
        return [record for record in records if record["type"] == kind]

    def alerts(self, name: str) -> list[dict[str, Any]]:
        return [alert for alert in self.records("violation") if alert["property"] == name]

    def await_alert(self, name: str, number: int = 1) -> dict[str, Any]:
        return self.until(lambda: self.alerts(name)[number - 1 :], f"an alert of {name}")[0]

    def blindness(self) -> list[str]:
        """But for a publisher's wait for its subscriber, which is slow to start here."""
        reasons = [record["reason"] for record in self.records("blind")]
        return [reason for reason in reasons if "no subscriber" not in reason]

    @contextmanager
    def frozen(self) -> Iterator[None]:
        self.process.send_signal(signal.SIGSTOP)
        yield
        self.process.send_signal(signal.SIGCONT)

    def stop(self) -> dict[str, Any]:
        """Returns the summary, with `properties` by name."""
        self.process.send_signal(signal.SIGINT)
        assert self.end() in (0, 1, 3), self
        [summary] = self.records("summary")
        return {**summary, "properties": {it["name"]: it for it in summary["properties"]}}


def counts(summary: dict[str, Any], name: str) -> tuple[int, int]:
    """A property's steps and violations."""
    return summary["properties"][name]["steps"], summary["properties"][name]["violations"]


def violated(summary: dict[str, Any]) -> set[str]:
    return {name for name, tally in summary["properties"].items() if tally["violations"]}
