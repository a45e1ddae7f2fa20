//! Text to a checked scenario, with source spans.
