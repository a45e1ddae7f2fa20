//! Which packets wake rosmon, and that it misses nothing when it moves to the large ring.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::os::fd::AsFd;
use std::thread;
use std::time::{Duration, Instant};

use rosmon_bed::{Signal, WAIT_TIMEOUT};
use rosmon_capture::kernel::Kernel;
use rosmon_capture::{Next, RecordRing, Ring};
use rosmon_common::batch::PacketRecord;
use rosmon_common::flow::Mode;
use rosmon_common::sieve::{Check, Number, Sieve, Stride};
use rosmon_net::{Flow, Segment};
use rustix::thread::{LinkNameSpaceType, move_into_link_name_space};

use crate::ordering::NUMBERED;
use crate::rig::{Library, Robot, Run, Streamer};

/// A watched link over loopback, under the real filter and copier.
struct Link {
    kernel: Kernel,
    ring: RecordRing<PacketRecord>,
    flow: Flow,
    ends: [TcpStream; 2],
    _sockets: [Ring; 2],
}

impl Link {
    fn open(mode: Mode) -> Self {
        let sockets = [(); 2].map(|()| Ring::open().unwrap());
        let mut kernel = Kernel::load(&sockets[0], false, |_| {}).unwrap();
        let ring = kernel.add_small_ring(&sockets[1], 1 << 20).unwrap();
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let subscriber = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
        let (publisher, destination) = listener.accept().unwrap();
        publisher.set_nodelay(true).unwrap();
        let source = publisher.local_addr().unwrap();
        let flow = Flow {
            source,
            destination,
        };
        kernel.set_mode(flow, mode);
        kernel.set_mode(flow.reversed(), Mode::FULL);
        sockets[1].start().unwrap();
        Self {
            kernel,
            ring,
            flow,
            ends: [publisher, subscriber],
            _sockets: sockets,
        }
    }

    fn send(&mut self, bytes: &[u8]) {
        self.ends[0].write_all(bytes).unwrap();
        self.ends[1].read_exact(&mut vec![0; bytes.len()]).unwrap();
    }

    /// Whether the bell has rung, and the payload that was copied.
    fn drain(&mut self) -> (bool, Vec<u8>) {
        let mut payload = Vec::new();
        loop {
            match self.ring.peek() {
                Next::Nothing => return (self.ring.take_rung(), payload),
                Next::Unfinished => continue,
                Next::At(_) => {}
            }
            let (record, bytes) = self.ring.first().unwrap();
            payload.extend(
                Segment::parse(bytes, record.wire_length as usize)
                    .unwrap()
                    .payload,
            );
            self.ring.pass();
        }
    }

    fn rings_for(&mut self, bytes: &[u8]) -> bool {
        self.send(bytes);
        self.drain().0
    }
}

/// A float64, and so many more bytes.
fn message(value: f64, more: usize) -> Vec<u8> {
    let length = (8 + more as u32).to_le_bytes();
    let rest = Vec::from_iter((0..more).map(|it| it as u8));
    [&length[..], &value.to_le_bytes(), &rest].concat()
}

fn up_to(limit: f64) -> Sieve {
    let number = Number::float(64);
    let check = Check {
        least: number.rank(f64::NEG_INFINITY.to_bits()),
        most: number.rank(limit.to_bits()),
        number,
        to_number: Stride {
            bytes: 8,
            padding: 0,
        },
        ..Check::default()
    };
    Sieve::default().and(check).unwrap()
}

fn in_own_network(test: fn()) {
    let robot = Robot::without_master();
    let network = File::open(format!("/proc/{}/ns/net", robot.host.id())).unwrap();
    // The thread stays in the namespace.
    let enter =
        move || move_into_link_name_space(network.as_fd(), Some(LinkNameSpaceType::Network));
    thread::spawn(move || enter().map(|()| test()))
        .join()
        .unwrap()
        .unwrap();
}

#[test]
fn the_bell_rings_unless_a_segment_is_one_message_that_passes_its_sieve() {
    in_own_network(|| {
        let mut link = Link::open(Mode::FULL);
        assert!(link.rings_for(&message(1.0, 40)), "it has no sieve");
        link.kernel.set_sieve(link.flow, Some(&up_to(16.0)));
        for (value, rings) in [
            (1.0, false),
            (16.0, false),
            (16.1, true),
            (f64::NAN, true),
            (-1e9, false),
        ] {
            assert_eq!(link.rings_for(&message(value, 40)), rings, "{value}");
        }
        assert!(link.rings_for(&[message(1.0, 40), message(17.0, 40)].concat()));
        let whole = message(1.0, 40);
        assert!(link.rings_for(&whole[..20]) && link.rings_for(&whole[20..]));

        link.kernel.set_sieve(link.flow, Some(&Sieve::default()));
        assert!(!link.rings_for(&message(17.0, 40)));
        (0..30).for_each(|_| link.send(&message(17.0, 5000)));
        assert!(link.drain().0, "a sixteenth of the ring is full");
        link.kernel.set_mode(link.flow, Mode::SKIP);
        link.send(&message(17.0, 40));
        assert_eq!(link.drain(), (false, Vec::new()), "it is no longer watched");
        link.kernel.set_mode(link.flow, Mode::FULL);
        link.ends[0].shutdown(std::net::Shutdown::Write).unwrap();
        link.ends[1].read_to_end(&mut Vec::new()).unwrap();
        assert!(link.drain().0, "the link has ended");
    });
}

