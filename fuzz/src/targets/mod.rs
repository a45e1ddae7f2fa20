//! Each takes any bytes, and panics only where rosmon is at fault.

pub mod calls;
pub mod captures;
pub mod cdr;
pub mod engine;
pub mod files;
pub mod gate;
pub mod libraries;
pub mod messages;
pub mod node;
pub mod rosbag2;
pub mod rows;
pub mod rtps;
pub mod scenarios;
pub mod streams;
pub mod trimming;

pub type Target = fn(&[u8]);

pub const ALL: [(&str, Target); 15] = [
    ("calls", calls::run),
    ("captures", captures::run),
    ("cdr", cdr::run),
    ("engine", engine::run),
    ("files", files::run),
    ("gate", gate::run),
    ("messages", messages::run),
    ("node", node::run),
    ("rosbag2", rosbag2::run),
    ("rows", rows::run),
    ("rtps", rtps::run),
    ("scenarios", scenarios::run),
    ("streams", streams::run),
    ("trimming", trimming::run),
    ("libraries", libraries::run),
];

/// Stands between the parts of an input. No UTF-8 text holds it.
pub const DIVIDER: &[u8; 4] = b"\xff\xfe|\xff";

/// The first `N - 1` parts, and the rest. Those that are missing are empty.
fn parts<const N: usize>(mut input: &[u8]) -> [&[u8]; N] {
    std::array::from_fn(|index| {
        let rest = std::mem::take(&mut input);
        match rest.array_windows().position(|it| it == DIVIDER) {
            Some(at) if index + 1 < N => {
                input = &rest[at + DIVIDER.len()..];
                &rest[..at]
            }
            _ => rest,
        }
    })
}

/// Cuts bytes as a network might, in a way that `dice` settles.
fn segments(mut bytes: &[u8], dice: u8) -> impl Iterator<Item = &[u8]> {
    let (most, mut state) = (1 << (dice % 11), u32::from(dice));
    std::iter::from_fn(move || {
        state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        let size = 1 + (state >> 16) as usize % most;
        let segment = bytes.split_off(..size.min(bytes.len()))?;
        (!segment.is_empty()).then_some(segment)
    })
}
