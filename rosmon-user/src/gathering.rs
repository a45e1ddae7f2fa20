//! What the commands that print only at their end share.

use std::path::PathBuf;

use anyhow::{Result, bail};
use rosmon_event::{Demand, GapId, Observation, Observer, Scope};
use rosmon_monitor::Consumer;
use rosmon_output::Outputs;
use rosmon_report::diagnose;

use super::recording::Ending;
use super::watching::Watching;

#[derive(clap::Args)]
pub struct Gathering {
    /// Read this recording, not the live graph; `-` is standard input; repeat it for the parts of one
    #[arg(long, value_name = "FILE", conflicts_with = "Watching")]
    pub input: Vec<PathBuf>,
    #[command(flatten)]
    pub watching: Watching,
}

impl Gathering {
    pub fn outputs(&self) -> Outputs {
        Outputs::reading(&self.input)
    }

    /// Feeds the model from the recording, or else from the live graph.
    pub fn gather(
        self,
        demand: Demand,
        outputs: Outputs,
        model: &mut impl Observer,
    ) -> Result<Ending> {
        let mut feed = Feed {
            demand,
            model,
            until: self.input.is_empty().then(|| match self.watching.duration {
                Some(duration) => format!("for {} s", duration.as_secs_f64()),
                None => "until Ctrl-C".to_owned(),
            }),
            has_events: false,
            blackout: None,
        };
        let ending = self
            .watching
            .watch_or_play(&self.input, outputs, &mut feed)?;
        // An empty result would pass for an empty graph.
        if let Some((_, reason)) = feed.blackout.filter(|_| !feed.has_events) {
            bail!("{reason}; `rosmon doctor` says what to do");
        }
        Ok(ending)
    }
}

struct Feed<'a, M> {
    demand: Demand,
    model: &'a mut M,
    /// `None` for a recording.
    until: Option<String>,
    has_events: bool,
    /// The open gap that hides everything, with its reason.
    blackout: Option<(GapId, String)>,
}

impl<M: Observer> Observer for Feed<'_, M> {
    fn observe(&mut self, observation: Observation<'_>) {
        self.model.observe(observation);
        match observation {
            Observation::Event(_) => self.has_events = true,
            Observation::Ready(_) if let Some(until) = &self.until => {
                diagnose(format_args!("ready: watching {until}"))
            }
            Observation::GapOpened(_, gap) if gap.scope == Scope::Everything => {
                (self.blackout).get_or_insert_with(|| (gap.id, gap.reason.clone()));
            }
            Observation::GapClosed { id, .. } => {
                self.blackout.take_if(|(open, _)| *open == id);
            }
            _ => {}
        }
    }
}

impl<M: Observer> Consumer for Feed<'_, M> {
    fn demand(&self) -> &Demand {
        &self.demand
    }

    fn output_closed(&self) -> bool {
        false
    }
}
