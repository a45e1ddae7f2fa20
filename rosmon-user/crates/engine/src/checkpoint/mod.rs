//! The engine's state as bytes, from which another engine carries on.
//!
//! In every version the bytes are a version, a body and a CRC-32 of both, the numbers in
//! four bytes, little-endian. The body is postcard. It holds state only, and no compiled rule.
//! It ends with one section for each family.

mod coverage;
mod identity;

use std::borrow::Cow;

use rosmon_event::{GapId, NameMap, Scope, Time};
use serde::{Deserialize, Serialize};

use self::coverage::SavedCoverage;
use self::identity::Fingerprint;
pub use self::identity::{CompileOrder, Entry, Identity};
use crate::clock::SavedClock;
use crate::engine::Engine;
use crate::family::SavedFamily;
use crate::property::{SavedEvidence, SavedProperty};
use crate::variables::SavedVariables;

/// Of the body's layout and meaning. A test pins each version's bytes.
pub const VERSION: u32 = 4;
/// Its body lacks the last two sections, the `SavedCoverage` and the `SavedEvidence`.
const OLDEST_READ: u32 = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unrestorable {
    #[error("the checkpoint was taken under other scenarios, or by another clock")]
    OtherScenarios,
    #[error("the checkpoint is in state format {found}, and this rosmon reads format {VERSION}")]
    OtherVersion { found: u32 },
    /// Its checksum is wrong, or it holds a state that no engine can be in.
    #[error("the checkpoint is damaged")]
    Damaged,
}

#[derive(Serialize, Deserialize)]
struct Saved<'a> {
    now: Time,
    has_started: bool,
    is_attaching: bool,
    clock: SavedClock,
    /// In order.
    gaps: Vec<(GapId, Cow<'a, Scope>)>,
    variables: SavedVariables<'a>,
    /// In the order of the `CompileOrder`.
    properties: Vec<SavedProperty<'a>>,
}

fn unseal(bytes: &[u8]) -> Result<(u32, &[u8]), Unrestorable> {
    let (sealed, checksum) = bytes.split_last_chunk().ok_or(Unrestorable::Damaged)?;
    let (version, body) = sealed
        .split_first_chunk()
        .filter(|_| crc32fast::hash(sealed) == u32::from_le_bytes(*checksum))
        .ok_or(Unrestorable::Damaged)?;
    match u32::from_le_bytes(*version) {
        version @ OLDEST_READ..=VERSION => Ok((version, body)),
        found => Err(Unrestorable::OtherVersion { found }),
    }
}

pub fn save(identity: &Identity, engine: &Engine) -> Vec<u8> {
    let Engine {
        timekeeper,
        properties,
        shared,
        families,
        ..
    } = engine;
    let gaps = shared.gaps.iter();
    let mut gaps: Vec<_> = gaps
        .map(|(id, scope)| (*id, Cow::Borrowed(scope)))
        .collect();
    gaps.sort_unstable_by_key(|(id, _)| *id);
    let in_order = identity.order.iter().map(|&index| &properties[index]);
    let saved = Saved {
        now: shared.now,
        has_started: timekeeper.has_started,
        is_attaching: shared.is_attaching,
        clock: timekeeper.clock.save(),
        gaps,
        variables: shared.variables.save(),
        properties: in_order.clone().map(|it| it.save()).collect(),
    };
    let coverage = SavedCoverage::of(identity, timekeeper, properties, shared);
    let evidence: Vec<_> = in_order.map(|it| it.save_evidence()).collect();
    let body = (identity.rules, identity.printed, saved, coverage, evidence);
    let head = postcard::to_extend(&body, VERSION.to_le_bytes().to_vec());
    let mut bytes = (families.iter())
        .fold(head, |bytes, family| {
            postcard::to_extend(&family.save(), bytes?)
        })
        .expect("every list has a length, and a vector has room");
    bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
    bytes
}

/// What follows the fingerprints.
struct Sections<'a> {
    saved: Saved<'a>,
    coverage: Option<SavedCoverage>,
    /// One for each property.
    evidence: Vec<Option<SavedEvidence<'a>>>,
    families: Vec<SavedFamily>,
}

fn read_sections(version: u32, bytes: &[u8], families: usize) -> Option<Sections<'_>> {
    let (saved, rest) = postcard::take_from_bytes::<Saved<'_>>(bytes).ok()?;
    let (coverage, evidence, mut rest) = match version {
        OLDEST_READ => (None, saved.properties.iter().map(|_| None).collect(), rest),
        _ => {
            let ((coverage, evidence), rest): ((_, Vec<_>), _) =
                postcard::take_from_bytes(rest).ok()?;
            (
                Some(coverage),
                evidence.into_iter().map(Some).collect(),
                rest,
            )
        }
    };
    let family = |_| postcard::take_from_bytes(rest).map(|(saved, more)| (saved, rest = more).0);
    let families = (0..families).map(family).collect::<Result<_, _>>().ok()?;
    rest.is_empty().then_some(Sections {
        families,
        saved,
        coverage,
        evidence,
    })
}

/// All is checked before anything is changed.
pub fn restore(bytes: &[u8], identity: &Identity, engine: &mut Engine) -> Result<(), Unrestorable> {
    use Unrestorable::{Damaged, OtherScenarios};
    let Engine {
        timekeeper,
        properties,
        shared,
        ..
    } = engine;
    let (version, body) = unseal(bytes)?;
    let ([rules, printed], rest) =
        postcard::take_from_bytes::<[Fingerprint; 2]>(body).map_err(|_| Damaged)?;
    if identity.rules != rules {
        return Err(OtherScenarios);
    }
    let Sections {
        saved,
        coverage,
        evidence,
        families,
    } = read_sections(version, rest, engine.families.len()).ok_or(Damaged)?;
    let families = (engine.families.iter().zip(families)).map(|(own, saved)| own.restored(saved));
    let families = families.collect::<Option<_>>().ok_or(Damaged)?;
    let gaps = saved.gaps.into_iter();
    let gaps: NameMap<_, _> = gaps.map(|(id, scope)| (id, scope.into_owned())).collect();
    let slots = match identity.printed == printed {
        true => identity.slots_with_handlers,
        false => identity.slots_of_rules,
    };
    let index_limits = shared.variables.index_limits();
    let variables = (shared.variables.check(saved.variables, slots, saved.now)).ok_or(Damaged)?;
    if [saved.properties.len(), evidence.len()] != [properties.len(); 2]
        || coverage
            .as_ref()
            .is_some_and(|it| !it.is_sound(index_limits.slots))
    {
        return Err(Damaged);
    }
    let mut checked = Vec::new();
    for (&index, saved) in identity
        .order
        .iter()
        .zip(saved.properties.into_iter().zip(evidence))
    {
        checked.push((
            index,
            properties[index]
                .check(saved, &gaps, index_limits)
                .ok_or(Damaged)?,
        ));
    }
    checked.sort_by_key(|(index, _)| *index);

    engine.families = families;
    shared.variables.resume(variables, gaps.values());
    timekeeper.clock.resume(saved.clock);
    (shared.now, shared.is_attaching) = (saved.now, saved.is_attaching);
    (timekeeper.has_started, shared.gaps) = (saved.has_started, gaps);
    match coverage {
        Some(coverage) => coverage.resume(slots, timekeeper, shared),
        None => coverage::infer(timekeeper, shared),
    }
    let mut checked = checked.into_iter();
    properties.for_each(shared, &mut |property, shared| {
        if let Some((_, checked)) = checked.next() {
            property.resume(checked, shared.now);
        }
    });
    Ok(())
}
