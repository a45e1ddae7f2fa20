//! The arguments that a launch file adds to every node's, which rosmon has no use for.

use std::ffi::OsString;

/// Those after `--` are a command's, but for the two that roslaunch puts last.
pub fn without_additions(mut words: Vec<OsString>) -> Vec<OsString> {
    let is = |word: &OsString, key: &str| word.as_encoded_bytes().starts_with(key.as_bytes());
    if matches!(&words[..], [.., name, log] if is(name, "__name:=") && is(log, "__log:=")) {
        words.truncate(words.len() - 2);
    }
    let end = words.iter().position(|it| it == "--" || it == "--ros-args");
    let rest = words.split_off(end.unwrap_or(words.len()));
    words.retain(|it| {
        !["__name:=", "__log:=", "__ns:="]
            .iter()
            .any(|key| is(it, key))
    });
    words.extend(
        rest.first()
            .is_some_and(|it| it == "--")
            .then_some(rest)
            .into_iter()
            .flatten(),
    );
    words
}

#[test]
fn only_what_a_launch_file_adds_is_dropped() {
    for (given, kept) in [
        ("run a __name:=m __log:=/x", "run a"),
        ("run __log:=/x a --json", "run a --json"),
        ("run a --ros-args -r __node:=m", "run a"),
        (
            "run a -- rosrun p n __name:=n",
            "run a -- rosrun p n __name:=n",
        ),
        (
            "run a -- n --ros-args -p x:=1",
            "run a -- n --ros-args -p x:=1",
        ),
        ("run a -- sim __name:=m __log:=/x", "run a -- sim"),
    ] {
        let words = without_additions(given.split(' ').map(OsString::from).collect());
        assert_eq!(words, kept.split(' ').collect::<Vec<_>>());
    }
}
