//! The loops that join a source to the engine and a report.
