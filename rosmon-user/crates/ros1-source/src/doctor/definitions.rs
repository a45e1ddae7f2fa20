//! Which of the graph's types have .msg files, which a link older than rosmon needs.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use rosmon_capture::doctor::{Check, Privileges};
use rosmon_event::NameMap;
use rosmon_event::Pid;
use rosmon_files::msg_files;
use rosmon_ros1::api::Role;
use rosmon_ros1::graph::{Life, Snapshot};

const NAME: &str = ".msg files";
/// No search starts later than this after the first.
const OVERALL_TIMEOUT: Duration = Duration::from_secs(20);

pub fn examine(snapshot: Option<&Snapshot>, paths: &[PathBuf], privileges: &Privileges) -> Check {
    let Some(types) = snapshot.map(publishers_by_type) else {
        return Check::unchecked(NAME, "needs the master");
    };
    if types.is_empty() {
        return Check::unchecked(NAME, "no topic is published yet");
    }
    let (started, mut found, mut missing) = (Instant::now(), 0, Vec::new());
    for (type_name, publishers) in &types {
        // A run searches for each publisher, since each may have a workspace of its own.
        let mut failures = publishers
            .iter()
            .take_while(|_| started.elapsed() < OVERALL_TIMEOUT)
            .filter_map(|pid| msg_files::find(type_name, paths, pid.map(Pid)).err());
        match failures.next() {
            Some(cause) => missing.push(cause),
            None if started.elapsed() < OVERALL_TIMEOUT => found += 1,
            None => break,
        }
    }
    let mut detail = format!("found for {found} of {} published types", types.len());
    if missing.is_empty() && found < types.len() {
        return Check::unchecked(NAME, format!("{detail}; time ran out for the rest"));
    } else if missing.is_empty() {
        return Check::ok(NAME, detail);
    }
    if !privileges.can_inspect_others() {
        detail += "; without root, other users' ROS_PACKAGE_PATH was not searched";
    }
    let fix = "give --msg-path DIR, or start rosmon before the nodes; \
               else it asks each publisher in a brief handshake";
    Check::warning(NAME, detail, fix).listing(missing)
}

/// The master remembers the types of topics that nobody publishes any more; those are left out.
fn publishers_by_type(snapshot: &Snapshot) -> BTreeMap<&str, BTreeSet<Option<u32>>> {
    let types = snapshot.topic_types.iter();
    let types: NameMap<_, _> = types.map(|(topic, it)| (topic, it.as_str())).collect();
    let mut publishers = BTreeMap::<_, BTreeSet<_>>::new();
    for node in snapshot.nodes.iter().filter(|node| node.life != Life::Dead) {
        for (role, topic) in &node.registrations {
            if let (Role::Publisher, Some(&type_name)) = (role, types.get(topic)) {
                let pid = node.pid.map(|pid| pid.0);
                publishers.entry(type_name).or_default().insert(pid);
            }
        }
    }
    publishers
}
