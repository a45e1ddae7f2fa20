//! The rosmon under test, and another build to compare it with.

use std::cell::Cell;
use std::path::{Path, PathBuf};

pub struct Builds {
    /// This checkout's comes first.
    programs: Vec<PathBuf>,
    current: Cell<usize>,
}

impl Builds {
    pub fn with(others: impl IntoIterator<Item = PathBuf>) -> Self {
        let own = PathBuf::from(env!("CARGO_BIN_EXE_rosmon"));
        Self {
            programs: [own].into_iter().chain(others).collect(),
            current: Cell::new(0),
        }
    }

    /// Yields each round's number once for each build, which is then the current one.
    /// The builds take turns to go first.
    pub fn rounds(&self, count: usize) -> impl Iterator<Item = usize> {
        let builds = self.programs.len();
        (0..count * builds).map(move |turn| {
            let round = turn / builds;
            self.current.set((turn + round) % builds);
            round
        })
    }

    pub fn current(&self) -> usize {
        self.current.get()
    }

    pub fn program(&self) -> &Path {
        &self.programs[self.current()]
    }
}
