//! What rosmon makes for browsers and other programs, read by those programs.

mod browser;
mod console;
mod fleet;
mod hub;
mod junit;
mod metrics;
mod prometheus;
mod replay;
mod report;
mod reuse;
mod security;
mod served;
mod swapping;
