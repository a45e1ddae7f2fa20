//! Black-box tests of `rosmon replay` and `rosmon events --input`.

mod check;
mod check_search;
mod clocks;
mod commands;
mod cookbook;
mod docs;
mod events_in_one_step;
mod explanations;
mod expressions;
mod finished;
mod frames;
mod graph;
mod graph_rules;
mod guards;
mod handlers;
mod input;
mod learn;
mod packaging;
mod parameters;
mod quantifiers;
mod rosmon;
mod stored;
mod unchecked;
mod unjudged;
mod verdicts;
mod watchdogs;
