//! Services: their definitions and frames.
