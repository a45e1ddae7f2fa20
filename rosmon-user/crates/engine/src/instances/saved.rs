//! A property's instances in a checkpoint.

use std::borrow::Cow;

use rosmon_event::Time;
use rosmon_spec::Scalar;
use serde::{Deserialize, Serialize};

use crate::attribution::Attribution;
use crate::episode::Episodes;
use crate::first_values::Backlog;
use crate::logic::SavedMonitors;

#[derive(Serialize, Deserialize)]
pub struct SavedInstance<'a> {
    pub id: usize,
    pub values: Cow<'a, [Option<Scalar>]>,
    pub episodes: Cow<'a, Episodes>,
    pub attribution: Cow<'a, Option<Box<Attribution>>>,
    pub scheduled: Option<Time>,
    pub resting_since: Option<Time>,
}

/// Both in the order of their ids.
#[derive(Serialize, Deserialize)]
pub struct SavedInstances<'a> {
    pub(super) instances: Vec<SavedInstance<'a>>,
    pub(super) monitors: SavedMonitors<'a>,
    pub(super) has_forgotten: bool,
}

/// The replays with first values, each with the id of its instance.
#[derive(Default, Serialize, Deserialize)]
pub struct SavedReplays<'a> {
    pub(super) backlogs: Vec<(usize, Cow<'a, Backlog>)>,
    pub(super) monitors: SavedMonitors<'a>,
}
