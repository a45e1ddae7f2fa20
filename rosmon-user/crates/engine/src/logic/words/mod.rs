//! fsm, ere and cfg. Each compiles to a recogniser, which reads symbols; one
//! monitor adds handlers, `RESET` and unknowns to all three.

mod budget;
mod cfg;
mod condition;
mod ere;
mod minimise;
mod monitor;
mod recent_symbols;
mod recogniser;
mod rule;
mod saved;
mod table;
#[cfg(test)]
pub mod tests;

use cfg::Parser;
use condition::Condition;
use monitor::WordMonitor;
use rosmon_spec::{Handler, Language, Words};
pub use saved::Saved;
use table::Table;

use super::{Alphabet, Monitor};
use crate::variables::Variables;

/// An error says which limit the rule is past.
pub fn compile(
    words: &Words,
    handlers: &[Handler],
    alphabet: &mut Alphabet,
    variables: &mut Variables,
) -> Result<Box<dyn Monitor>, String> {
    let symbols = words.symbols.iter();
    let conditions = symbols
        .clone()
        .map(|symbol| {
            Condition::compile(&symbol.holds, alphabet, variables).ok_or_else(|| {
                let name = &symbol.name;
                format!("`{name}` has a temporal operator, which fsm, ere and cfg can't read")
            })
        })
        .collect::<Result<_, _>>()?;
    let names: Vec<_> = symbols.map(|symbol| symbol.name.as_str()).collect();
    Ok(match &words.language {
        Language::Fsm(states) => {
            let table = Table::of_fsm(states, names.len())?;
            Box::new(WordMonitor::new(table, conditions, &names, handlers))
        }
        Language::Ere(expression) => {
            let automaton = minimise::minimise(&ere::determinise(expression, names.len())?);
            let table = Table::of_minimal(&automaton, &names);
            Box::new(WordMonitor::new(table, conditions, &names, handlers))
        }
        Language::Cfg(grammar) => {
            let parser = Parser::new(grammar, &names)?;
            Box::new(WordMonitor::new(parser, conditions, &names, handlers))
        }
    })
}
