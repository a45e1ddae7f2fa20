//! What the graph holds, and how much of it is seen.
