//! Which generations of ROS a source shows, or a guard applies to.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Graphs {
    /// Also before any has been found.
    #[default]
    Ros1,
    Ros2,
    Both,
}

impl Graphs {
    pub fn overlaps(self, other: Self) -> bool {
        self == other || self == Self::Both || other == Self::Both
    }
}
