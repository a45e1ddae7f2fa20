//! Black-box tests of `rosmon replay` and `rosmon events --input`.

mod commands;
mod docs;
mod cookbook;
mod handlers;
mod input;
mod parameters;
mod rosmon;
mod verdicts;
