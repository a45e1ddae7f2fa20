//! The built-in guards.
