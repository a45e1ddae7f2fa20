//! The kernel's filter cuts RTPS packets just where its pure function says.

use std::fs::File;
use std::net::UdpSocket;
use std::os::fd::AsFd;
use std::thread;
use std::time::{Duration, Instant};

use rosmon_bed::WAIT_TIMEOUT;
use rosmon_capture::Ring;
use rosmon_capture::kernel::{Kernel, WriterMode, Writers};
use rosmon_common::rtps::{self, WriterKey};
use rustix::thread::{LinkNameSpaceType, move_into_link_name_space};

use crate::rig::Robot;

const IP_HEADER: usize = 20;
const UDP_HEADER: usize = 8;
/// A writer's entity key is its place here. The next one has no mode.
const MODES: [WriterMode; 5] = [
    WriterMode::SKIP,
    WriterMode::SKIP,
    WriterMode::prefix(40),
    WriterMode::prefix(2000),
    WriterMode::FULL,
];

fn guid(writer: usize) -> [u8; 16] {
    let mut guid = *b"participant!\0\0\0\x03";
    guid[14] = writer as u8;
    guid
}

fn mode_of(key: &WriterKey) -> Option<WriterMode> {
    let writer = (0..MODES.len()).find(|&writer| WriterKey::new(guid(writer)) == *key)?;
    Some(MODES[writer])
}

/// Of DATA, DATA_FRAG, HEARTBEAT, GAP, ACKNACK and others, from one of the two vendors.
fn random_datagram(random: &mut fastrand::Rng) -> Vec<u8> {
    let vendor = random.u8(0x0f..=0x10);
    let mut bytes = [&b"RTPS\x02\x03\x01"[..], &[vendor], &guid(0)[..12]].concat();
    let most = random.choice([2, 3, 6, 40]).unwrap();
    for _ in 0..random.usize(1..=most) {
        let kind = random
            .choice(*b"\x15\x15\x16\x16\x07\x08\x06\x09\x80")
            .unwrap();
        let (flags, writer) = (random.u8(..3), guid(random.usize(..=MODES.len())));
        let number = |value: usize, size: usize| match flags & 1 {
            0 => value.to_be_bytes()[8 - size..].to_vec(),
            _ => value.to_le_bytes()[..size].to_vec(),
        };
        let ids = [&[0; 4], &writer[12..], &[1; 8]].concat();
        let sample = vec![9; 4 * random.usize(1..9_000 / most)];
        let body = match kind {
            0x15 => [vec![0; 2], number(16, 2), ids, sample].concat(),
            0x16 => {
                let sizes = [
                    (random.usize(1..3), 4),
                    (1, 2),
                    (sample.len(), 2),
                    (99_999, 4),
                ];
                let sizes = sizes.map(|(value, size)| number(value, size)).concat();
                [vec![0; 2], number(28, 2), ids, sizes, sample].concat()
            }
            _ => [ids, vec![1; 12]].concat(),
        };
        bytes.extend([vec![kind, flags], number(body.len(), 2), body].concat());
    }
    bytes
}

/// What is to be copied of each packet, after its IP header.
fn expected_lengths(datagram: &[u8], mtu: usize) -> Vec<usize> {
    let room = mtu - IP_HEADER;
    let start = &datagram[..datagram.len().min(room - UDP_HEADER)];
    let wanted = match rtps::keep(&start, datagram.len() as u32, mode_of) {
        None | Some(0) => 0,
        Some(keep) if start == datagram => UDP_HEADER + keep as usize,
        Some(keep) => UDP_HEADER + datagram.len().min(keep as usize | 1),
    };
    let offsets = (0..wanted).step_by(room);
    offsets.map(|offset| room.min(wanted - offset)).collect()
}

fn copied_lengths(ring: &mut Ring) -> Vec<usize> {
    let (mut lengths, started) = (Vec::new(), Instant::now());
    while !ring.is_empty() {
        assert!(started.elapsed() < WAIT_TIMEOUT);
        match ring.next_block() {
            Some(block) => lengths.extend(block.packets().map(|it| it.bytes.len() - IP_HEADER)),
            None => thread::sleep(Duration::from_millis(1)),
        }
    }
    lengths
}

fn compare_at(mtu: usize) {
    let robot = Robot::without_master();
    let resize = format!("ip link set lo mtu {mtu}");
    robot.host.shell(&resize).unwrap();
    let network = File::open(format!("/proc/{}/ns/net", robot.host.id())).unwrap();
    move_into_link_name_space(network.as_fd(), Some(LinkNameSpaceType::Network)).unwrap();
    let mut ring = Ring::open().unwrap();
    let mut kernel = Kernel::load(&ring, false, |_| {}).unwrap();
    ring.allocate(4 << 20).unwrap();
    ring.start().unwrap();
    let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
    socket.connect(socket.local_addr().unwrap()).unwrap();
    let mut random = fastrand::Rng::with_seed(mtu as u64);

    for _ in 0..20 {
        socket.send(&random_datagram(&mut random)).unwrap();
    }
    assert_eq!(copied_lengths(&mut ring), [0; 0], "nobody reads RTPS yet");

    let mut writers = Writers::take(&mut kernel).unwrap();
    for (writer, mode) in MODES.into_iter().enumerate() {
        writers.set_mode(guid(writer), mode);
    }
    writers.set_mode(guid(MODES.len()), WriterMode::SKIP);
    writers.forget(guid(MODES.len()));
    for round in 0..40 {
        let mut expected = Vec::new();
        for _ in 0..25 {
            let mut datagram = random_datagram(&mut random);
            if random.u8(..4) == 0 {
                let anywhere = random.usize(..datagram.len().min(64));
                datagram[anywhere] = random.u8(..);
            }
            socket.send(&datagram).unwrap();
            expected.extend(expected_lengths(&datagram, mtu));
        }
        assert!(!expected.is_empty());
        assert_eq!(copied_lengths(&mut ring), expected, "round {round}");
    }
}

#[test]
fn the_kernel_copies_what_the_walk_asks_for_of_each_ip_fragment() {
    // Each leaves room for a whole number of 8-byte words.
    for mtu in [580, 1500, 65_532] {
        // The thread stays in the namespace.
        thread::spawn(move || compare_at(mtu)).join().unwrap();
    }
}
