//! Black-box tests of `rosmon replay` and `rosmon events --input`.

mod commands;
mod handlers;
mod input;
mod parameters;
mod rosmon;
mod verdicts;
