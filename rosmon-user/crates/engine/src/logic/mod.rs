//! The logics. Each compiles a rule to a `Monitor`, which reads letters and gives verdicts, and
//! knows nothing of nodes, topics or parameters.
//!
//! A new logic needs a variant of `rosmon_spec::Rule`, an arm in `compile`, an implementation of
//! `Monitor` and a field in `SavedMonitors`. One that is an untimed language of words needs only a
//! `words::Recogniser`.

mod alphabet;
mod ltl;
mod monitor;
mod step;
pub(super) mod words;

use rosmon_spec::{Property, Rule};

pub use self::alphabet::Alphabet;
pub use self::ltl::Scorekeeper;
pub use self::monitor::{Monitor, SavedMonitors};
pub use self::step::{ANY_TRUTH, Backdated, Letter, MonitorStatus, Stride, Verdict};
use crate::variables::Variables;

/// An error says which limit the rule is past.
pub fn compile(
    property: &Property,
    variables: &mut Variables,
) -> Result<(Box<dyn Monitor>, Alphabet), String> {
    variables.parameters.begin_property(property);
    let mut alphabet = Alphabet::default();
    let monitor = match &property.rule {
        Rule::Words(rule) => words::compile(rule, &property.handlers, &mut alphabet, variables)?,
        _ => ltl::compile(property, &mut alphabet, variables)?,
    };
    Ok((monitor, alphabet))
}
