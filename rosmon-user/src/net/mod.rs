//! Packets to ordered byte streams with explicit gaps.
