//! The engine's state as bytes, from which another engine carries on.
//!
//! In every version the bytes are a version, a body and a CRC-32 of both, the numbers in
//! four bytes, little-endian. The body is postcard. It holds state only, and no compiled rule.

mod coverage;
mod extent;
mod identity;

use std::borrow::Cow;

use rosmon_event::{GapId, NameMap, Scope, Time};
use serde::{Deserialize, Serialize};

use self::coverage::SavedCoverage;
pub use self::extent::Extent;
use self::identity::Fingerprint;
pub use self::identity::{Identity, Lineup};
use super::Engine;
use super::clock::SavedClock;
use super::property::SavedProperty;
use super::variables::SavedVariables;

/// Of the body's layout and meaning. A test pins each version's bytes.
pub const VERSION: u32 = 4;
/// Its body lacks the last section, the `SavedCoverage`.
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
    /// In the order of the `Lineup`.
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

impl Engine {
    /// All that later verdicts depend on. Notices that have not been taken are no part of it.
    pub fn checkpoint(&self) -> Vec<u8> {
        let gaps = self.shared.gaps.iter();
        let mut gaps: Vec<_> = gaps
            .map(|(id, scope)| (*id, Cow::Borrowed(scope)))
            .collect();
        gaps.sort_unstable_by_key(|(id, _)| *id);
        let order = self.identity.order.iter();
        let saved = Saved {
            now: self.shared.now,
            has_started: self.has_started,
            is_attaching: self.shared.is_attaching,
            clock: self.clock.save(),
            gaps,
            variables: self.shared.variables.save(),
            properties: order.map(|&index| self.properties[index].save()).collect(),
        };
        let body = (
            self.identity.rules,
            self.identity.printed,
            saved,
            self.save_coverage(),
        );
        let mut bytes = postcard::to_extend(&body, VERSION.to_le_bytes().to_vec())
            .expect("every list has a length, and a vector has room");
        bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
        bytes
    }

    /// Makes a new engine carry on from a checkpoint, with the summary's counts at zero.
    /// An error leaves it as it was.
    pub fn restore(&mut self, bytes: &[u8]) -> Result<(), Unrestorable> {
        let (version, body) = unseal(bytes)?;
        let ([rules, printed], rest) = postcard::take_from_bytes::<[Fingerprint; 2]>(body)
            .map_err(|_| Unrestorable::Damaged)?;
        if self.identity.rules != rules {
            return Err(Unrestorable::OtherScenarios);
        }
        let sections = match version {
            OLDEST_READ => postcard::take_from_bytes(rest).map(|(it, rest)| ((it, None), rest)),
            _ => postcard::take_from_bytes(rest)
                .map(|((saved, coverage), rest)| ((saved, Some(coverage)), rest)),
        };
        match sections {
            Ok(((saved, coverage), [])) => {
                self.resume(saved, coverage, self.identity.printed == printed)
            }
            _ => None,
        }
        .ok_or(Unrestorable::Damaged)
    }

    /// `None`, before anything has changed, if the state is not sound.
    fn resume(
        &mut self,
        saved: Saved<'_>,
        coverage: Option<SavedCoverage>,
        prints_alike: bool,
    ) -> Option<()> {
        let gaps = saved.gaps.into_iter();
        let gaps: NameMap<_, _> = gaps.map(|(id, scope)| (id, scope.into_owned())).collect();
        let variables = &self.shared.variables;
        let slots = if prints_alike {
            self.identity.slots_with_handlers
        } else {
            self.identity.slots_of_rules
        };
        let checked_variables = variables.check(saved.variables, slots, saved.now)?;
        if saved.properties.len() != self.properties.len()
            || coverage.as_ref().is_some_and(|it| !self.fits_coverage(it))
        {
            return None;
        }
        let checked_properties = (self.identity.order.iter().zip(saved.properties))
            .map(|(&index, saved)| self.properties[index].check(saved, &gaps, variables.extent()))
            .collect::<Option<Vec<_>>>()?;

        self.shared
            .variables
            .resume(checked_variables, gaps.values());
        for (&index, checked) in self.identity.order.iter().zip(checked_properties) {
            self.properties[index].resume(checked);
        }
        self.clock.resume(saved.clock);
        (self.shared.now, self.shared.is_attaching) = (saved.now, saved.is_attaching);
        (self.has_started, self.shared.gaps) = (saved.has_started, gaps);
        match coverage {
            Some(coverage) => self.resume_coverage(coverage, slots),
            None => self.infer_coverage(),
        }
        self.for_each_property(|_, _| {});
        Some(())
    }
}
