//! Black-box tests of `rosmon replay` and `rosmon events --input`.

mod commands;
mod input;
mod rosmon;
mod verdicts;
