//! Text to a checked scenario, with source spans.
//!
//! `include` gathers the files, `lexer` makes tokens,
//! `outline` groups them into the sections' entries,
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
mod feedback;
mod frame;
mod gate;
mod guards;
mod handler;
mod include;
mod lexer;
mod math;
mod needs;
mod options;
mod outgoing;
mod outline;
mod parser;
mod polygon;
mod properties;
mod resolve;
mod scalar;
mod scenario;
mod sources;
mod spelling;
mod split;
mod substitution;
mod subterms;
mod syntax;
mod term;
#[cfg(test)]
mod tests;
mod text_pattern;
mod transform;
mod units;
mod words;

pub use error::{Span, SpecError, nearest};
pub use event_key::EventKey;
pub use feedback::feedback_loops;
pub use frame::frame_name;
pub use gate::{GATE_GUARD, MAX_PROTECTED_BYTES, Permit, Protection, gate_guard};
pub use guards::{GUARDS, guarded_by};
pub use math::Math;
pub use outgoing::{Outgoing, Target};
pub use polygon::Polygon;
pub use resolve::{FUNCTIONS, parts};
pub use scalar::Scalar;
pub use scenario::*;
pub use split::{Keyed, Split, SplitBy, namespace_in};
pub use term::*;
pub use text_pattern::TextPattern;
pub use transform::{Frames, STATIC_TF_TOPIC, TF_TOPIC, TransformPart};
pub use words::*;

pub const MAX_FILE_BYTES: usize = 1 << 20;
/// Finding one takes all the work that its limit allows, so no more are looked for.
const MAX_TOO_LARGE: usize = 3;

/// From the name of a file and what an `include` in it says, to that file's name and text. A file
/// has one name however it is reached. The error says why it can't be read.
pub type ReadIncluded<'a> = &'a dyn Fn(&str, &str) -> Result<(String, String), String>;

/// What a scenario depends on besides its text.
pub struct Surroundings<'a> {
    /// Of its own file.
    pub name: &'a str,
    pub read: ReadIncluded<'a>,
    /// Values for constants, by their names. The last for a name counts.
    pub settings: &'a [(String, String)],
}

impl Default for Surroundings<'_> {
    fn default() -> Self {
        Self {
            name: "",
            read: &|_, _| Err("this scenario is in no folder".to_owned()),
            settings: &[],
        }
    }
}

/// Checks a scenario's text. The mistakes come in file order.
pub fn parse(text: &str) -> Result<Scenario, Vec<SpecError>> {
    parse_refusing(text, &Surroundings::default(), |_| None)
}

/// The same, and a property is a mistake too if it needs two events in one step, or if `fits`
/// refuses it, naming a limit.
pub fn parse_within(
    text: &str,
    surroundings: &Surroundings<'_>,
    fits: fn(&Property) -> Result<(), String>,
) -> Result<Scenario, Vec<SpecError>> {
    let mut too_large = 0;
    parse_refusing(text, surroundings, |property| {
        exclusion::two_events_in_one_step(property).or_else(|| {
            let limit = (too_large < MAX_TOO_LARGE).then(|| fits(property))?.err()?;
            too_large += 1;
            Some(SpecError::new(property.span, limit).help("split it into smaller properties"))
        })
    })
}

fn parse_refusing(
    text: &str,
    surroundings: &Surroundings<'_>,
    refusal: impl FnMut(&Property) -> Option<SpecError>,
) -> Result<Scenario, Vec<SpecError>> {
    if text.len() > MAX_FILE_BYTES {
        let message = format!("a scenario is at most {MAX_FILE_BYTES} bytes");
        return Err(vec![
            SpecError::new(Span::default(), message).help("split it into several files"),
        ]);
    }
    let mut errors = Vec::new();
    let files = include::Files::read(text, surroundings, &mut errors);
    // Without a file, all that it defines would be a mistake too.
    if errors.is_empty() {
        let outline = outline::outline(&files.all, &mut errors);
        let mut scenario =
            assemble::assemble(&files.text, &outline, surroundings.settings, &mut errors);
        errors.extend(scenario.properties.iter().filter_map(refusal));
        if errors.is_empty() {
            let spans = scenario.properties.iter_mut().map(|it| &mut it.span);
            for span in spans.chain(scenario.examples.iter_mut().map(|it| &mut it.span)) {
                *span = files.own_span(*span);
            }
            return Ok(scenario);
        }
    }
    errors.sort_by_key(|error| error.span.start);
    errors.dedup();
    files.locate(&mut errors);
    Err(errors)
}

/// The names of the files that a text includes, directly or not, as far as they can be read.
pub fn included_by(text: &str, surroundings: &Surroundings<'_>) -> Vec<String> {
    let files = include::Files::read(text, surroundings, &mut Vec::new()).all;
    files.into_iter().skip(1).map(|it| it.name).collect()
}
