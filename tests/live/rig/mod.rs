//! The cast of the tests. Whatever goes wrong here panics, so that every process
//! still in scope prints what it said.

mod events;
mod matrix;
mod metronome;
mod puppet;
mod replay;
mod resident;
mod robot;
mod run;
mod streamer;

pub use events::{EventLog, Events};
pub(crate) use matrix::matrix;
pub use metronome::Metronome;
pub use puppet::{Library, Puppet};
pub use replay::{assert_survives_damage, replay};
pub use resident::Resident;
pub use robot::{Attach, Robot};
pub use run::{Report, Run};
pub use streamer::Streamer;

/// The rosmon under test.
pub const ROSMON: &str = env!("CARGO_BIN_EXE_rosmon");

/// The built-in guards, in the summary's order.
pub const GUARDS: [&str; 8] = [
    "forged_registration",
    "forged_unregistration",
    "forged_master_call",
    "name_takeover",
    "service_takeover",
    "unregistered_link",
    "remote_shutdown",
    "node_crashed",
];

/// A scenario whose one property, `heard`, raises an alert for each new word on /chatter.
pub const EVERY_WORD: &str = r#"
Source:
    topic: chatter
Property:
    ltl heard: [] !(chatter.data == $word)"#;

/// A scenario whose one property, `polite`, takes a step for each String on
/// /chatter and is violated by the word "rude".
pub const POLITE: &str = r#"
Source:
    topic: chatter
Var:
    text: chatter.data
Event:
    insult: text == "rude"
Property:
    ltl polite: [] !insult
"#;

/// `POLITE`, which tells /estop of each insult and of its end.
pub const STOPPING: &str = r#"
Source:
    topic: chatter
Var:
    text: chatter.data
Property:
    ltl polite: [] text != "rude"
    @violation: publish "/estop" std_msgs/String {data: "stop, {text}"}
    @recovered: publish "/estop" std_msgs/String {data: "go"}
"#;
