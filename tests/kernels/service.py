"""The Debian package's life under real systemd. Each test goes on from the one before."""

from __future__ import annotations

import functools
import json
import os
import re
import signal
from pathlib import Path
from typing import Any, Callable

from gate import gate, intrude, stranger
from probe import Peer
from stage import (
    PYTHON,
    TRIAL,
    Puppet,
    await_master,
    expect,
    forge_registration,
    polite,
    shell,
    until,
)

SCENARIOS = Path("/etc/rosmon/scenarios")
INSTALL = f"dpkg --install {TRIAL}/rosmon_*.deb"
# With --passive, only .msg files can explain a link that is older than rosmon.
OPTIONS = """ROSMON_OPTIONS="--passive --web 127.0.0.1:9311 \\
    --evidence /var/lib/rosmon/evidence --record /var/lib/rosmon/drive.mcap"
"""
WIDE = "Source:\n topic: image\nProperty:\n ltl wide: [] image.width >= 1280"
HANDLER = """
    severity: critical
    @violation: exec ["sh", "-c", "echo handler $(id -u) $(grep CapEff /proc/self/status)"]
"""


def show(setting: str, unit: str = "rosmon") -> str:
    return shell(f"systemctl show --value --property {setting} {unit}")


def journal(**fields: str) -> list[dict[str, Any]]:
    """What the present run of the service has logged, with these values."""
    matches = [f"{name}={value}" for name, value in fields.items()]
    matches.append(f"_SYSTEMD_INVOCATION_ID={show('InvocationID')}")
    lines = shell(f"journalctl --quiet --all --output json {' '.join(matches)}").splitlines()
    return [json.loads(line) for line in lines]


def await_entry(number: int = 1, **fields: str) -> dict[str, Any]:
    return until(lambda: journal(**fields)[number - 1 :], lambda: f"{fields}", pause=0.5)[0]


def await_alert(name: str, number: int = 1) -> dict[str, Any]:
    return await_entry(number, ROSMON_TYPE="violation", ROSMON_PROPERTY=name)


def await_successor(pid: str) -> None:
    until(
        lambda: show("MainPID") not in ("0", pid) and show("ActiveState") == "active",
        lambda: "a restart",
        pause=1,
    )


@functools.lru_cache(maxsize=None)
def robot() -> tuple[Puppet, Puppet]:
    await_master()
    talker, listener = Puppet("talker", ROS_PACKAGE_PATH="/home/robot/src"), Puppet("listener")
    for kind, topic in [("String", "/chatter"), ("String", "/gossip"), ("Image", "/image")]:
        talker.link(kind, topic, listener)
    return talker, listener


def installing_starts_the_service() -> None:
    shell(INSTALL)

    expect((show("ActiveState"), show("UnitFileState")), ("active", "enabled"))
    await_entry(ROSMON_TYPE="ready")
    expect(shell("dpkg --verify rosmon"), "")
    shell("rosmon check /usr/share/rosmon/cookbook/watchdog.rosmon")


def its_exposure_is_at_most_4() -> None:
    verdict = shell("systemd-analyze security --no-pager rosmon").splitlines()[-1]
    [exposure] = re.findall(r"\d+\.\d+", verdict)
    print(f"exposure {exposure}")
    assert float(exposure) <= 4.0, verdict


def an_upgrade_keeps_the_operators_files_and_restarts_it() -> None:
    Path("/etc/rosmon/options").write_text(OPTIONS)
    (SCENARIOS / "chatter.rosmon").write_text(polite("chatter") + HANDLER)
    pid = show("MainPID")

    shell(INSTALL)

    await_successor(pid)
    assert "--passive" in Path(f"/proc/{show('MainPID')}/cmdline").read_text()
    # For the next boot, with definitions only where robots keep them.
    shell(
        """set -e
        systemctl enable roscore
        mkdir -p /home/robot/src /opt/ros/noetic/share/roscpp
        cp -RL /usr/share/std_msgs /home/robot/src
        cp -RL /usr/share/sensor_msgs /opt/ros/noetic/share
        rm -r /usr/share/std_msgs /usr/share/sensor_msgs"""
    )


def at_boot_it_is_ready_before_ros_starts() -> None:
    await_master()
    ready = int(show("ActiveEnterTimestampMonotonic"))
    assert 0 < ready < int(show("InactiveExitTimestampMonotonic", "roscore"))
    expect(show("NRestarts"), "0")


