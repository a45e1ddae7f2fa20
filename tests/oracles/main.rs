//! `rosmon replay` beside two other monitors, each run as an outside program.

mod batch;
mod reelay;
mod spot;
