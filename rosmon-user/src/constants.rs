//! The flag that overrides a scenario's constants.

use anyhow::{Context, Result, bail};
use rosmon_spec::{Scenario, nearest};

#[derive(Clone, clap::Args)]
pub struct Constants {
    /// Give an entry of `Const:` another value; may be repeated
    #[arg(long, value_name = "NAME=VALUE", value_parser = parse_setting)]
    pub set: Vec<(String, String)>,
}

fn parse_setting(text: &str) -> Result<(String, String)> {
    let (name, value) = (text.split_once('='))
        .filter(|(name, _)| !name.trim().is_empty())
        .context("expected a constant and its value, such as top_speed=1.5")?;
    Ok((name.trim().to_owned(), value.to_owned()))
}

impl Constants {
    /// A misspelt name would leave the limit as it was.
    pub fn ensure_known(&self, scenarios: &[Scenario]) -> Result<()> {
        let known = || (scenarios.iter().flat_map(|it| &it.constants)).map(String::as_str);
        for (name, _) in &self.set {
            match nearest(name, known()) {
                _ if known().any(|it| it == name) => {}
                Some(choice) => {
                    bail!("--set: no constant is called `{name}`; did you mean `{choice}`?")
                }
                None => bail!("--set: no scenario has `{name}` under `Const:`"),
            }
        }
        Ok(())
    }
}
