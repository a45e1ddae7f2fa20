"""No node: a bad cable between two interfaces, which loses, repeats and delays frames.

    relay.py INTERFACE INTERFACE

It repeats each SYN-ACK behind the client's first data, when it looks most like a new connection's.
It prints "up", and otherwise passes frames on faithfully until it is given the order "misbehave".
The order "count" prints how many frames met each fate. Each order is answered with "done".
"""

from __future__ import annotations

import collections
import random
import select
import socket
import sys

ALL_PROTOCOLS = 3
SOL_PACKET = 263
# The header says which checksums are still to be made, as a veth leaves them.
PACKET_VNET_HDR = 15
PACKET_IGNORE_OUTGOING = 23
SO_RCVBUFFORCE = 33
FATES = {"lost": 2, "repeated": 3, "overtaken": 3, "passed": 92}
LONGEST_DELAY = 0.005
# In a frame with that header, over IPv4 with no options.
PROTOCOL_AT, PORTS_AT, FLAGS_AT = 33, 44, 57
SYN_ACK, PUSH = 0x12, 0x08


def end_at(interface: str) -> socket.socket:
    end = socket.socket(socket.AF_PACKET, socket.SOCK_RAW)
    end.setsockopt(SOL_PACKET, PACKET_VNET_HDR, 1)
    end.setsockopt(SOL_PACKET, PACKET_IGNORE_OUTGOING, 1)
    end.setsockopt(socket.SOL_SOCKET, SO_RCVBUFFORCE, 16 << 20)
    end.bind((interface, ALL_PROTOCOLS))
    return end


class Relay:
    def __init__(self) -> None:
        self.dice = random.Random(1)
        self.is_faithful = True
        self.tally: collections.Counter[str] = collections.Counter()
        self.delayed: list[tuple[socket.socket, bytes]] = []
        self.syn_acks: dict[bytes, tuple[socket.socket, bytes]] = {}

    def echo_syn_acks(self, frame: bytes, to: socket.socket) -> None:
        if len(frame) <= FLAGS_AT or frame[PROTOCOL_AT] != socket.IPPROTO_TCP:
            return
        ports = frame[PORTS_AT : PORTS_AT + 4]
        if frame[FLAGS_AT] == SYN_ACK:
            self.syn_acks[ports[2:] + ports[:2]] = (to, frame)
        elif frame[FLAGS_AT] & PUSH and ports in self.syn_acks:
            client, syn_ack = self.syn_acks.pop(ports)
            client.send(syn_ack)
            self.tally["echoed"] += 1

    def carry(self, frame: bytes, to: socket.socket) -> None:
        self.echo_syn_acks(frame, to)
        (fate,) = self.dice.choices(list(FATES), list(FATES.values()))
        if self.is_faithful or fate == "passed":
            to.send(frame)
            self.release()
            return
        self.tally[fate] += 1
        if fate == "repeated":
            to.send(frame)
        if fate != "lost":
            self.delayed.append((to, frame))

    def release(self) -> None:
        while self.delayed:
            to, frame = self.delayed.pop()
            to.send(frame)

    def obey(self, order: str) -> None:
        if order == "misbehave":
            self.is_faithful = False
        else:
            for fate, count in self.tally.items():
                print(fate, count)
        print("done")


def main() -> None:
    one, other = map(end_at, sys.argv[1:])
    relay = Relay()
    print("up")
    while True:
        ready, _, _ = select.select([one, other, sys.stdin], [], [], LONGEST_DELAY)
        if not ready:
            relay.release()
        if sys.stdin in ready:
            relay.obey(input())
        for source, to in [(one, other), (other, one)]:
            if source in ready:
                relay.carry(source.recv(1 << 17), to)


if __name__ == "__main__":
    main()
