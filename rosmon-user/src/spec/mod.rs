//! Text to a checked scenario, with source spans.
//!
//! `lexer` makes tokens, `outline` groups them into the sections' entries,
//! `parser` reads an entry's expression, `resolve` gives its names a meaning,
//! and `assemble` joins the results. Each goes on after a mistake.

mod assemble;
mod automata;
mod cursor;
mod error;
mod event_key;
mod examples;
mod frame;
mod guards;
mod handler;
mod lexer;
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
pub use guards::GUARDS;
pub use scalar::Scalar;
pub use scenario::*;
pub use term::*;
pub use words::*;

pub const MAX_FILE_BYTES: usize = 1 << 20;
/// Finding one takes all the work that its limit allows, so no more are looked for.
const MAX_TOO_LARGE: usize = 3;

/// Checks a scenario's text. The mistakes come in file order.
pub fn parse(text: &str) -> Result<Scenario, Vec<SpecError>> {
    parse_within(text, |_| Ok(()))
}

/// The same, and a property that `fits` refuses, naming a limit, is a mistake too.
pub fn parse_within(
    text: &str,
    fits: fn(&Property) -> Result<(), String>,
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
    let too_large = |property: &Property| {
        Some(
            SpecError::new(property.span, fits(property).err()?)
                .help("split it into smaller properties"),
        )
    };
    errors.extend(
        scenario
            .properties
            .iter()
            .filter_map(too_large)
            .take(MAX_TOO_LARGE),
    );
    if errors.is_empty() {
        return Ok(scenario);
    }
    errors.sort_by_key(|error| error.span.start);
    errors.dedup();
    Err(errors)
}
