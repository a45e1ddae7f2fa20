//! `rosmon run`.

use std::process::ExitCode;

use anyhow::Result;

use super::checking::Checking;

use super::keeping::Evidence;
use super::watching::Watching;
use crate::record::Choices;
use crate::spec::GUARDS;
use crate::web::Input;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    checking: Checking,
    #[command(flatten)]
    watching: Watching,
    #[command(flatten)]
    evidence: Evidence,
}

pub fn run(arguments: Arguments) -> Result<ExitCode> {
    let guards = GUARDS.map(|(name, _)| name.to_owned()).into();
    let (mut checker, choices) = arguments.checking.start(Choices {
        guards,
        ..Choices::default()
    })?;
    checker.is_live = true;
    let kept = arguments.evidence.settings(choices);
    if let Some(mut console) = arguments.checking.serve(&mut checker, Input::Live)? {
        let stats = arguments.watching.watch(kept, &mut console)?;
        return arguments.checking.finish(console.checker, stats);
    }
    let stats = arguments.watching.watch(kept, &mut checker)?;
    arguments.checking.finish(&mut checker, stats)
}
