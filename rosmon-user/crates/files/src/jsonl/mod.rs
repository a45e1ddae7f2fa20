//! JSON Lines, as `rosmon events` prints them or as a person writes them.

mod decoder;
mod gaps;
mod line;
mod message;
mod node_event;
mod outline;
#[cfg(test)]
mod outline_tests;
mod reader;
mod template;
mod time_key;
mod unprinted;

pub use decoder::Progress;
pub use line::LineError;
pub use message::JsonMessage;
pub use reader::JsonLines;
