//! What a process's command line and environment say of its place in a graph.

use rosmon_capture::processes::process;
use rosmon_event::Pid;
use rosmon_ros1::api::Endpoint;

pub const MASTER_VARIABLE: &str = "ROS_MASTER_URI";

pub fn is_rosmaster(pid: Pid) -> bool {
    let words = process(pid)
        .and_then(|process| process.cmdline().ok())
        .unwrap_or_default();
    words
        .iter()
        .take(3)
        .any(|word| word.rsplit('/').next() == Some("rosmaster"))
}

/// As client libraries choose it: by the remapping `__master`, else by the environment.
pub fn master_of(pid: Pid) -> Option<Endpoint> {
    let process = process(pid)?;
    let words = process.cmdline().ok()?;
    if let Some(uri) = words.iter().find_map(|it| it.strip_prefix("__master:=")) {
        return Endpoint::parse(uri);
    }
    let variables = process.environ().ok()?;
    Endpoint::parse(
        variables
            .get(std::ffi::OsStr::new(MASTER_VARIABLE))?
            .to_str()?,
    )
}