def an_alert_reaches_the_journal_its_handler_and_the_metrics() -> None:
    talker, listener = robot()

    talker.say("/chatter", "hello rude", listener)

    alert = await_alert("polite_chatter")
    expect((alert["PRIORITY"], alert["ROSMON_NODE"]), ("2", "/talker"), alert)
    said = until(
        lambda: [it["MESSAGE"] for it in journal() if it["MESSAGE"].startswith("handler ")],
        lambda: "the handler",
        pause=0.5,
    )
    _, user, _, capabilities = said[0].split()
    assert int(user) != 0 and int(capabilities, 16) == 0, said
    until(lambda: list(Path("/var/lib/rosmon/evidence").glob("*")), lambda: "evidence")
    fetch = "import sys, urllib.request as web; print(web.urlopen(sys.argv[1]).read().decode())"
    assert "polite_chatter" in shell(f"{PYTHON} -c '{fetch}' http://127.0.0.1:9311/metrics")


def a_forger_that_is_long_gone_is_named() -> None:
    talker, _ = robot()
    pid = int(show("MainPID"))

    os.kill(pid, signal.SIGSTOP)
    forger = forge_registration(talker)
    os.kill(pid, signal.SIGCONT)

    alert = json.loads(await_alert("forged_registration")["ROSMON_JSON"])
    expect({key: alert.get(key) for key in forger}, forger, alert)
    alerts = [it["ROSMON_PROPERTY"] for it in journal(ROSMON_TYPE="violation")]
    expect(alerts, ["polite_chatter", "forged_registration"])


def a_reload_adds_rules_and_refuses_a_bad_file() -> None:
    talker, listener = robot()
    pid = show("MainPID")

    (SCENARIOS / "gossip.rosmon").write_text(polite("gossip"))
    (SCENARIOS / "image.rosmon").write_text(WIDE)
    shell("systemctl reload rosmon")
    await_entry(ROSMON_TYPE="reload", ROSMON_OK="true")
    (SCENARIOS / "bad.rosmon").write_text("Property: ltl broken: [] (")
    shell("systemctl reload rosmon")
    refusal = await_entry(ROSMON_TYPE="reload", ROSMON_OK="false")
    (SCENARIOS / "bad.rosmon").unlink()

    assert "bad.rosmon" in refusal["ROSMON_REASON"], refusal
    talker.say("/gossip", "rude", listener)
    await_alert("polite_gossip")
    expect((show("MainPID"), show("ActiveState")), (pid, "active"))


def after_kill_9_it_is_back_and_reads_definitions_under_home_and_opt() -> None:
    talker, listener = robot()
    pid = show("MainPID")

    os.kill(int(pid), signal.SIGKILL)
    talker.say("/chatter", "unwatched", listener)
    await_successor(pid)
    talker.say("/chatter", "rude", listener)
    talker.order("publish /image 2 640 numbered")

    # This rosmon did not see the talker start, and so has its name from /proc.
    alert = json.loads(await_alert("polite_chatter")["ROSMON_JSON"])
    expect((alert["pid"], alert["user"]), (talker.process.pid, "robot"), alert)
    await_alert("wide")
    expect(show("NRestarts"), "1")


def the_recording_of_the_killed_run_replays_to_its_violations() -> None:
    replayed = shell(f"rosmon replay /var/lib/rosmon/drive*.mcap {SCENARIOS} --json || true")
    told = shell("journalctl --quiet --all --output json --boot ROSMON_TYPE=violation")

    def alerts(records: list[dict[str, Any]]) -> list[tuple[str, float]]:
        wanted = [it for it in records if it["type"] == "violation"]
        return [(it["property"], it["time"]) for it in wanted if it["property"] != "wide"]

    live = alerts([json.loads(json.loads(line)["ROSMON_JSON"]) for line in told.splitlines()])
    again = alerts([json.loads(line) for line in replayed.splitlines() if line.startswith("{")])
    names = ["polite_chatter", "forged_registration", "polite_gossip"]
    expect([name for name, _ in live[:3]], names)
    expect(again[:3], live[:3])


def the_token_is_in_a_private_file_and_not_in_the_journal() -> None:
    file = Path("/run/rosmon/token")
    token, logged = file.read_text().strip(), shell("journalctl --all --output verbose")

    expect((len(token), file.stat().st_mode & 0o777), (32, 0o600))
    expect(file.stat().st_uid, int(show("UID")))
    assert "console at" in logged and token not in logged and "#token=" not in logged


