//! `rosmon check --against`.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};
use rosmon_engine::{Engine, Misfit};
use rosmon_event::{Observation, Observer};
use rosmon_spec::Scenario;

use super::gathering::Gathering;
use super::watching::{Setup, Watching, parse_seconds};

#[derive(clap::Args)]
#[command(next_help_heading = "Against a recording or the graph")]
pub struct Against {
    /// Check names, fields and types against this recording or, given `live`, the graph (needs root)
    #[arg(long, value_name = "FILE")]
    against: Option<PathBuf>,
    /// How long to wait for the live graph's messages
    #[arg(long, value_name = "SECONDS", default_value = "3", requires = "against", value_parser = parse_seconds)]
    duration: Duration,
    #[command(flatten)]
    pub setup: Setup,
}

/// It gives no verdicts.
struct Trial(Engine);

impl Observer for Trial {
    fn observe(&mut self, observation: Observation<'_>) {
        self.0.observe(observation);
        self.0.take_notices();
    }
}

impl Against {
    pub fn recording(&self) -> Option<&PathBuf> {
        self.against.as_ref().filter(|it| *it != "live")
    }

    /// What they were checked against, and what does not fit it. `None` if that was not asked for.
    pub fn misfits(self, scenarios: &[Scenario]) -> Result<Option<(String, Vec<Misfit>)>> {
        let name = match (&self.against, self.recording()) {
            (None, _) => return Ok(None),
            (_, Some(file)) => file.display().to_string(),
            (_, None) => "the live graph".to_owned(),
        };
        let gathering = Gathering {
            input: self.recording().into_iter().cloned().collect(),
            watching: Watching::for_a_while(self.duration, self.setup),
        };
        let mut trial = Trial(Engine::new(scenarios)?);
        let outputs = gathering.outputs();
        // Damage has been reported, and what could be read still shows the names.
        let _ = gathering.gather(trial.0.demand().clone(), outputs, &mut trial)?;
        let Trial(mut engine) = trial;
        engine.finish();
        ensure!(
            engine.has_found_graph(),
            "{name} has nothing to check against"
        );
        let mut misfits = engine.misfits();
        misfits.dedup();
        Ok(Some((name, misfits)))
    }
}
