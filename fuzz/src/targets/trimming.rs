//! The filter's walk through an RTPS datagram.

use rosmon_common::rtps::{WriterMode, keep};

/// A timestamp, a fragment and a heartbeat.
pub const SEED: &[u8] = b"\x08\0RTPS\x02\x03\x01\x10participant!\
    \x09\x01\x08\0somewhen\
    \x16\x01\x30\0\0\0\x1c\0\0\0\0\0\0\0\x01\x03\0\0\0\0\x01\0\0\0\
    \x01\0\0\0\x01\0\x10\0\x40\0\0\0sixteen of bytes\
    \x07\x01\x1c\0\0\0\0\0\0\0\x01\x03\0\0\0\0\x01\0\0\0\0\0\0\0\x01\0\0\0\x01\0\0\0";

/// The first bytes are a prefix's length, and how much more the later IP fragments hold.
pub fn run(input: &[u8]) {
    let [prefix, hidden, start @ ..] = input else {
        return;
    };
    let length = start.len() as u32 + u32::from(*hidden);
    let prefix = WriterMode::prefix((*prefix).into());
    let kept = [WriterMode::SKIP, prefix, WriterMode::FULL]
        .map(|mode| keep(&start, length, |_| Some(mode)));
    assert!(kept.iter().all(|&kept| kept <= Some(length)));
    assert_eq!(keep(&start, length, |_| None), kept[2]);
}
