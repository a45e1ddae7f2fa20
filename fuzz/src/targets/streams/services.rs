//! The requests and responses of a service connection.

use arbitrary::Result;
use rosmon_net::{Chunk, Side};
use rosmon_ros1::srv::{Framer, FramingError, Listener, Part};

use super::next_body;
use crate::targets::segments;

/// Compares each frame with the plainest reading, until there is a hole or trouble.
struct Expecting<'a> {
    rest: Option<&'a [u8]>,
    wanted: usize,
}

impl Listener for Expecting<'_> {
    fn wanted(&self, _: Part, _: &[u8]) -> usize {
        self.wanted
    }

    fn frame(&mut self, part: Part, length: u32, known: &[u8]) {
        assert!(known.len() <= length as usize);
        let Some(mut rest) = self.rest.take() else {
            return;
        };
        if part != Part::Request {
            assert_eq!(part == Part::Error, rest.split_off_first() == Some(&0));
        }
        if let Some(body) = next_body(&mut rest) {
            assert!(body.len() == length as usize && body.starts_with(known));
            self.rest = Some(rest);
        }
    }

    fn trouble(&mut self, _: FramingError) {
        self.rest = None;
    }
}

pub fn frames(dice: u8, stream: &[u8]) -> Result<()> {
    let mut from = [Side::Client, Side::Server][usize::from(dice % 2)];
    let mut framer = Framer::default();
    let mut listener = Expecting {
        rest: Some(stream),
        wanted: [usize::MAX, 0, 6][usize::from(dice % 3)],
    };
    for bytes in segments(stream, dice) {
        let last = bytes[bytes.len() - 1];
        listener.rest.take_if(|_| last >= 0xfc);
        let chunk = match last {
            0xff => Chunk::Lost(bytes.len() as u64),
            0xfe => Chunk::Data { bytes, trimmed: 7 },
            _ => Chunk::Data { bytes, trimmed: 0 },
        };
        from = match last {
            0xfd => Side::Client,
            0xfc => Side::Server,
            _ => from,
        };
        framer.push(from, chunk, &mut listener);
        assert!(framer.buffered() <= stream.len());
    }
    Ok(())
}
