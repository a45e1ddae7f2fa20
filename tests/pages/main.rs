//! What rosmon makes for browsers and other programs, read by those programs.

mod browser;
mod console;
mod hub;
mod junit;
mod metrics;
mod replay;
mod report;
mod security;
mod served;
mod swapping;
