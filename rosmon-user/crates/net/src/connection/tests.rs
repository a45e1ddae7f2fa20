use super::*;
use crate::Flow;

/// Close to the wrap, so that the tests cross it.
const FIRST: u32 = u32::MAX - 10;

fn segment(offset: u32, payload: &[u8]) -> Segment<'_> {
    let address = "127.0.0.1:1".parse().unwrap();
    Segment {
        flow: Flow {
            source: address,
            destination: address,
        },
        sequence: FIRST.wrapping_add(offset),
        acknowledged: None,
        window: 512,
        syn: false,
        fin: false,
        rst: false,
        payload,
        trimmed: 0,
    }
}

/// Writes down what the server sent, with a mark for all that is not data.
struct Wire {
    connection: Connection,
    seen: Vec<u8>,
}

impl Wire {
    fn new() -> Self {
        let first = Segment {
            acknowledged: Some(FIRST),
            ..segment(0, b"")
        };
        Self {
            connection: Connection::opened_by(&first),
            seen: Vec::new(),
        }
    }

    fn push(&mut self, from: Side, segment: Segment<'_>) -> &mut Self {
        self.connection
            .push(from, &segment, |_, chunk| match chunk {
                Chunk::Data { bytes, trimmed } => {
                    self.seen
                        .extend(bytes.iter().chain(&vec![b'_'; trimmed as usize]));
                }
                other => self.seen.extend(format!("<{other:?}>").bytes()),
            });
        self
    }

    fn send(&mut self, offset: u32, payload: &[u8]) -> &mut Self {
        self.push(Side::Server, segment(offset, payload))
    }

    fn acknowledge(&mut self, offset: u32, window: u16) -> &mut Self {
        let acknowledged = Some(FIRST.wrapping_add(offset));
        self.push(
            Side::Client,
            Segment {
                acknowledged,
                window,
                ..segment(0, b"")
            },
        )
    }

    fn text(&self) -> &str {
        str::from_utf8(&self.seen).unwrap()
    }
}

#[test]
fn shuffled_repeated_and_overlapping_segments_give_the_stream_once() {
    for seed in 0..300 {
        let mut random = fastrand::Rng::with_seed(seed);
        let sent: Vec<u8> = (0..2000).map(|_| random.u8(..)).collect();
        let mut cuts: Vec<_> = (0..2000)
            .step_by(50)
            .map(|start| start..start + 50)
            .collect();
        for _ in 0..40 {
            let start = random.usize(..2000);
            cuts.push(start..random.usize(start..=2000.min(start + 400)));
        }
        random.shuffle(&mut cuts);
        let mut wire = Wire::new();
        for cut in cuts {
            wire.send(cut.start as u32, &sent[cut]);
        }
        assert_eq!(wire.seen, sent, "seed {seed}");
    }
}

#[test]
fn a_hole_is_lost_only_once_the_receiver_acknowledges_it() {
    let mut wire = Wire::new();
    assert_eq!(
        wire.send(0, b"ab")
            .send(5, b"fg")
            .acknowledge(2, 512)
            .text(),
        "ab"
    );
    assert_eq!(wire.acknowledge(9, 512).text(), "ab<Lost(3)>fg<Lost(2)>");
}

#[test]
fn trimmed_bytes_keep_their_place() {
    let mut wire = Wire::new();
    wire.push(
        Side::Server,
        Segment {
            trimmed: 3,
            ..segment(0, b"ab")
        },
    );
    assert_eq!(wire.send(3, b"defg").text(), "ab___fg");
}

#[test]
fn a_retransmission_that_differs_is_a_conflict() {
    assert_eq!(
        Wire::new().send(0, b"abcd").send(2, b"cXef").text(),
        "abcd<Conflict>ef"
    );
    assert_eq!(Wire::new().send(0, b"abcd").send(3, b"\0").text(), "abcd");
}

#[test]
fn data_and_resets_outside_the_window_are_ignored() {
    let mut wire = Wire::new();
    wire.send(0, b"ab")
        .send(1 << 30, b"zz")
        .acknowledge(1 << 30, 512);
    wire.push(
        Side::Server,
        Segment {
            rst: true,
            ..segment(77, b"")
        },
    );
    assert_eq!(wire.send(2, b"cd").text(), "abcd");
    assert!(!wire.connection.is_over());
    wire.push(
        Side::Server,
        Segment {
            rst: true,
            ..segment(4, b"")
        },
    );
    assert!(wire.connection.is_over());
}

#[test]
fn after_an_overflow_the_stream_is_picked_up_at_any_distance() {
    let mut wire = Wire::new();
    wire.send(0, b"ab").connection.allow_for_loss();
    wire.send(3 << 30, b"yz").send((3 << 30) + 2, b"!");
    assert_eq!(wire.text(), format!("ab<Lost({})>yz!", u64::MAX));
}

#[test]
fn the_end_waits_for_the_data_before_it() {
    let mut wire = Wire::new();
    wire.push(
        Side::Server,
        Segment {
            fin: true,
            ..segment(2, b"")
        },
    );
    assert!(!wire.connection.is_over());
    assert_eq!(wire.send(0, b"ab").acknowledge(3, 512).text(), "ab<End>");
}

#[test]
fn unacknowledged_data_or_a_full_window_is_a_backlog() {
    let mut wire = Wire::new();
    assert!(
        wire.acknowledge(0, 512)
            .send(0, b"ab")
            .connection
            .is_backlogged()
    );
    assert!(wire.acknowledge(2, 0).connection.is_backlogged());
    assert!(!wire.acknowledge(2, 512).connection.is_backlogged());
}
