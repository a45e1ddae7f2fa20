//! The flags for the built-in guards, and exceptions to any property.

use anyhow::{Context, Result, anyhow, bail};
use rosmon_event::Glob;
use rosmon_record::Choices;
use rosmon_spec::{self, GATE_GUARD, GUARDS, Scenario, gate_guard};

#[derive(Clone, clap::Args)]
pub struct Guards {
    /// Check the built-in guards too, as `run` does by default
    #[arg(long, overrides_with_all = ["guards", "no_guards"])]
    guards: bool,
    /// Check only the given scenarios, as `replay` does by default unless rosmon recorded a run that had guards
    #[arg(long, overrides_with_all = ["guards", "no_guards"])]
    no_guards: bool,
    /// Leave out one built-in guard; may be repeated
    #[arg(long, value_name = "NAME", value_parser = GUARDS.map(|(name, _)| name))]
    no_guard: Vec<String>,
    /// Make an exception to a guard or any other property; may be repeated
    #[arg(long, value_name = "NAME=GLOB", value_parser = parse_exception)]
    allow: Vec<Exception>,
}

#[derive(Clone)]
struct Exception {
    property: String,
    glob: Glob,
}

fn parse_exception(text: &str) -> Result<Exception> {
    let (property, glob) = text
        .split_once('=')
        .filter(|(property, glob)| !property.is_empty() && !glob.is_empty())
        .context("expected a property and a glob, such as node_crashed='/rviz_*'")?;
    Ok(Exception {
        property: property.to_owned(),
        glob: Glob::new(glob),
    })
}

impl Guards {
    fn is_on(&self, name: &str, by_default: &[String]) -> bool {
        let is_chosen = self.guards || (!self.no_guards && by_default.iter().any(|on| on == name));
        is_chosen && !self.no_guard.iter().any(|off| off == name)
    }

    pub fn is_any_on(&self, defaults: &Choices) -> bool {
        (GUARDS.iter()).any(|(name, _)| self.is_on(name, &defaults.guards))
    }

    /// Puts the guards after the user's scenarios, and gives all of them their exceptions.
    /// `choices` holds the defaults, and then what came of them.
    pub fn add_to(
        &self,
        scenarios: &mut Vec<Scenario>,
        choices: &mut Choices,
        has_gate: bool,
    ) -> Result<()> {
        let by_default = std::mem::take(&mut choices.guards);
        // With those that are off, so that switching one off makes no `--allow` a mistake.
        let mut known: Vec<String> = scenarios
            .iter()
            .flat_map(|scenario| &scenario.properties)
            .map(|property| property.name.clone())
            .collect();
        // It is how the gate reports, so it is on with no other guard too.
        if let Some(mut guard) = gate_guard(scenarios) {
            guard.properties[0].name = unused_name(GATE_GUARD, &known);
            known.push(guard.properties[0].name.clone());
            choices
                .guards
                .extend(has_gate.then(|| GATE_GUARD.to_owned()));
            scenarios.extend(has_gate.then_some(guard));
        }
        for (name, text) in GUARDS {
            let shown_as = unused_name(name, &known);
            if self.is_on(name, &by_default) {
                choices.guards.push(name.to_owned());
                scenarios.push(load(text, &shown_as)?);
            }
            known.push(shown_as);
        }
        for Exception { property, glob } in &self.allow {
            ensure_known(property, &known)?;
            let exception = (property.clone(), glob.pattern());
            if !choices.allowed.contains(&exception) {
                choices.allowed.push(exception);
            }
        }
        for (property, glob) in &choices.allowed {
            scenarios
                .iter_mut()
                .flat_map(|scenario| &mut scenario.properties)
                .filter(|it| it.name == *property)
                .for_each(|it| it.exceptions.push(Glob::new(glob)));
        }
        Ok(())
    }
}

/// The user's names stay as they are, so in a clash the guard is `guard:NAME`.
fn unused_name(name: &str, taken: &[String]) -> String {
    let mut name = name.to_owned();
    while taken.contains(&name) {
        name.insert_str(0, "guard:");
    }
    name
}

fn load(text: &str, name: &str) -> Result<Scenario> {
    let mut guard = rosmon_spec::parse(text)
        .map_err(|mistakes| anyhow!("the built-in guard {name} has mistakes: {mistakes:?}"))?;
    for property in &mut guard.properties {
        name.clone_into(&mut property.name);
    }
    Ok(guard)
}

fn ensure_known(name: &str, known: &[String]) -> Result<()> {
    if known.iter().any(|it| it == name) {
        return Ok(());
    }
    // `V1` may have become `crossroads:V1`.
    let qualified = known.iter().find(|it| it.ends_with(&format!(":{name}")));
    let choices = known.iter().map(String::as_str);
    match qualified
        .map(String::as_str)
        .or_else(|| rosmon_spec::nearest(name, choices))
    {
        Some(choice) => bail!("--allow: no property is called `{name}`; did you mean `{choice}`?"),
        None => bail!("--allow: no property is called `{name}`; use a name from the summary"),
    }
}
