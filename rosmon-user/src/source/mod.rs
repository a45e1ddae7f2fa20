//! Where input comes from.
