//! TCPROS: the header, the framer, and the search for a boundary.

use std::sync::LazyLock;

use arbitrary::Result;
use rosmon_msg::{Definition, Fit};
use rosmon_ros1::tcpros::{Framed, Framer, Framing, Header, HeaderReader};

use super::next_body;
use crate::targets::segments;

static DEFINITIONS: LazyLock<[Option<Definition>; 4]> = LazyLock::new(|| {
    let parse = |text| Some(Definition::parse("p/T", text).expect(text));
    [
        None,
        parse("string data"),
        parse("uint16 x"),
        parse("uint8 a\nstring[] names\nuint16[] values"),
    ]
});

fn framing(dice: u8) -> Framing<'static> {
    Framing {
        definition: DEFINITIONS[usize::from(dice % 4)].as_ref(),
        wanted: [usize::MAX, 0, 6][usize::from(dice % 3)],
    }
}

/// A header is the same however it is cut, and takes no byte of what follows.
pub fn header(dice: u8, stream: &[u8]) -> Result<()> {
    let (mut reader, mut taken) = (HeaderReader::default(), 0);
    let mut expected = stream;
    let fields = next_body(&mut expected);
    for mut segment in segments(stream, dice) {
        taken += segment.len();
        match reader.push(&mut segment) {
            Ok(None) => assert!(segment.is_empty()),
            Ok(Some(header)) => {
                assert_eq!(
                    Some(&header),
                    fields.map(|it| Header::new(it.into())).as_ref()
                );
                assert_eq!(&stream[taken - segment.len()..], expected);
                let _ = (header.validate(), header.definition());
                break;
            }
            Err(_) => return Ok(()),
        }
    }
    // The filter has kept only its start.
    let (mut start, rest) = stream.split_at(stream.len().min(dice.into()));
    let mut reader = HeaderReader::default();
    if let Ok(None) = reader.push(&mut start)
        && let Ok(Some(header)) = reader.pass(&mut (rest.len() as u32))
    {
        assert_eq!(header.validate(), Ok(()));
    }
    Ok(())
}

/// Up to the first malformed message, the framer gives what the plainest reading does.
pub fn from_the_start(dice: u8, stream: &[u8]) -> Result<()> {
    let (mut framer, framing) = (Framer::at_boundary(), framing(dice));
    let (mut rest, mut is_in_step) = (stream, true);
    for segment in segments(stream, dice) {
        framer.push(segment, 0, framing, &mut |framed| {
            let Some(body) = next_body(&mut rest).filter(|_| is_in_step) else {
                return is_in_step = false;
            };
            match framed {
                Framed::Message { length, known } => {
                    assert_eq!(length as usize, body.len());
                    assert!(body.starts_with(known));
                    assert!(known.len() >= framing.wanted.min(body.len()));
                }
                Framed::FramingError(_) => {
                    let fit = framing.definition.map(|it| it.fit(body.len() as u32, body));
                    assert_eq!(fit, Some(Fit::Wrong));
                    is_in_step = false;
                }
            }
        });
    }
    assert!(
        !is_in_step || next_body(&mut rest).is_none(),
        "one was left out"
    );
    Ok(())
}

/// Joined late, and with segments trimmed and lost, it gives only what the stream holds.
pub fn with_holes(dice: u8, stream: &[u8]) -> Result<()> {
    let (mut framer, framing) = (Framer::in_mid_stream(), framing(dice));
    let mut check = |framed: Framed<'_>| {
        if let Framed::Message { length, known } = framed {
            assert!(known.len() <= length as usize && known.len() <= stream.len());
        }
    };
    for segment in segments(stream, dice) {
        match segment[segment.len() - 1] {
            0xff => framer.lose(segment.len() as u64, &mut check),
            0xfe => framer.push(segment, 7, framing, &mut check),
            0xfd => framer.push(segment, 20_000, framing, &mut check),
            _ => framer.push(segment, 0, framing, &mut check),
        }
        assert!(framer.buffered() <= stream.len());
    }
    Ok(())
}
