use std::ops::Range;

use super::*;

const PREFIX: usize = 300;
/// Close to the wrap, so that every test crosses it.
const FIRST_SEQUENCE: u32 = u32::MAX - 70_000;

struct Stream {
    bytes: Vec<u8>,
    frames: Vec<Range<usize>>,
}

impl Stream {
    fn of(lengths: impl IntoIterator<Item = usize>, random: &mut fastrand::Rng) -> Self {
        let (mut bytes, mut frames) = (Vec::new(), Vec::new());
        for length in lengths {
            let start = bytes.len();
            bytes.extend((length as u32).to_le_bytes());
            bytes.resize(start + 4 + length, 0);
            random.fill(&mut bytes[start + 4..]);
            frames.push(start..bytes.len());
        }
        Self { bytes, frames }
    }

    /// As TCP cuts it when the subscriber keeps up: each message starts a segment.
    fn aligned_segments(&self) -> Vec<Range<usize>> {
        let cut = |frame: &Range<usize>| {
            let end = frame.end;
            frame
                .clone()
                .step_by(65_483)
                .map(move |start| start..end.min(start + 65_483))
        };
        self.frames.iter().flat_map(cut).collect()
    }

    /// Which bytes leave the kernel.
    fn filter(&self, start: Option<Cursor>, mode: Mode, segments: &[Range<usize>]) -> Vec<bool> {
        let (mut copied, mut cursor) = (vec![false; self.bytes.len()], start);
        for segment in segments {
            let sequence = FIRST_SEQUENCE.wrapping_add(segment.start as u32);
            let payload = &self.bytes[segment.clone()];
            let before = cursor.unwrap_or_else(|| Cursor::joining(&mode, sequence, &payload));
            let (keep, after) = before.keep_prefixes(&mode, sequence, &payload);
            let from = before.excerpt_offset(sequence, keep).unwrap_or(0);
            copied[segment.start..][from as usize..keep as usize].fill(true);
            cursor = Some(after);
        }
        copied
    }

    fn assert_prefixes_copied(&self, copied: &[bool], first_frame: usize) {
        for frame in &self.frames[first_frame..] {
            let small = frame.len() < MIN_TRIMMED as usize + 4;
            let wanted = if small { frame.len() } else { 4 + PREFIX };
            assert!(
                copied[frame.start..][..wanted].iter().all(|&byte| byte),
                "{frame:?}"
            );
        }
    }
}

fn count(copied: &[bool]) -> usize {
    copied.iter().filter(|&&byte| byte).count()
}

#[test]
fn from_the_handshake_only_the_header_and_each_prefix_are_copied() {
    let stream = Stream::of([20_000, 500_000, 500_000], &mut fastrand::Rng::with_seed(1));
    let start = Cursor::at_handshake(FIRST_SEQUENCE);
    let copied = stream.filter(
        Some(start),
        Mode::prefix(PREFIX as u32, 0),
        &stream.aligned_segments(),
    );
    stream.assert_prefixes_copied(&copied, 0);
    assert_eq!(count(&copied), 20_004 + 2 * (4 + PREFIX));
}

#[test]
fn no_prefix_is_lost_however_segments_are_cut_repeated_or_reordered() {
    for seed in 0..200 {
        let mut random = fastrand::Rng::with_seed(seed);
        let lengths: Vec<_> = (0..20)
            .map(|_| random.choice([0, 5, 900, 40_000, 70_000]).unwrap())
            .collect();
        let stream = Stream::of(lengths, &mut random);
        let (mut segments, mut start) = (Vec::new(), 0);
        while start < stream.bytes.len() {
            let longest = random.choice([3, 1448, 65_483]).unwrap();
            let end = stream.bytes.len().min(start + random.usize(1..=longest));
            segments.push(start..end);
            start = end;
        }
        for _ in 0..seed % 4 {
            let at = random.usize(1..segments.len());
            segments.swap(at - 1, at);
            segments.insert(at, segments[random.usize(..at)].clone());
        }
        let start = Cursor::at_handshake(FIRST_SEQUENCE);
        let copied = stream.filter(Some(start), Mode::prefix(PREFIX as u32, 40_000), &segments);
        stream.assert_prefixes_copied(&copied, 0);
    }
}

#[test]
fn a_link_joined_between_messages_is_trimmed_from_the_first() {
    let stream = Stream::of([500_000; 3], &mut fastrand::Rng::with_seed(2));
    let copied = stream.filter(
        None,
        Mode::prefix(PREFIX as u32, 0),
        &stream.aligned_segments(),
    );
    assert_eq!(count(&copied), 3 * (4 + PREFIX));
}

#[test]
fn a_link_joined_inside_a_message_is_found_again_by_its_typical_length() {
    let lengths = [500_000, 510_000, 490_000, 505_000, 495_000];
    let stream = Stream::of(lengths, &mut fastrand::Rng::with_seed(3));
    let segments = stream.aligned_segments();
    let copied = stream.filter(None, Mode::prefix(PREFIX as u32, 500_000), &segments[1..]);
    stream.assert_prefixes_copied(&copied, 1);
    assert_eq!(count(&copied[stream.frames[2].start..]), 3 * (4 + PREFIX));
}

#[test]
fn a_backlogged_link_is_found_by_a_landmark_and_then_copies_only_prefixes() {
    // The first landmark is stale, and the second still ahead.
    for (lengths, landmark) in [
        ([500_000; 5], 0),
        ([500_000, 510_000, 490_000, 505_000, 495_000], 2),
    ] {
        let stream = Stream::of(lengths, &mut fastrand::Rng::with_seed(5));
        let end = stream.bytes.len();
        let segments: Vec<_> = (600_000..end)
            .step_by(65_483)
            .map(|at| at..end.min(at + 65_483))
            .collect();
        let landmark = FIRST_SEQUENCE.wrapping_add(stream.frames[landmark].start as u32);
        let copied = stream.filter(
            None,
            Mode {
                landmark,
                ..Mode::prefix(PREFIX as u32, 500_000)
            },
            &segments,
        );
        stream.assert_prefixes_copied(&copied, 2);
        assert_eq!(count(&copied[stream.frames[2].start..]), 3 * (4 + PREFIX));
    }
}

#[test]
fn an_unwatched_link_shows_its_header_and_no_message() {
    let stream = Stream::of([2_000, 48, 48], &mut fastrand::Rng::with_seed(4));
    let mut cursor = Cursor::at_handshake(FIRST_SEQUENCE);
    let kept = [0..1448, 1448..2056, 2056..2108].map(|segment| {
        let sequence = FIRST_SEQUENCE.wrapping_add(segment.start as u32);
        let keep;
        (keep, cursor) = cursor.keep_handshake(sequence, &&stream.bytes[segment]);
        keep
    });
    assert_eq!(kept, [1448, 556, 0]);
}

#[test]
fn an_unwatched_link_shows_all_of_a_header_whose_length_comes_in_pieces() {
    let stream = Stream::of([2_000], &mut fastrand::Rng::with_seed(4));
    let mut cursor = Cursor::at_handshake(FIRST_SEQUENCE);
    for segment in [0..0, 0..1, 1..4, 4..2004] {
        let sequence = FIRST_SEQUENCE.wrapping_add(segment.start as u32);
        let keep;
        (keep, cursor) = cursor.keep_handshake(sequence, &&stream.bytes[segment.clone()]);
        assert_eq!(keep as usize, segment.len());
    }
}
