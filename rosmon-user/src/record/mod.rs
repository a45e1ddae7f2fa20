//! rosmon's own recordings: all that a consumer observed, kept as MCAP.

mod entry;
mod evidence;
mod journal;
mod part;
mod playback;
mod reader;
mod recorder;
mod rotation;
mod scribe;
mod situation;
mod teller;
mod unrecorded;

pub use journal::Choices;
pub use part::create_private;
pub use playback::Playback;
pub use reader::PartReader;
pub use recorder::{Recorder, Settings};
pub use {evidence::Settings as Evidence, rotation::Settings as Rotation};
