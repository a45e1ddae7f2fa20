//! The definitions of ROS's common interfaces, which `cargo xtask interfaces` writes.

/// The newest first. Each later one holds only what differs from the one before.
const TEXTS: [&str; 4] = [
    include_str!("../../interfaces/jazzy.txt"),
    include_str!("../../interfaces/humble.txt"),
    include_str!("../../interfaces/galactic.txt"),
    include_str!("../../interfaces/foxy.txt"),
];

/// A release of ROS 2. A few common types differ between them.
#[derive(Clone, Copy)]
pub enum Distribution {
    Jazzy,
    Humble,
    Galactic,
    Foxy,
}

impl Distribution {
    /// The order matters only where there is no type hash, which means Humble or older.
    pub const LIKELIEST_FIRST: [Self; 4] = [Self::Humble, Self::Jazzy, Self::Galactic, Self::Foxy];

    /// `file` is as in `std_msgs/msg/Header.msg`. A file that it lacks is a newer release's.
    pub fn read(self, file: &str) -> Option<&'static str> {
        (TEXTS[..=self as usize].iter().rev()).find_map(|text| section(text, file))
    }
}

/// Only for what rosmon sends. What it reads comes with its definition.
pub fn of_ros1(file: &str) -> Option<&'static str> {
    section(include_str!("../../interfaces/noetic.txt"), file)
}

fn section(text: &'static str, file: &str) -> Option<&'static str> {
    let (_, rest) = text.split_once(&format!("\n@{file}\n"))?;
    rest.split("\n@").next()
}
