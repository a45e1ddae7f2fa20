//! What the fuzzers have found, each in its smallest form.

use std::fs;

use crate::probe::Probe;
use crate::targets::files;
use crate::{in_checkout, seeds};

#[test]
fn a_recording_whose_times_go_backwards_plays_forwards() {
    let stored = fs::read(in_checkout("tests/replay/traces/crossroads.v1.mcap")).unwrap();
    let mut recording = seeds::unchunked(&stored).unwrap();
    let times = recording.array_windows().enumerate();
    let mut times = times.filter(|(_, it)| *it == b"\"tick\":1");
    let (at, _) = times.nth(1).unwrap();
    recording[at + "\"tick\":".len()] = b'3';
    files::play(&recording, &mut Probe::new(true)).unwrap();
}
