use super::*;

const CYCLONE: [u8; 2] = [0x01, 0x10];
const FAST: [u8; 2] = [0x01, 0x0f];
const PARTICIPANT: [u8; 12] = *b"participant!";
/// What a first IP fragment holds of a UDP payload, at an MTU of 1500.
const FIRST_FRAGMENT: usize = 1472;
const PREFIX: usize = 40;

const SKIPPED: [u8; 4] = [0, 0, 1, 0x03];
const TRIMMED: [u8; 4] = [0, 0, 2, 0x03];
const WATCHED: [u8; 4] = [0, 0, 3, 0x03];
const NEW: [u8; 4] = [0, 0, 4, 0x03];
const VENDORS: [u8; 4] = [0, 0, 5, 0x43];
const DISCOVERY: [u8; 4] = [0, 0, 3, 0xc2];
const LIVELINESS: [u8; 4] = [0, 2, 0, 0xc2];

fn mode_of(key: &WriterKey) -> Option<WriterMode> {
    let modes = [
        (SKIPPED, WriterMode::SKIP),
        (LIVELINESS, WriterMode::SKIP),
        (TRIMMED, WriterMode::prefix(PREFIX as u32)),
        (WATCHED, WriterMode::FULL),
    ];
    let guid = |entity: &[u8]| [&PARTICIPANT, entity].concat().try_into().unwrap();
    let mut modes = modes.into_iter();
    modes.find_map(|(entity, mode)| (WriterKey::new(guid(&entity)) == *key).then_some(mode))
}

#[derive(Clone)]
struct Datagram {
    bytes: Vec<u8>,
    is_big_endian: bool,
}

impl Datagram {
    fn from(vendor: [u8; 2]) -> Self {
        Self {
            bytes: [&b"RTPS\x02\x03"[..], &vendor, &PARTICIPANT].concat(),
            is_big_endian: false,
        }
    }

    fn number(&self, value: usize, size: usize) -> Vec<u8> {
        let mut bytes = value.to_le_bytes()[..size].to_vec();
        if self.is_big_endian {
            bytes.reverse();
        }
        bytes
    }

    fn with(mut self, kind: u8, flags: u8, body: &[&[u8]]) -> Self {
        let body = body.concat();
        let length = self.number(body.len(), 2);
        let flags = flags | u8::from(!self.is_big_endian);
        self.bytes
            .extend([&[kind, flags], &*length, &body].concat());
        self
    }

    fn timestamp(self) -> Self {
        self.with(INFO_TS, 0, &[&[7; 8]])
    }

    fn data_with(self, flags: u8, writer: [u8; 4], rest: usize) -> Self {
        let to_qos = self.number(16, 2);
        let body: [&[u8]; 6] = [&[0; 2], &to_qos, &[0; 4], &writer, &[1; 8], &vec![9; rest]];
        self.with(DATA, flags, &body)
    }

    fn data(self, writer: [u8; 4], size: usize) -> Self {
        self.timestamp().data_with(0x04, writer, size)
    }

    fn fragments(self, writer: [u8; 4], first: usize, count: usize, size: usize) -> Self {
        let numbers = [(first, 4), (count, 2), (size, 2), (3_000_000, 4)];
        let numbers = numbers
            .map(|(value, size)| self.number(value, size))
            .concat();
        let (to_qos, sample) = (self.number(28, 2), vec![9; count * size]);
        let body: [&[u8]; 7] = [
            &[0; 2], &to_qos, &[0; 4], &writer, &[1; 8], &numbers, &sample,
        ];
        self.with(DATA_FRAG, 0, &body)
    }

    fn control(self, kind: u8, writer: [u8; 4]) -> Self {
        self.with(kind, 0, &[&[0; 4], &writer, &[1; 20]])
    }

    fn statistics(self) -> Self {
        self.with(0x80, 0, &[&[3; 56]])
    }

    fn len(&self) -> usize {
        self.bytes.len()
    }

    fn kept_seeing(&self, seen: usize) -> usize {
        let start = &self.bytes[..seen.min(self.len())];
        keep(&start, self.len() as u32, mode_of).unwrap() as usize
    }

    fn kept(&self) -> usize {
        self.kept_seeing(usize::MAX)
    }

    fn is_kept_whole(&self) -> bool {
        self.kept() == self.len()
    }
}

#[test]
fn other_datagrams_are_not_taken_for_rtps() {
    for bytes in [&b""[..], b"RTPS", b"RTPX and twenty more bytes"] {
        assert_eq!(keep(&bytes, bytes.len() as u32, mode_of), None);
    }
}

#[test]
fn each_kind_of_writer_is_copied_or_not() {
    for (writer, is_wanted) in [
        (WATCHED, true),
        (NEW, true),
        (DISCOVERY, true),
        (SKIPPED, false),
        (LIVELINESS, false),
        (VENDORS, false),
    ] {
        for start in [CYCLONE, FAST].map(Datagram::from) {
            for datagram in [
                start.clone().data(writer, 3000),
                start.clone().fragments(writer, 7, 2, 1344),
                start.clone().control(HEARTBEAT, writer),
                start.clone().control(GAP, writer),
            ] {
                let expected = if is_wanted { datagram.len() } else { 0 };
                assert_eq!(datagram.kept(), expected, "{writer:?}");
                assert_eq!(datagram.kept_seeing(FIRST_FRAGMENT), expected, "{writer:?}");
            }
        }
    }
}

#[test]
fn only_acknowledgements_that_may_be_for_rosmon_are_copied() {
    let to = |writer| Datagram::from(FAST).control(ACKNACK, writer);
    assert_eq!(to(WATCHED).kept(), 0);
    assert!(to(DISCOVERY).is_kept_whole());
    assert!(to([OWN_KEY, 0, 1, 0x03]).is_kept_whole());
    assert!(to(SKIPPED).control(ACKNACK, DISCOVERY).is_kept_whole());
}

