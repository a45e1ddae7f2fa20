//! Black-box tests of `rosmon replay` and `rosmon events --input`.

mod check;
mod check_search;
mod commands;
mod cookbook;
mod docs;
mod handlers;
mod input;
mod parameters;
mod rosmon;
mod verdicts;
