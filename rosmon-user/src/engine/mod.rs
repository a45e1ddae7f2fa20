//! Scenarios to automata: events in, verdicts out.
