//! A finished explanation, as an alert carries it.

use std::fmt;

use rosmon_event::{Name, Time};

/// An event that an explanation names.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AlertCause {
    pub time: Time,
    /// The rule's own name for it.
    pub event: String,
    pub node: Option<Name>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Piece {
    Text(String),
    Time(Time),
}

/// Text whose times each report writes as it does the alert's own. Displayed, they are seconds.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Explanation(pub(super) Vec<Piece>);

impl Explanation {
    pub fn of(text: impl Into<String>) -> Self {
        Self::default().text(text)
    }

    pub fn text(mut self, text: impl Into<String>) -> Self {
        self.0.push(Piece::Text(text.into()));
        self
    }

    pub fn time(mut self, time: Time) -> Self {
        self.0.push(Piece::Time(time));
        self
    }

    pub fn written(&self, clock: impl Fn(Time) -> String) -> String {
        let write = |piece: &Piece| match piece {
            Piece::Text(text) => text.clone(),
            Piece::Time(time) => clock(*time),
        };
        self.0.iter().map(write).collect()
    }
}

impl fmt::Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.written(|time| time.to_string()))
    }
}
