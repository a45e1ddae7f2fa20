//! The last record of `rosmon run --json` and `rosmon replay --json`.

use anyhow::{Context, Result};
use serde::Deserialize;

#[derive(Debug, Deserialize)]
pub struct Summary {
    pub packets_lost: u64,
    pub bytes_copied: u64,
    pub properties: Vec<Tally>,
}

#[derive(Debug, Deserialize)]
pub struct Tally {
    pub name: String,
    pub status: String,
    /// Why it is blind.
    pub reason: Option<String>,
    pub steps: usize,
    pub violations: usize,
    pub episodes: usize,
}

impl Summary {
    pub fn ending(stdout: &[String]) -> Result<Self> {
        let last = stdout.last().context("rosmon printed no summary")?;
        serde_json::from_str(last).with_context(|| format!("not a summary: {last}"))
    }

    pub fn of(&self, property: &str) -> Result<&Tally> {
        let tally = self.properties.iter().find(|tally| tally.name == property);
        tally.with_context(|| format!("the summary lacks {property}: {self:?}"))
    }
}
