"""The probe, on Debian's own Fast DDS with its default settings."""

from __future__ import annotations

from typing import Callable

from stage import TRIAL, Node, Puppet, Rosmon, counts, expect, polite, shell

LONG = 1_000_000


class Peer(Puppet):
    """tests/nodes/fast_dds_peer.cpp, once it is up."""

    def __init__(self, place: str = "") -> None:
        Node.__init__(self, f"{TRIAL}/fast_dds_peer", place=place)
        self.api_uri()


def samples_in_shared_memory_are_counted_but_no_other_networks() -> None:
    shell("ip netns add other; ip -n other link set lo up")
    older, stranger = Peer(), Peer("other")
    scenario = polite("chatter") + f"\n    ltl short: [] len(chatter.data) < {LONG}"
    rosmon = Rosmon(scenario, "--no-guards")
    # An emulated kernel may take longer to load the probe than rosmon waits to be ready.
    rosmon.until(lambda: [it for it in rosmon.lines if "probing Fast DDS" in it], "the probe")
    newer = Peer()

    stranger.order("say 50 rude")
    for peer in (older, newer):
        for order in ["say 200 hello", "say 2 rude", "pad 1 600", "pad 1 5000", f"pad 1 {LONG}"]:
            peer.order(order)

    summary = rosmon.stop()
    found = (counts(summary, "polite_chatter"), counts(summary, "short"))
    expect(found, ((410, 4), (410, 2)), rosmon)
    for peer in (older, stranger, newer):
        peer.process.kill()


TESTS: list[Callable[[], None]] = [samples_in_shared_memory_are_counted_but_no_other_networks]
