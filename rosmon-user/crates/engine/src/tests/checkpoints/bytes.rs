//! A checkpoint as the contents of a file: its version, damage, and nonsense.

use md5::{Digest, Md5};

use super::*;
use crate::checkpoint::VERSION;

/// For each version, a digest of the checkpoints along some fixed runs. No row is ever changed:
/// files with that version are out there.
const PINNED: &[(u32, &str)] = &[
    (1, "da8ddc1b5a0a1a52ca8fa2375de5790a"),
    (2, "84fa3dc729763b83335b797efc61a826"),
    (3, "594866f7ad1ac32dd13a6446f3d94729"),
    (4, "51dbc71442890e3b03102df1d196fa35"),
];

fn reseal(bytes: &mut Vec<u8>) {
    bytes.truncate(bytes.len() - 4);
    bytes.extend(crc32fast::hash(bytes).to_le_bytes());
}

#[test]
fn the_bytes_change_only_with_the_version() {
    let (scenarios, mut digest) = ([scenario(&RULES.join("\n"))], Md5::new());
    for seed in 0..12 {
        let mut engine = Engine::new(&scenarios).unwrap();
        // The cfg stays sure of its stack: the order of several is that of a hash.
        for input in &random_trace(&mut Rng::with_seed(seed), 100, false) {
            feed(&mut engine, input);
            digest.update(engine.checkpoint());
        }
    }
    let digest = format!("{:032x}", u128::from_be_bytes(digest.finalize().into()));
    assert_eq!(
        PINNED.last(),
        Some(&(VERSION, digest.as_str())),
        "raise VERSION, and add a row"
    );
    assert!(PINNED.is_sorted_by(|one, next| one.0 < next.0));
}

#[test]
fn damage_and_another_version_are_told_apart_and_change_nothing() {
    let scenarios = [scenario(&RULES.join("\n"))];
    let mut engine = Engine::new(&scenarios).unwrap();
    let untouched = engine.checkpoint();
    told(&mut engine, &random_trace(&mut Rng::with_seed(0), 40, true));
    let (checkpoint, mut engine) = (engine.checkpoint(), Engine::new(&scenarios).unwrap());
    for position in 0..checkpoint.len() {
        let mut flipped = checkpoint.clone();
        flipped[position] ^= 1 << (position % 8);
        assert_eq!(engine.restore(&flipped), Err(Unrestorable::Damaged));
        assert_eq!(
            engine.restore(&checkpoint[..position]),
            Err(Unrestorable::Damaged)
        );
    }
    let mut newer = checkpoint;
    newer[..4].copy_from_slice(&(VERSION + 1).to_le_bytes());
    reseal(&mut newer);
    assert_eq!(
        engine.restore(&newer),
        Err(Unrestorable::OtherVersion { found: VERSION + 1 })
    );
    assert_eq!(engine.checkpoint(), untouched);
}

#[test]
fn one_of_version_3_is_carried_on_from() {
    let scenarios = [scenario(&RULES.join("\n"))];
    let trace = random_trace(&mut Rng::with_seed(1), 200, false);
    let (before, after) = trace.split_at(100);
    let mut whole = Engine::new(&scenarios).unwrap();
    told(&mut whole, before);
    // As rosmon wrote it at that point, when this was its version.
    let mut resumed = restored(&scenarios, include_bytes!("version_3.bin"));
    let expected = told(&mut whole, after);
    assert!(expected.len() > 20, "{expected:?}");
    assert_eq!(told(&mut resumed, after), expected);
}

/// Spares the version and the fingerprints.
fn garble(bytes: &mut Vec<u8>, random: &mut Rng) {
    let position = random.usize(36..bytes.len() - 4);
    match random.u8(..8) {
        0 => bytes[position] = random.u8(..),
        1..4 => bytes[position] = random.u8(..12),
        4 => bytes[position] ^= 1 << random.u8(..8),
        // The largest and the smallest time, and the largest count or index.
        5 | 6 => {
            let length = bytes[position..]
                .iter()
                .take_while(|it| **it >= 0x80)
                .count();
            let huge = [0xfe + random.u8(..2), !0, !0, !0, !0, !0, !0, !0, !0, 1];
            bytes.splice(position..(position + length + 1).min(bytes.len() - 4), huge);
        }
        _ => {
            let from = random.usize(36..bytes.len() - 4);
            let length = random.usize(..24).min(bytes.len() - from.max(position));
            bytes.copy_within(from..from + length, position);
        }
    }
    reseal(bytes);
}

#[test]
fn nonsense_under_a_good_checksum_is_refused_or_harmless() {
    let (mut refused, mut accepted) = (0, 0);
    for seed in 0..80 {
        let random = &mut Rng::with_seed(seed);
        let (scenarios, trace) = ([random_scenario(random)], random_trace(random, 38, true));
        let (before, after) = trace.split_at(30);
        let mut engine = Engine::new(&scenarios).unwrap();
        let untouched = engine.checkpoint();
        told(&mut engine, before);
        let (checkpoint, mut engine) = (engine.checkpoint(), Engine::new(&scenarios).unwrap());
        for _ in 0..100 {
            let mut bytes = checkpoint.clone();
            (0..random.u8(1..3)).for_each(|_| garble(&mut bytes, random));
            if let Err(error) = engine.restore(&bytes) {
                assert_eq!(
                    (error, &engine.checkpoint()),
                    (Unrestorable::Damaged, &untouched),
                    "seed {seed}"
                );
                refused += 1;
                continue;
            }
            told(&mut engine, after);
            engine.observe(Observation::Tick(Time::MAX));
            engine.checkpoint();
            engine.finish();
            (engine, accepted) = (Engine::new(&scenarios).unwrap(), accepted + 1);
        }
    }
    assert!(refused > 3000 && accepted > 800, "{refused} {accepted}");
}
