//! What rosmon makes for browsers and other programs, read by those programs.

mod browser;
mod junit;
mod replay;
mod report;
