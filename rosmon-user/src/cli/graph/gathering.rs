//! What the commands that print only at their end share.

use std::path::PathBuf;

use anyhow::Result;

use crate::cli::recording::Ending;
use crate::cli::watching::Watching;
use crate::event::{Demand, Observation, Observer};
use crate::monitor::Consumer;
use crate::report::diagnose;

/// A model, and the events that it is built from.
pub struct Gathering<M> {
    pub demand: Demand,
    pub model: M,
}

impl<M: Observer> Gathering<M> {
    /// From the recording, or else from the live graph.
    pub fn gather(mut self, input: &[PathBuf], watching: Watching) -> Result<(M, Ending)> {
        let ending = watching.watch_or_play(input, &mut self)?;
        Ok((self.model, ending))
    }
}

impl<M: Observer> Observer for Gathering<M> {
    fn observe(&mut self, observation: Observation<'_>) {
        self.model.observe(observation);
        if let Observation::Ready(_) = observation {
            diagnose("ready");
        }
    }
}

impl<M: Observer> Consumer for Gathering<M> {
    fn demand(&self) -> &Demand {
        &self.demand
    }

    fn output_closed(&self) -> bool {
        false
    }
}
