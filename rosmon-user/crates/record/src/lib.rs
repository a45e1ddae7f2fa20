//! rosmon's own recordings: all that a consumer observed, kept as MCAP.
#![forbid(unsafe_code)]

mod archive;
mod emitter;
mod entry;
mod evidence;
mod journal;
mod part;
mod playback;
mod quota;
mod reader;
mod recent;
mod recorder;
mod rotation;
mod run_state;
mod scope;
mod unrecorded;
mod writer;

pub use journal::Choices;
pub use playback::Playback;
pub use reader::PartReader;
pub use recent::{Excerpt, Recent};
pub use recorder::{Recorder, Settings};
pub use {evidence::Settings as Evidence, rotation::Settings as Rotation};
