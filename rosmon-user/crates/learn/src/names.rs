//! Names as a scenario may spell them.

use rosmon_event::printable;

/// rospy's milliseconds have 13 digits; roscpp's nanoseconds and roslaunch's random number, more.
const UNIQUE_DIGITS: usize = 13;
const MAX_PID_DIGITS: usize = 7;
/// rqt adds only its pid.
const WITH_PID_ALONE: [&str; 2] = ["rqt_gui_py_node", "rqt_gui_cpp_node"];
/// ROS 2's tools and libraries end these with a pid, an address or a random number, in hexadecimal at most.
const ROS2_STEMS: [&str; 5] = [
    "_dds_",
    "_ros2cli_daemon_",
    "_ros2cli_",
    "launch_ros_",
    "transform_listener_impl_",
];
const MAX_QUOTED_BYTES: usize = 256;

/// The name with a `*` for each part that changes from run to run. A name that
/// can't be spelled gains a `?`, so that its own wildcards never pass for ours.
pub fn generalised(name: &str) -> String {
    if name.contains('*') {
        return format!("{name}?");
    }
    let is_number = |word: &str| !word.is_empty() && word.bytes().all(|it| it.is_ascii_digit());
    let segments = name.split('/').map(|segment| {
        let is_unique = |end: &str| {
            !end.is_empty() && end.chars().all(|it| it.is_ascii_hexdigit() || it == '_')
        };
        if let Some(stem) =
            (ROS2_STEMS.iter()).find(|stem| segment.strip_prefix(**stem).is_some_and(is_unique))
        {
            return format!("{stem}*");
        }
        let mut words: Vec<&str> = Vec::new();
        for word in segment.split('_') {
            let follows_rqt =
                words.len() == 4 && WITH_PID_ALONE.contains(&words.join("_").as_str());
            let is_unique = is_number(word) && (word.len() >= UNIQUE_DIGITS || follows_rqt);
            if !is_unique || words.is_empty() {
                words.push(word);
                continue;
            }
            if words.len() > 1 {
                words.pop_if(|pid| is_number(pid) && pid.len() <= MAX_PID_DIGITS);
            }
            words.push("*");
        }
        words.join("_")
    });
    segments.collect::<Vec<_>>().join("/")
}

/// A generalised name that stays plain text between quotes, in a `print` too.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct QuotedName<'a>(&'a str);

impl<'a> QuotedName<'a> {
    pub fn new(generalised: &'a str) -> Option<Self> {
        let is_plain = generalised.len() <= MAX_QUOTED_BYTES
            && !generalised.contains(['?', '"', '\\', '{', '}'])
            && !generalised.contains("//")
            && !generalised.ends_with('/')
            && printable(generalised) == generalised;
        is_plain.then_some(Self(generalised))
    }

    pub const fn builtin(glob: &'static str) -> Self {
        Self(glob)
    }

    pub fn as_str(self) -> &'a str {
        self.0
    }

    pub fn is_glob(self) -> bool {
        self.0.contains('*')
    }
}

impl std::fmt::Display for QuotedName<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.0)
    }
}

/// The letters and digits of a name or a field path, as one word.
pub fn word(text: &str) -> String {
    const MAX_CHARS: usize = 60;
    let parts = text.split(|it: char| !it.is_ascii_alphanumeric());
    let mut word = parts
        .filter(|it| !it.is_empty())
        .collect::<Vec<_>>()
        .join("_");
    word.truncate(MAX_CHARS);
    if word.starts_with(|first: char| first.is_ascii_alphabetic()) {
        word
    } else {
        format!("a_{word}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_parts_that_change_between_runs_become_wildcards() {
        for (name, expected) in [
            ("/talker_4312_1798217326123", "/talker_*"),
            ("/arm/rostopic_7_1798217326123", "/arm/rostopic_*"),
            ("/record_1798217326123456789", "/record_*"),
            ("/rviz_robot_991_8034172650931184402", "/rviz_robot_*"),
            ("/rqt_gui_py_node_4312", "/rqt_gui_py_node_*"),
            ("/viewer_1798217326123456789/output", "/viewer_*/output"),
            ("/_ros2cli_4312", "/_ros2cli_*"),
            ("/launch_ros_4312", "/launch_ros_*"),
            (
                "/arm/transform_listener_impl_55d0c0a1b2c0",
                "/arm/transform_listener_impl_*",
            ),
            ("/_dds_0110a4c2e81f37b59d0c6e21", "/_dds_*"),
            ("/launch_ros_helper", "/launch_ros_helper"),
            ("/camera_2", "/camera_2"),
            ("/camera_841612070098", "/camera_841612070098"),
            ("/1798217326123456789", "/1798217326123456789"),
        ] {
            assert_eq!(generalised(name), expected);
        }
    }
}
