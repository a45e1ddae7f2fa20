"""The kernel's part of rosmon, on real ROS traffic: the filter, the ring and the tracer."""

from __future__ import annotations

import functools
import json
from pathlib import Path
from typing import Callable

from stage import (
    Node,
    Puppet,
    Rosmon,
    await_master,
    counts,
    expect,
    forge_registration,
    polite,
    shell,
    violated,
)

IMAGE_BYTES = 1280 * 720 * 3
WIDE = "Source:\n topic: image\nProperty:\n ltl wide: [] image.width >= 1280"
RELAY = "/usr/lib/topic_tools/relay"


@functools.lru_cache(maxsize=None)
def robot() -> tuple[Puppet, Puppet]:
    """A master, a talker and a listener. The tests share them, for they are slow to start."""
    Node("rosmaster", "--core")
    await_master()
    talker, listener = Puppet("talker"), Puppet("listener")
    talker.api_uri()
    listener.api_uri()
    return talker, listener


def a_graph_that_starts_after_rosmon_is_counted_and_raises_no_alarm() -> None:
    rosmon = Rosmon(polite("chatter"))
    talker, listener = robot()
    talker.link("String", "/chatter", listener)

    talker.say("/chatter", "hello rude rude sorry rude", listener)
    talker.order("publish /chatter 300 40 numbered")
    talker.order("publish /chatter 2 300000 numbered")
    listener.hears_all("/chatter", talker)

    # It has looked up a user and a host by now.
    rosmon.await_alert("polite_chatter")
    assert ".so" not in Path(f"/proc/{rosmon.process.pid}/maps").read_text()
    summary = rosmon.stop()
    expect(counts(summary, "polite_chatter"), (len(talker.starting("sent /chatter")), 3), rosmon)
    expect(violated(summary), {"polite_chatter"}, rosmon)
    expect((rosmon.blindness(), summary["packets_lost"]), ([], 0), rosmon)


def the_doctor_finds_no_fault_on_the_host_or_in_a_pid_namespace() -> None:
    for container, faults in [("", []), ("unshare --pid --fork --mount-proc", ["process ids"])]:
        report = json.loads(shell(f"{container} rosmon doctor --json"))
        [kernel] = [it["checks"] for it in report["sections"] if it["name"] == "kernel"]
        expect([check["name"] for check in kernel if check["status"] != "ok"], faults, kernel)


def images_are_checked_from_a_hundredth_of_their_bytes_on_a_new_and_an_old_link() -> None:
    talker, listener = robot()
    early = Rosmon(WIDE, "--no-guards")
    talker.link("Image", "/image", listener)
    late = Rosmon(WIDE, "--no-guards")

    for _ in range(10):
        talker.order("publish /image 4 1280 numbered")
        talker.order("publish /image 1 640 numbered")
        listener.hears_all("/image", talker)

    for rosmon in (early, late):
        summary = rosmon.stop()
        expect(counts(summary, "wide"), (50, 10), rosmon)
        expect(rosmon.blindness(), [], rosmon)
        assert 0 < summary["bytes_copied"] < 50 * IMAGE_BYTES / 100, summary


def both_rings_and_the_move_between_them_give_the_same_counts() -> None:
    talker, listener = robot()
    scenario = (
        "Source:\n topic: chatter, frames\nProperty:\n"
        ' ltl polite: [] chatter.data != "rude"\n ltl whole: [] max(frames.data) >= 0'
    )
    growing = Rosmon(scenario, "--no-guards")
    large = Rosmon(scenario, "--no-guards", "--ring-size=16")
    expect([growing.has_large_ring(), large.has_large_ring()], [False, True], growing)
    before = len(talker.starting("sent /chatter"))

    talker.say("/chatter", "hello rude", listener)
    growing.await_alert("polite")
    talker.link("Image", "/frames", listener)

    def has_moved() -> bool:
        talker.order("publish /chatter 50 40 numbered")
        return growing.has_large_ring()

    growing.until(has_moved, "the large ring")
    talker.order("publish /chatter 300 40 numbered")
    talker.say("/chatter", "rude", listener)
    for rosmon in (growing, large):
        summary = rosmon.stop()
        sent = len(talker.starting("sent /chatter")) - before
        expect((counts(summary, "polite"), summary["packets_lost"]), ((sent, 2), 0), rosmon)


