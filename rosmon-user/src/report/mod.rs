//! Verdicts and events, written for people and for programs.