#[test]
fn a_prefix_is_counted_from_the_samples_start_in_both_byte_orders() {
    for is_big_endian in [false, true] {
        let start = || Datagram {
            is_big_endian,
            ..Datagram::from(CYCLONE)
        };
        assert_eq!(start().data(TRIMMED, 900).kept(), 20 + 12 + 24 + PREFIX);
        assert!(start().data(TRIMMED, 8).is_kept_whole());
        assert_eq!(start().fragments(TRIMMED, 1, 3, 900).kept(), 56 + PREFIX);
        assert_eq!(start().fragments(TRIMMED, 2, 3, 32).kept(), 56 + 8);
        assert_eq!(start().fragments(TRIMMED, 2, 3, PREFIX).kept(), 0);
        assert!(start().data_with(INLINE_QOS, TRIMMED, 900).is_kept_whole());
    }
}

#[test]
fn what_trails_a_large_fragment_does_not_get_it_copied() {
    for (first, expected) in [(1, 56 + PREFIX), (2, 0)] {
        let fast = Datagram::from(FAST).fragments(TRIMMED, first, 1, 65_324);
        let cyclone = Datagram::from(CYCLONE).fragments(TRIMMED, first, 10, 1344);
        for datagram in [
            fast.clone().statistics(),
            fast.clone().control(HEARTBEAT, TRIMMED),
            fast.control(HEARTBEAT, TRIMMED).statistics(),
            cyclone.control(HEARTBEAT, TRIMMED),
        ] {
            assert_eq!(datagram.kept(), expected);
            assert_eq!(datagram.kept_seeing(FIRST_FRAGMENT), expected);
        }
    }
}

#[test]
fn a_trimmed_writers_gaps_and_nearby_heartbeats_are_copied() {
    let after = |size| Datagram::from(CYCLONE).data(TRIMMED, size);
    assert!(after(400).control(HEARTBEAT, TRIMMED).is_kept_whole());
    assert!(after(9000).control(GAP, TRIMMED).is_kept_whole());
}

#[test]
fn a_packed_datagram_is_cut_after_its_last_wanted_byte() {
    let wanted = Datagram::from(CYCLONE).data(SKIPPED, 80).data(WATCHED, 80);
    let packed = wanted.clone().data(SKIPPED, 80).statistics();
    assert_eq!(packed.kept(), wanted.len());
}

#[test]
fn a_sample_that_may_hide_in_a_later_ip_fragment_is_copied() {
    let two = |vendor, first, second| Datagram::from(vendor).data(first, 3000).data(second, 8);
    for datagram in [two(CYCLONE, SKIPPED, WATCHED), two(FAST, TRIMMED, TRIMMED)] {
        assert_eq!(datagram.kept_seeing(FIRST_FRAGMENT), datagram.len());
    }
    assert_eq!(two(FAST, SKIPPED, SKIPPED).kept_seeing(FIRST_FRAGMENT), 0);
}

#[test]
fn a_datagram_that_cannot_be_walked_to_its_end_is_copied_whole() {
    let start = || Datagram::from(CYCLONE);
    let crowded = (0..MAX_SUBMESSAGES).fold(start(), |so_far, _| so_far.data(SKIPPED, 8));
    assert!(crowded.is_kept_whole());
    let relayed = start().with(INFO_SRC, 0, &[&[5; 20]]).data(SKIPPED, 80);
    assert!(relayed.is_kept_whole());
}

#[test]
fn an_encrypted_datagram_shows_only_that_it_is() {
    for kind in FIRST_SECURE..=LAST_SECURE {
        let datagram = Datagram::from(FAST).timestamp().with(kind, 0, &[&[5; 900]]);
        assert_eq!(datagram.kept(), 20 + 12 + 4);
    }
}

#[test]
fn a_length_of_zero_means_the_rest_but_for_an_empty_timestamp() {
    let untimed = Datagram::from(CYCLONE).with(INFO_TS, 0x02, &[]);
    let mut datagram = untimed.data_with(0x04, WATCHED, 500);
    datagram.bytes[26..28].fill(0);
    assert!(datagram.is_kept_whole());
}

#[test]
fn no_wanted_byte_is_cut_however_samples_are_packed_and_fragmented() {
    for seed in 0..2_000 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (mut datagram, mut needed) = (Datagram::from(CYCLONE), 0);
        datagram.is_big_endian = random.bool();
        for _ in 0..random.usize(1..20) {
            let writer = random.choice([SKIPPED, SKIPPED, TRIMMED, WATCHED]).unwrap();
            let size = 4 * random.usize(1..400);
            datagram = datagram.data(writer, size);
            match writer {
                WATCHED => needed = datagram.len(),
                TRIMMED => needed = datagram.len() - size.saturating_sub(PREFIX),
                _ => {}
            }
        }
        let kept = datagram.kept_seeing(random.usize(20..2 * datagram.len()));
        assert!([needed, datagram.len()].contains(&kept), "seed {seed}");
    }
}

#[test]
fn a_damaged_datagram_is_never_overrun() {
    let sound = Datagram::from(CYCLONE).fragments(TRIMMED, 1, 1, 16);
    let sound = sound.control(HEARTBEAT, TRIMMED).data(TRIMMED, 60);
    for seed in 0..20_000 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut datagram = sound.clone();
        for _ in 0..random.usize(1..8) {
            let byte = [0, 0xff, random.u8(..)][random.usize(..3)];
            datagram.bytes[random.usize(4..sound.len())] = byte;
        }
        datagram.bytes.truncate(random.usize(20..=sound.len()));
        assert!(datagram.kept() <= datagram.len(), "seed {seed}");
    }
}