def roscpp_is_counted_over_udp_and_tcp_and_its_crash_is_noticed() -> None:
    talker, listener = robot()
    talker.order("advertise String /first plain")
    listener.order("subscribe String /by_tcp")
    relays = [
        Node(RELAY, "/first", "/by_udp"),
        Node(RELAY, "/by_udp", "/by_tcp", "_unreliable:=true"),
    ]

    def is_through(word: str) -> bool:
        talker.order(f"say /first {word}")
        return bool(listener.starting(f"got /by_tcp {len(word)}:"))

    # A relay advertises on its first message. The last word flushes out the others.
    listener.until(lambda: is_through("hello"), "a relayed word")
    talker.order("say /first through")
    listener.until(lambda: listener.starting("got /by_tcp 7:"), "the last word")
    before = len(listener.starting("got /by_tcp"))
    rosmon = Rosmon(polite("by_udp", "by_tcp"))

    words = ["hello", "rude", "x" * 5000, "rude", "bye"]
    for count, word in enumerate(words, before + 1):
        talker.order(f"say /first {word}")
        listener.until(functools.partial(has_got, listener, count), word[:9])
    relays[1].process.kill()

    expect(rosmon.await_alert("node_crashed")["pid"], relays[1].process.pid, rosmon)
    summary = rosmon.stop()
    relays[0].process.kill()
    for name in ("polite_by_udp", "polite_by_tcp"):
        expect(counts(summary, name), (len(words), 2), rosmon)
    expect(violated(summary), {"polite_by_udp", "polite_by_tcp", "node_crashed"}, rosmon)


def has_got(listener: Puppet, count: int) -> bool:
    return len(listener.starting("got /by_tcp")) == count


def a_forger_that_is_long_gone_is_named() -> None:
    talker, _ = robot()
    rosmon = Rosmon(polite("chatter"))

    with rosmon.frozen():
        forger = forge_registration(talker)

    alert = rosmon.await_alert("forged_registration")
    expect({key: alert.get(key) for key in forger}, forger, rosmon)
    expect(violated(rosmon.stop()), {"forged_registration"}, rosmon)


def the_diagnostic_filter_logs() -> None:
    talker, listener = robot()
    rosmon = Rosmon(polite("chatter"), "--no-guards", "--debug-bpf")

    talker.say("/chatter", "hello", listener)

    # Two lengths and the word.
    rosmon.until(lambda: any("copied 13 of 13" in line for line in rosmon.lines), "its log")
    rosmon.stop()


def a_hardened_kernel_with_little_room_on_a_socket_takes_the_filter() -> None:
    talker, listener = robot()
    # Hardening makes a program longer. The room is what a 32-bit kernel gives.
    settings = {"bpf_jit_harden": "2", "optmem_max": "10240"}
    files = {Path("/proc/sys/net/core", name): value for name, value in settings.items()}
    before = {file: file.read_text() for file in files}
    for file, value in files.items():
        file.write_text(value)
    rosmon = Rosmon(polite("chatter"), "--no-guards")
    for file, value in before.items():
        file.write_text(value)

    talker.say("/chatter", "hello rude sorry", listener)

    expect(counts(rosmon.stop(), "polite_chatter"), (3, 1), rosmon)


TESTS: list[Callable[[], None]] = [
    a_graph_that_starts_after_rosmon_is_counted_and_raises_no_alarm,
    the_doctor_finds_no_fault_on_the_host_or_in_a_pid_namespace,
    images_are_checked_from_a_hundredth_of_their_bytes_on_a_new_and_an_old_link,
    both_rings_and_the_move_between_them_give_the_same_counts,
    roscpp_is_counted_over_udp_and_tcp_and_its_crash_is_noticed,
    a_forger_that_is_long_gone_is_named,
    the_diagnostic_filter_logs,
    a_hardened_kernel_with_little_room_on_a_socket_takes_the_filter,
]
