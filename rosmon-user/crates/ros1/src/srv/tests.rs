use super::*;

type Frame = (Part, u32, Vec<u8>);

#[derive(Default)]
struct Notes {
    wanted: usize,
    frames: Vec<Frame>,
    troubles: Vec<FramingError>,
}

impl Listener for Notes {
    fn wanted(&self, _: Part, _: &[u8]) -> usize {
        self.wanted
    }

    fn frame(&mut self, part: Part, length: u32, known: &[u8]) {
        self.frames.push((part, length, known.to_vec()));
    }

    fn trouble(&mut self, trouble: FramingError) {
        self.troubles.push(trouble);
    }
}

fn on_the_wire((part, length, body): &Frame) -> (Side, Vec<u8>) {
    let (side, ok): (_, &[u8]) = match part {
        Part::Request => (Side::Client, &[]),
        Part::Response => (Side::Server, &[1]),
        Part::Error => (Side::Server, &[0]),
    };
    (side, [ok, &length.to_le_bytes(), body].concat())
}

fn data(bytes: &[u8]) -> Chunk<'_> {
    Chunk::Data { bytes, trimmed: 0 }
}

fn random_calls(random: &mut fastrand::Rng) -> Vec<Frame> {
    let mut frames = Vec::new();
    for _ in 0..8 {
        let answer = [Part::Response, Part::Error][random.usize(..2)];
        for part in [Part::Request, answer] {
            let length = [0, 1, random.u32(..300)][random.usize(..3)];
            frames.push((part, length, (0..length).map(|_| random.u8(..)).collect()));
        }
    }
    frames
}

#[test]
fn frames_are_the_same_however_segments_cut_them() {
    for seed in 0..200 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (sent, mut framer) = (random_calls(&mut random), Framer::default());
        let mut notes = Notes {
            wanted: usize::MAX,
            ..Notes::default()
        };
        for (side, bytes) in sent.iter().map(on_the_wire) {
            for piece in bytes.chunks(random.usize(1..100)) {
                framer.push(side, data(piece), &mut notes);
            }
        }
        assert_eq!((notes.frames, notes.troubles), (sent, vec![]), "{seed}");
    }
}

#[test]
fn a_lost_segment_never_invents_a_frame_nor_hides_one_in_silence() {
    for seed in 0..500 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (sent, mut framer) = (random_calls(&mut random), Framer::default());
        let mut notes = Notes {
            wanted: random.usize(..200),
            ..Notes::default()
        };
        let damaged = random.usize(..sent.len() - 2);
        for (index, (side, bytes)) in sent.iter().map(on_the_wire).enumerate() {
            let pieces = bytes.chunks(random.usize(1..50));
            let lost = (index == damaged).then(|| random.usize(..pieces.len()));
            for (position, piece) in pieces.enumerate() {
                let chunk = match lost == Some(position) {
                    true => Chunk::Lost(piece.len() as u64),
                    false => data(piece),
                };
                framer.push(side, chunk, &mut notes);
            }
        }
        let mut expected = sent;
        if !notes.troubles.is_empty() {
            assert_eq!(notes.troubles, [FramingError::Lost], "{seed}");
            expected.drain(damaged..=damaged | 1);
        }
        assert_eq!(notes.frames.len(), expected.len(), "{seed}");
        for (seen, sent) in notes.frames.iter().zip(&expected) {
            assert_eq!((seen.0, seen.1), (sent.0, sent.1), "{seed}");
            assert!(sent.2.starts_with(&seen.2), "{seed}");
        }
    }
}

#[test]
fn no_more_is_kept_of_a_huge_request_than_is_wanted_or_allowed() {
    let segment = vec![7; 1 << 20];
    for (wanted, kept) in [(0, 1 << 20), (usize::MAX, MAX_KEPT)] {
        let mut notes = Notes {
            wanted,
            ..Notes::default()
        };
        let mut framer = Framer::default();
        framer.push(Side::Client, data(&MAX_MESSAGE.to_le_bytes()), &mut notes);
        for _ in 0..100 {
            framer.push(Side::Client, data(&segment), &mut notes);
        }
        let sizes: Vec<_> = notes.frames.iter().map(|frame| frame.2.len()).collect();
        assert_eq!((sizes, framer.buffered()), (vec![kept], 0));
        let remaining = u64::from(MAX_MESSAGE) - (100 << 20);
        assert_eq!(framer.unwanted(Side::Client), remaining);
    }
}

#[test]
fn a_length_past_the_limit_is_trouble() {
    let mut notes = Notes::default();
    Framer::default().push(Side::Server, data(&[1, 255, 255, 255, 255]), &mut notes);
    assert_eq!(notes.troubles, [FramingError::TooLong(u32::MAX)]);
}
