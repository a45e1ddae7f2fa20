//! What led to an alert: the events, and a sentence that names them.
//!
//! Monitors and variables keep a `Mark` of the few steps that they may have to name. Only when
//! an alert is raised do they put those in a `ExplanationBuilder`, which makes the sentence.

mod builder;
mod mark;
mod text;

pub use self::builder::{ExplanationBuilder, length};
pub use self::mark::Mark;

pub use self::text::{AlertCause, Explanation};
