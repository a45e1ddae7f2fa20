//! A scenario drafted from a healthy run.
