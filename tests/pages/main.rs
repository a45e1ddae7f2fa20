//! What rosmon makes for browsers and other programs, read by those programs.

mod access;
mod console;
mod editing;
mod fleet;
mod hub;
mod junit;
mod metrics;
mod present;
mod prometheus;
mod puppets;
mod replay;
mod report;
mod reuse;
mod security;
mod served;
mod swapping;
mod trying;
