//! The scenarios and guards that a command line selects, at its start and on each reload.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use rosmon_monitor::engine_set::ScenarioSet;
use rosmon_node::Outlets;
use rosmon_record::Choices;
use rosmon_report::{ProgramCheck, diagnose};
use rosmon_spec::{GATE_GUARD, Target, feedback_loops};

use super::constants::Constants;
use super::guards::Guards;
use super::scenarios;

/// What rosmon's own node needs.
#[derive(Default)]
pub struct Speaking {
    pub msg_paths: Vec<PathBuf>,
    /// It may send nothing.
    pub is_passive: bool,
    /// The topics of `--diagnostics`, the one for the states first.
    pub diagnostics: Vec<Arc<Target>>,
}

pub struct Selection {
    pub specs: Vec<PathBuf>,
    pub guards: Guards,
    pub constants: Constants,
    pub defaults: Choices,
    /// A service starts with an empty folder, which is filled later.
    pub is_live: bool,
    pub runs_handlers: bool,
    pub speaking: Speaking,
    /// `None` if no `exec` is to run. An error says why none can.
    pub handlers: Option<Result<ProgramCheck, String>>,
}

impl Selection {
    /// With the choices that came of the flags.
    pub fn read(&self) -> Result<(ScenarioSet, Choices)> {
        let files = self.files()?;
        let (scenarios, texts) = scenarios::load(&scenarios::outermost(&files), &self.constants())
            .map_err(|faults| scenarios::give_up(&faults))?;
        self.with_guards(ScenarioSet {
            scenarios,
            texts,
            outlets: Vec::new(),
        })
    }

    pub fn read_again(&mut self) -> Result<ScenarioSet> {
        let files = self.files()?;
        for file in &files {
            ensure!(
                file.is_file() || !file.exists(),
                "{} is no plain file, so it can't be read again",
                file.display()
            );
        }
        let (scenarios, texts) =
            match scenarios::load(&scenarios::outermost(&files), &self.constants()) {
                Ok(loaded) => loaded,
                Err(faults) => bail!(Vec::from_iter(faults.iter().map(|it| it.brief())).join("; ")),
            };
        let (set, _) = self.with_guards(ScenarioSet {
            scenarios,
            texts,
            outlets: Vec::new(),
        })?;
        self.ensure_runnable(&set)?;
        Ok(set)
    }

    pub fn ensure_runnable(&mut self, set: &ScenarioSet) -> Result<()> {
        let programs = Vec::from_iter(set.programs().into_iter().map(str::to_owned));
        match self.handlers.as_mut().filter(|_| !programs.is_empty()) {
            Some(Ok(check)) => check.ensure_runnable(programs),
            Some(Err(why)) => bail!("can't run `exec` handlers: {why}"),
            None => Ok(()),
        }
    }

    pub fn files(&self) -> Result<Vec<PathBuf>> {
        match self.is_live && self.guards.is_any_on(&self.defaults) {
            true => scenarios::find_any(&self.specs),
            false => scenarios::find(&self.specs),
        }
    }

    /// Those of the flags, after those that a recording was made with.
    fn constants(&self) -> Vec<(String, String)> {
        [&self.defaults.constants[..], &self.constants.set].concat()
    }

    fn with_guards(&self, mut set: ScenarioSet) -> Result<(ScenarioSet, Choices)> {
        self.constants.ensure_known(&set.scenarios)?;
        let mut choices = self.defaults.clone();
        choices.constants = self.constants();
        // Only a run that had the gate has recorded its refusals.
        let has_gate = self.is_live || choices.guards.iter().any(|it| it == GATE_GUARD);
        self.guards
            .add_to(&mut set.scenarios, &mut choices, has_gate)?;
        self.add_outlets(&mut set)?;
        Ok((set, choices))
    }

    fn add_outlets(&self, set: &mut ScenarioSet) -> Result<()> {
        let Speaking {
            msg_paths,
            is_passive,
            diagnostics,
        } = &self.speaking;
        let acting = if self.runs_handlers {
            &set.scenarios[..]
        } else {
            &[]
        };
        let mut outlets = Outlets::of(acting, msg_paths)?;
        for target in diagnostics {
            outlets.add(target, true)?;
        }
        set.outlets = outlets.finish();
        if let Some(outlet) = set.outlets.first().filter(|_| *is_passive) {
            bail!(
                "--passive forbids a handler's `{}`; leave it out, or give --no-exec",
                outlet.target
            );
        }
        if self.is_live && !set.outlets.is_empty() {
            let loops = feedback_loops(&set.scenarios, diagnostics.first().map(|it| &**it));
            loops
                .iter()
                .for_each(|it| diagnose(format_args!("warning: {it}")));
        }
        Ok(())
    }
}
