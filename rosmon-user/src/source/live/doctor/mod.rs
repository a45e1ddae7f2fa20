//! Whether rosmon can run here.
