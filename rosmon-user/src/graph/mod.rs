//! Who is who: calls and frames to events.
