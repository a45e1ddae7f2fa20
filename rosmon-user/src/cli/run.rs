//! `rosmon run`.

use std::process::ExitCode;

use anyhow::Result;

use super::checking::Checking;

use super::keeping::Evidence;
use super::watching::Watching;
use crate::record::Choices;
use crate::spec::GUARDS;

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
    let stats = arguments
        .watching
        .watch(arguments.evidence.settings(choices), &mut checker)?;
    arguments.checking.finish(checker, stats)
}
