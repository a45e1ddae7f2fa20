//! Definitions and bodies for the unit tests.

use super::{Definition, DefinitionError};

/// The text of a root type `p/Root`, in which `--Name` opens the type `p/Name`.
pub fn parse(text: &str) -> Result<Definition, DefinitionError> {
    let opening = format!("\n{}\nMSG: p/", "=".repeat(80));
    Definition::parse("p/Root", &text.replace("\n--", &opening))
}

pub const IMAGE: &str = "p/Header header\nuint32 height\nuint32 width\nstring encoding\n\
    uint8 is_bigendian\nuint32 step\nuint8[] data\n\
    --Header\nuint32 seq\ntime stamp\nstring frame_id";

/// An `IMAGE` of width 1280, from the frame "cam", up to its pixels.
pub fn image_start(pixels: u32) -> Vec<u8> {
    let pieces: [&[u8]; 6] = [
        &words(&[7, 12, 500, 3]),
        b"cam",
        &words(&[720, 1280, 4]),
        b"rgb8",
        &[0],
        &words(&[3840, pixels]),
    ];
    pieces.concat()
}

pub fn words(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

/// `levels` types, each made of `fields` with `T` standing for the next type,
/// and then one made of `last`.
pub fn nested(levels: usize, fields: &str, last: &str) -> String {
    let level = |n| format!("{}\n--T{n}\n", fields.replace('T', &format!("T{n}")));
    (0..levels).map(level).collect::<String>() + last
}
