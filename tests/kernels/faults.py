"""Faults that only a machine of one's own can stage."""

from __future__ import annotations

import json
import time
from typing import Callable

from stage import Puppet, Rosmon, counts, expect, polite, shell, violated
from wire import robot

LONGEST_SILENCE = 4


def a_stepped_clock_is_stated_and_raises_no_alarm() -> None:
    talker, listener = robot()
    talker.link("String", "/beat", listener)
    # The watchdog's silence counts from the first beat, however slowly rosmon starts.
    alive = f'\n    ltl alive: [] (<*> beat.data == "start") => age(beat) <= {LONGEST_SILENCE}s'
    rosmon = Rosmon(polite("beat") + alive)

    def beat(seconds: float) -> None:
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            talker.order("say /beat tick")

    def step(seconds: int) -> None:
        time.clock_settime(time.CLOCK_REALTIME, time.time() + seconds)

    talker.order("say /beat start")
    steps = 0
    for seconds in (3600, -7200):
        step(seconds)
        beat(1)
        # Now with more than a silence's worth of packets in the ring, stamped by the old clock.
        with rosmon.frozen():
            beat(LONGEST_SILENCE + 1)
            step(seconds)
            beat(1)
        beat(1)
        steps += 2
    talker.say("/beat", "rude rude sorry", listener)

    summary = rosmon.stop()
    expect(violated(summary), {"polite_beat"}, rosmon)
    expect(counts(summary, "polite_beat"), (len(talker.starting("sent /beat")), 2), rosmon)
    expect(["clock was stepped" in why for why in rosmon.blindness()], [True] * steps, rosmon)


def loss_reordering_and_duplication_leave_the_counts_exact() -> None:
    robot()
    shell(
        """set -e
        ip netns add laptop
        ip link add near gso_max_segs 1 type veth peer name far gso_max_segs 1 netns laptop
        ip address add 10.0.0.1/24 dev near; ip link set near up
        ip -n laptop address add 10.0.0.2/24 dev far; ip -n laptop link set far up
        ip -n laptop link set lo up"""
    )
    rosmon = Rosmon(polite("outward", "inward"))
    master = "http://10.0.0.1:11311"
    near = Puppet("near", ROS_HOSTNAME="10.0.0.1", ROS_MASTER_URI=master)
    far = Puppet("far", place="laptop", ROS_HOSTNAME="10.0.0.2", ROS_MASTER_URI=master)
    links = [("outward", near, far), ("inward", far, near)]
    for topic, talker, listener in links:
        talker.link("String", f"/{topic}", listener)
    netem = "root netem delay 5ms reorder 20% loss 3% duplicate 5%"
    shell(f"tc qdisc add dev near {netem} && tc -n laptop qdisc add dev far {netem}")

    for topic, talker, listener in links:
        for _ in range(5):
            talker.order(f"publish /{topic} 100 500 numbered")
            talker.order(f"publish /{topic} 1 100000 numbered")
            talker.order(f"say /{topic} rude")
        listener.hears_all(f"/{topic}", talker)

    for place in ("", "-n laptop"):
        queues = json.loads(shell(f"tc {place} -json -statistics qdisc show"))
        assert any(it["kind"] == "netem" and it["drops"] > 0 for it in queues), queues
    summary = rosmon.stop()
    for topic, talker, _ in links:
        sent = len(talker.starting(f"sent /{topic}"))
        expect(counts(summary, f"polite_{topic}"), (sent, 5), rosmon)
    expect(violated(summary), {"polite_outward", "polite_inward"}, rosmon)
    expect(rosmon.blindness(), [], rosmon)


TESTS: list[Callable[[], None]] = [
    a_stepped_clock_is_stated_and_raises_no_alarm,
    loss_reordering_and_duplication_leave_the_counts_exact,
]
