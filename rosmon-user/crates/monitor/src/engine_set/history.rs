//! What properties found before they were replaced or stopped, which the run still answers for.

use rosmon_engine::{PropertySummary, Status};

pub const DROPPED_OBLIGATION: &str = "it was replaced or stopped while an obligation was open";

/// A property's formula and how it ended.
pub type Ending = (String, PropertySummary);

/// One for each name.
#[derive(Default)]
pub struct History(Vec<Ending>);

/// The counts of both, with the graver one's status.
pub fn merge(earlier: &PropertySummary, later: &mut PropertySummary) {
    if earlier.gravity() > later.gravity() {
        (later.status, later.severity) = (earlier.status, earlier.severity);
        later.unchecked_reason.clone_from(&earlier.unchecked_reason);
    }
    if earlier.status == Status::Blind || later.blind_reason.is_none() {
        later.blind_reason.clone_from(&earlier.blind_reason);
    }
    later.add_counts(earlier);
}

impl History {
    /// One that was fine is forgotten, and so is a misspelt one, which its successor is there to mend.
    pub fn add(&mut self, formula: &str, mut summary: PropertySummary) {
        if summary.has_obligation && summary.status != Status::Violated {
            summary.status = Status::Blind;
            summary.blind_spells += 1;
            summary.blind_reason = Some(DROPPED_OBLIGATION.to_owned());
        }
        if matches!(summary.status, Status::Violated | Status::Blind) {
            let position = self.0.iter().position(|(_, it)| it.name == summary.name);
            if let Some((_, earlier)) = position.map(|it| self.0.remove(it)) {
                merge(&earlier, &mut summary);
            }
            self.0.push((formula.to_owned(), summary));
        }
    }

    /// Adds to each running property what its predecessors found. Those that have no successor follow.
    pub fn complete(&self, endings: &mut Vec<Ending>) {
        for former @ (_, earlier) in &self.0 {
            match endings.iter_mut().find(|(_, it)| it.name == earlier.name) {
                Some((_, later)) => merge(earlier, later),
                None => endings.push(former.clone()),
            }
        }
    }
}
