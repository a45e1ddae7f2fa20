use rosmon_msg::Definition;

use super::*;

fn framed(body: &[u8]) -> Vec<u8> {
    [&(body.len() as u32).to_le_bytes(), body].concat()
}

/// A `uint32 id` and a `uint8[] data`.
fn body(id: u32, data: &[u8]) -> Vec<u8> {
    [id.to_le_bytes().to_vec(), framed(data)].concat()
}

struct Reader {
    framer: Framer,
    definition: Option<Definition>,
    ids: Vec<u32>,
    troubles: Vec<FramingError>,
}

impl Reader {
    fn new(framer: Framer) -> Self {
        let definition = Definition::parse("test/Blob", "uint32 id\nuint8[] data").ok();
        Self {
            framer,
            definition,
            ids: Vec::new(),
            troubles: Vec::new(),
        }
    }

    fn push(&mut self, bytes: &[u8], trimmed: usize) {
        let framing = Framing {
            definition: self.definition.as_ref(),
            wanted: usize::MAX,
        };
        self.framer
            .push(bytes, trimmed as u32, framing, &mut |framed| match framed {
                Framed::Message { known, .. } => self.ids.push(length_at(known, 0).unwrap()),
                Framed::FramingError(trouble) => self.troubles.push(trouble),
            });
    }

    fn lose(&mut self, count: u64) {
        self.framer.lose(count, &mut |framed| match framed {
            Framed::Message { .. } => panic!("a hole is no message"),
            Framed::FramingError(trouble) => self.troubles.push(trouble),
        });
    }
}

#[test]
fn joined_at_any_byte_every_whole_message_is_found() {
    for seed in 0..400 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (mut stream, mut starts) = (Vec::new(), Vec::new());
        for id in 0..30 {
            let mut data = vec![0; random.choice([0, 3, 40, 700, 20_000]).unwrap()];
            if seed % 2 == 0 {
                random.fill(&mut data);
            }
            starts.push(stream.len());
            stream.extend(framed(&body(1000 + id, &data)));
        }
        let join = random.usize(..=starts[20]);
        let mut reader = Reader::new(Framer::in_mid_stream());
        for segment in stream[join..].chunks(random.choice([7, 1448, 65_483]).unwrap()) {
            reader.push(segment, 0);
        }
        let first = starts.partition_point(|&start| start < join) as u32;
        assert_eq!(
            reader.ids,
            Vec::from_iter(1000 + first..1030),
            "seed {seed}"
        );
        assert_eq!(reader.troubles, []);
    }
}

#[test]
fn a_lone_message_is_sure_by_itself_with_or_without_a_definition() {
    for (size, has_definition) in [(0, true), (0, false), (200_000, true), (200_000, false)] {
        let mut reader = Reader::new(Framer::in_mid_stream());
        reader.definition.take_if(|_| !has_definition);
        for segment in framed(&body(7, &vec![0; size])).chunks(32_768) {
            reader.push(segment, 0);
        }
        assert_eq!(
            reader.ids,
            [7],
            "{size} bytes, definition: {has_definition}"
        );
    }
}

#[test]
fn a_trimmed_message_is_found_and_given_from_its_prefix() {
    let mut reader = Reader::new(Framer::in_mid_stream());
    for id in [1, 2] {
        let message = framed(&body(id, &[9; 100_000]));
        reader.push(&message[..132], 60_000 - 132);
        reader.push(&[], message.len() - 60_000);
    }
    assert_eq!((reader.ids, reader.troubles), (vec![1, 2], vec![]));
}

#[test]
fn a_trim_over_a_boundary_is_trouble() {
    let mut reader = Reader::new(Framer::at_boundary());
    reader.push(&framed(&body(1, b"abc")), 500);
    assert_eq!(
        (reader.ids, reader.troubles),
        (vec![1], vec![FramingError::Mistrimmed])
    );
}

#[test]
fn a_malformed_message_costs_only_itself() {
    for junk in [
        framed(b"junk junk junk"),
        500_000_000_u32.to_le_bytes().repeat(3),
        vec![255; 9],
    ] {
        let mut reader = Reader::new(Framer::at_boundary());
        for segment in [framed(&body(1, b"a")), junk, framed(&body(2, b"b"))] {
            reader.push(&segment, 0);
        }
        assert_eq!(reader.ids, [1, 2]);
        assert!(
            matches!(reader.troubles[..], [FramingError::Malformed(_)]),
            "{:?}",
            reader.troubles
        );
    }
}

#[test]
fn a_hole_inside_a_message_keeps_the_boundary() {
    let mut reader = Reader::new(Framer::at_boundary());
    let first = framed(&body(1, &[0; 100]));
    reader.push(&first[..50], 0);
    reader.lose(20);
    assert!(!reader.framer.is_searching());
    reader.push(&[&first[70..], &framed(&body(2, b""))].concat(), 0);
    assert_eq!(
        (reader.ids, reader.troubles),
        (vec![2], vec![FramingError::Lost])
    );
}

#[test]
fn a_header_is_read_a_byte_at_a_time_and_leaves_the_rest() {
    let stream = [
        Header::encode(&[("topic", "/a=b"), ("latching", "1")]),
        vec![42],
    ]
    .concat();
    let (last, early) = (&stream[stream.len() - 2..], &stream[..stream.len() - 2]);
    let mut reader = HeaderReader::default();
    for mut byte in early.chunks(1) {
        assert_eq!(reader.push(&mut byte), Ok(None));
    }
    let mut rest = last;
    let header = reader.push(&mut rest).unwrap().unwrap();
    assert_eq!(
        (header.get("topic").as_deref(), header.is_latching()),
        (Some("/a=b"), true)
    );
    assert_eq!(rest, [42]);
}

#[test]
fn a_malformed_header_names_its_fault() {
    let too_long = HeaderReader::default().push(&mut &b"HTTP/1.1"[..]);
    assert!(matches!(too_long, Err(HeaderError::TooLong(_))));
    assert_eq!(
        Header::new(framed(b"topic")).validate(),
        Err(HeaderError::NoEquals)
    );
    assert_eq!(
        Header::new(vec![9, 0, 0, 0, b'a']).validate(),
        Err(HeaderError::Overrun)
    );
}
