//! `rosmon run`.

use std::process::ExitCode;

use anyhow::Result;

use super::checking::Checking;
use super::guards::ByDefault;
use super::watching::Watching;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    checking: Checking,
    #[command(flatten)]
    watching: Watching,
}

pub fn run(arguments: Arguments) -> Result<ExitCode> {
    let mut checker = arguments.checking.start(ByDefault::On)?;
    let stats = arguments.watching.watch(&mut checker)?;
    arguments.checking.finish(checker, stats)
}