def the_watchdog_replaces_a_frozen_rosmon() -> None:
    talker, listener = robot()
    pid = show("MainPID")

    os.kill(int(pid), signal.SIGSTOP)
    talker.say("/chatter", "unwatched", listener)
    await_successor(pid)

    assert "Watchdog timeout" in shell("journalctl --unit rosmon --identifier systemd")
    talker.say("/chatter", "rude", listener)
    await_alert("polite_chatter")


def with_the_manuals_drop_in_the_gate_shuts_and_a_handler_publishes() -> None:
    talker, listener = robot()
    manual = shell("zcat -f /usr/share/doc/rosmon/docs/gate.md*")
    drop_in = "[Service]" + manual.split("[Service]")[1]
    Path("/etc/systemd/system/rosmon.service.d/gate.conf").write_text(drop_in)
    Path("/etc/rosmon/options").write_text('ROSMON_OPTIONS="--enforce"')
    (SCENARIOS / "gate.rosmon").write_text(
        gate("/cmd_vel")
        + ' Source: topic: cmd_vel Property: ltl calm: [] cmd_vel.data != "wild"'
        + ' @violation: publish "/estop" std_msgs/String {data: "stop"} latched'
    )
    shell("systemctl daemon-reload; systemctl restart rosmon")
    listener.order("subscribe String /estop")
    talker.link("String", "/cmd_vel", listener)

    intrude("/cmd_vel", stranger())

    assert await_alert("gate")["MESSAGE"].count("The link was refused")
    talker.say("/cmd_vel", "wild", listener)
    listener.until(lambda: listener.starting("got /estop 4:"), "the stop")
    Path("/etc/rosmon/options").write_text(OPTIONS)
    (SCENARIOS / "gate.rosmon").unlink()


def a_stop_after_violations_is_no_failure() -> None:
    shell("systemctl stop rosmon")

    expect((show("ActiveState"), show("Result")), ("inactive", "success"))
    shell("systemctl start rosmon")


def purging_leaves_only_the_operators_scenarios() -> None:
    talker, listener = robot()
    pid = show("MainPID")

    shell("rm -r /etc/systemd/system/rosmon.service.d; dpkg --remove rosmon")
    assert not Path(f"/proc/{pid}").exists()
    expect(Path("/etc/rosmon/options").read_text(), OPTIONS)
    shell("dpkg --purge rosmon")

    left = shell("find /etc /usr /lib/ /var -name '*rosmon*' | sort").split()
    expect(left, ["/etc/rosmon", *sorted(map(str, SCENARIOS.glob("*.rosmon")))])
    expect(show("LoadState"), "not-found")
    talker.say("/chatter", "unwatched", listener)


def the_probe_shows_shared_memory_from_inside_the_sandbox() -> None:
    (SCENARIOS / "chatter.rosmon").write_text(polite("chatter"))
    peer = Peer()
    shell("systemctl restart rosmon")

    peer.order("say 1 rude")

    assert "fast_dds_peer" in json.dumps(await_alert("polite_chatter"))
    peer.process.kill()


# Debian 11's Fast DDS is too old for the probe.
WITH_FAST_DDS: list[Callable[[], None]] = (
    [the_probe_shows_shared_memory_from_inside_the_sandbox]
    if list(Path("/usr/lib").glob("*/libfastrtps.so.*"))
    else []
)
BEFORE_REBOOT: list[Callable[[], None]] = [
    installing_starts_the_service,
    its_exposure_is_at_most_4,
    *WITH_FAST_DDS,
    an_upgrade_keeps_the_operators_files_and_restarts_it,
]
AFTER_REBOOT: list[Callable[[], None]] = [
    at_boot_it_is_ready_before_ros_starts,
    an_alert_reaches_the_journal_its_handler_and_the_metrics,
    a_forger_that_is_long_gone_is_named,
    a_reload_adds_rules_and_refuses_a_bad_file,
    after_kill_9_it_is_back_and_reads_definitions_under_home_and_opt,
    the_recording_of_the_killed_run_replays_to_its_violations,
    the_token_is_in_a_private_file_and_not_in_the_journal,
    the_watchdog_replaces_a_frozen_rosmon,
    with_the_manuals_drop_in_the_gate_shuts_and_a_handler_publishes,
    a_stop_after_violations_is_no_failure,
    purging_leaves_only_the_operators_scenarios,
]
