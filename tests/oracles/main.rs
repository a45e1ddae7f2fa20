//! `rosmon replay` beside other monitors and tf2, each run as an outside program.

mod batch;
mod reelay;
mod rtamt;
mod spot;
mod tf2;
