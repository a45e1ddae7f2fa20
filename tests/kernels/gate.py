"""The gate's program on this kernel's traffic-control hook."""

from __future__ import annotations

import functools
import signal
from typing import Any, Callable

from stage import Puppet, Rosmon, expect, shell, until
from wire import robot


def gate(topic: str) -> str:
    return f'Gate: topic: {topic} publish: node "/talker"'


@functools.lru_cache(maxsize=None)
def stranger() -> Puppet:
    return Puppet("stranger")


def intrude(topic: str, puppet: Puppet) -> None:
    """A latched word follows the header at once, on any link."""
    puppet.order(f"advertise String {topic} latched")
    puppet.order(f"say {topic} intruding")


def strangers_here_and_on_another_host_are_kept_out() -> None:
    talker, listener = robot()
    # On the network of faults.py.
    shell("tc qdisc del dev near root; tc -n laptop qdisc del dev far root")
    master = "http://10.0.0.1:11311"
    base = Puppet("base", ROS_HOSTNAME="10.0.0.1", ROS_MASTER_URI=master)
    remote = Puppet("remote", place="laptop", ROS_HOSTNAME="10.0.0.2", ROS_MASTER_URI=master)
    rosmon = Rosmon(gate("/cmd_vel"), "--enforce", "--no-guards")
    talker.link("String", "/cmd_vel", base)

    def refusal(node: str) -> dict[str, Any]:
        """A subscriber tries again and again, so there may be several."""
        alerts = rosmon.until(
            lambda: [it for it in rosmon.alerts("gate") if it["node"] == node], node
        )
        assert alerts[0]["message"].endswith("was refused"), rosmon
        return alerts[0]

    intrude("/cmd_vel", stranger())
    intrude("/cmd_vel", remote)
    expect(refusal("/stranger")["pid"], stranger().process.pid, rosmon)
    expect(refusal("/remote")["peer"], "10.0.0.2", rosmon)
    talker.order("publish /cmd_vel 300 40 numbered")

    base.hears_all("/cmd_vel", talker)
    expect({it["node"] for it in rosmon.alerts("gate")}, {"/stranger", "/remote"}, rosmon)
    talker.link("String", "/unprotected", listener)
    rosmon.stop()
    expect(shell("tc filter show dev lo egress; tc filter show dev near ingress"), "")
    base.exit()
    remote.exit()


def an_older_link_is_cut() -> None:
    talker, listener = robot()
    talker.link("String", "/old", listener)
    stranger().order("advertise String /old plain")
    stranger().order("await-subscribers /old 1")

    rosmon = Rosmon(gate("/old"), "--enforce", "--no-guards")

    assert rosmon.await_alert("gate")["message"].endswith("was cut"), rosmon
    stranger().order("say /old intruding")
    talker.say("/old", "one two three", listener)
    rosmon.stop()


def it_stands_open_without_rosmon_and_the_next_run_leaves_nothing_attached() -> None:
    talker, listener = robot()
    for end in (signal.SIGSTOP, signal.SIGKILL):
        topic = f"/after_{end.name}"
        rosmon = Rosmon(gate(topic), "--enforce", "--no-guards")
        talker.link("String", topic, listener)

        rosmon.process.send_signal(end)

        talker.say(topic, "one two three", listener)
        intrude(topic, stranger())
        until(functools.partial(listener.starting, f"got {topic} 9:"), listener.__str__)
        rosmon.process.kill()
        rosmon.end()

    Rosmon(gate("/other"), "--no-guards").stop()
    expect(shell("tc filter show dev lo egress; tc filter show dev near ingress"), "")


TESTS: list[Callable[[], None]] = [
    strangers_here_and_on_another_host_are_kept_out,
    an_older_link_is_cut,
    it_stands_open_without_rosmon_and_the_next_run_leaves_nothing_attached,
]
