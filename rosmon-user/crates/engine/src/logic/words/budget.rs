//! A bound on work, so that no rule and no input can stall the monitor.

/// What compiling one rule may spend.
pub const COMPILE_WORK: usize = 2_000_000;
/// What a monitor may spend on one symbol, or on allowing for a gap, in all its states together.
pub const STEP_WORK: usize = 50_000;

/// A cap on work or on state was reached.
#[derive(Debug)]
pub struct Exhausted;

pub struct Budget(usize);

impl Budget {
    pub fn new(operations: usize) -> Self {
        Self(operations)
    }

    pub fn left(&self) -> usize {
        self.0
    }

    pub fn spend(&mut self, operations: usize) -> Result<(), Exhausted> {
        self.0 = self.0.checked_sub(operations).ok_or(Exhausted)?;
        Ok(())
    }
}
