//! Text to a checked scenario, with source spans.
//!
//! `lexer` makes tokens, `outline` groups them into the sections' entries,
//! `parser` reads an entry's expression, `resolve` gives its names a meaning,
//! and `assemble` joins the results. Each goes on after a mistake.
#![forbid(unsafe_code)]

mod assemble;
mod automata;
mod cursor;
mod error;
mod event_key;
mod examples;
mod exclusion;
mod frame;
mod guards;
mod handler;
mod lexer;
mod needs;
mod options;
mod outline;
mod parser;
mod properties;
mod resolve;
mod scalar;
mod scenario;
mod sources;
mod spelling;
mod syntax;
mod term;
#[cfg(test)]
mod tests;
mod words;

pub use error::{Span, SpecError, nearest};
pub use event_key::EventKey;
pub use frame::frame_name;
pub use guards::{GUARDS, guarded_by};
pub use scalar::Scalar;
pub use scenario::*;
pub use term::*;
pub use words::*;

pub const MAX_FILE_BYTES: usize = 1 << 20;
/// Finding one takes all the work that its limit allows, so no more are looked for.
const MAX_TOO_LARGE: usize = 3;

/// Checks a scenario's text. The mistakes come in file order.
pub fn parse(text: &str) -> Result<Scenario, Vec<SpecError>> {
    parse_refusing(text, |_| None)
}

/// The same, and a property is a mistake too if it needs two events in one step, or if `fits`
/// refuses it, naming a limit.
pub fn parse_within(
    text: &str,
    fits: fn(&Property) -> Result<(), String>,
) -> Result<Scenario, Vec<SpecError>> {
    let mut too_large = 0;
    parse_refusing(text, |property| {
        exclusion::two_events_in_one_step(property).or_else(|| {
            let limit = (too_large < MAX_TOO_LARGE).then(|| fits(property))?.err()?;
            too_large += 1;
            Some(SpecError::new(property.span, limit).help("split it into smaller properties"))
        })
    })
}

fn parse_refusing(
    text: &str,
    refusal: impl FnMut(&Property) -> Option<SpecError>,
) -> Result<Scenario, Vec<SpecError>> {
    if text.len() > MAX_FILE_BYTES {
        let message = format!("a scenario is at most {MAX_FILE_BYTES} bytes");
        return Err(vec![
            SpecError::new(Span::default(), message).help("split it into several files"),
        ]);
    }
    let mut errors = Vec::new();
    let tokens = lexer::tokenize(text);
    let outline = outline::outline(&tokens, &mut errors);
    let scenario = assemble::assemble(text, &outline, &mut errors);
    errors.extend(scenario.properties.iter().filter_map(refusal));
    if errors.is_empty() {
        return Ok(scenario);
    }
    errors.sort_by_key(|error| error.span.start);
    errors.dedup();
    Err(errors)
}