#[test]
fn a_large_message_is_judged_by_its_prefix() {
    in_own_network(|| {
        let mut link = Link::open(Mode::prefix(128, 0));
        link.kernel.set_sieve(link.flow, Some(&up_to(16.0)));
        for (value, rings) in [(1.0, false), (17.0, true), (1.0, false)] {
            let message = message(value, 20_000);
            link.send(&message);
            assert_eq!(link.drain(), (rings, message[..132].to_vec()), "{value}");
        }
    });
}

#[test]
fn a_packet_of_any_size_is_copied_whole() {
    in_own_network(|| {
        let mut link = Link::open(Mode::FULL);
        link.kernel.set_sieve(link.flow, Some(&Sieve::default()));
        let steps = [64, 128, 256, 512, 1536, 5632, 22_016, 54_784, 65_535];
        for more in steps
            .into_iter()
            .flat_map(|it: usize| it.saturating_sub(68)..it - 58)
        {
            let message = message(0.0, more);
            link.send(&message);
            assert!(link.drain().1 == message, "{more}");
        }
    });
}

fn has_large_ring(rosmon: &Run) -> bool {
    let maps = fs::read_to_string(format!("/proc/{}/maps", rosmon.id())).unwrap();
    maps.contains("socket:")
}

#[test]
fn both_rings_and_the_move_between_them_give_the_same_verdicts() {
    let robot = Robot::start();
    let streamer = Streamer::start(&robot, &[Library::Roscpp], &[]);
    let runs = [&[][..], &["--ring-size=64"]].map(|it| Run::with_flags(&robot, NUMBERED, it));
    assert_eq!(runs.each_ref().map(has_large_ring), [false, true]);
    streamer.order("start 50 100");
    streamer.await_image(10);
    let first = streamer.set_mark(true);
    runs.iter()
        .for_each(|it| drop(it.await_violation("count_marked")));
    let marked = streamer.set_mark(false) - first;
    streamer.stop();

    // These are too small to be trimmed, and more in a second than the small ring holds.
    streamer.order("start 800 15000");
    let mut count = first + marked;
    while !has_large_ring(&runs[0]) {
        count += 50;
        assert!(count < 20_000, "the ring has not grown");
        streamer.await_image(count);
    }
    streamer.await_image(count + 300);
    let sent = streamer.stop().count;
    streamer.await_image(sent);
    for report in runs.map(Run::stop) {
        report.assert_nothing_missed();
        report.assert_checked("count_marked", sent, marked);
        assert_eq!(report.tally("in_order").violations, 0);
    }
}

#[test]
fn an_overflow_of_the_small_ring_is_no_silence_and_makes_the_ring_large() {
    let robot = Robot::start();
    let streamer = Streamer::start(&robot, &[Library::Roscpp], &["urgent"]);
    streamer.order("start 300 6000");
    let rule = "Source: topic: image Property: ltl alive: [] age(image) <= 1s";
    let mut rosmon = Run::start(&robot, rule);
    assert!(!has_large_ring(&rosmon));

    // Each image takes 22 kB of the ring, and they go on coming while rosmon catches up.
    rosmon.signal(Signal::STOP);
    streamer.await_image(streamer.set_mark(false) + 1000);
    rosmon.signal(Signal::CONT);

    rosmon.await_blind("packets were lost");
    rosmon.await_record("sighted");
    assert!(has_large_ring(&rosmon));
    let report = rosmon.stop();
    assert!(report.summary.packets_lost > 0);
    let could_alarm = streamer.stop().longest_silence > 1.0;
    assert!(could_alarm || report.alarms().is_empty());
}

#[test]
fn a_rule_that_needs_whole_images_gets_the_large_ring_before_the_first() {
    let robot = Robot::start();
    let streamer = Streamer::start(&robot, &[Library::Roscpp], &[]);
    let rule = "Source: topic: image Property: ltl dark: [] max(image.data) == 0";
    let rosmon = Run::start(&robot, rule);
    let start = Instant::now();
    while !has_large_ring(&rosmon) {
        assert!(start.elapsed() < WAIT_TIMEOUT);
        thread::sleep(Duration::from_millis(10));
    }
    streamer.order("start 20 50000");
    streamer.await_image(3);
    let sent = streamer.stop().count;
    streamer.await_image(sent);
    rosmon.stop().assert_checked("dark", sent, 0);
}
