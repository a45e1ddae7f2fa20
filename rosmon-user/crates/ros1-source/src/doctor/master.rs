//! Finding the master, and asking it as a run would.

use rosmon_capture::doctor::Check;
use rosmon_capture::processes::Sockets;
use rosmon_event::Name;
use rosmon_ros1::api::{DEFAULT_MASTER_PORT, Endpoint};
use rosmon_ros1::graph::{MasterState, Snapshot, SnapshotPlan};

use crate::snapshot;

const NOT_AT_NAMED: &str = "start roscore there, or give the right --master URI";
const NONE_FOUND: &str = "start roscore or your ROS 2 nodes, or give --master URI (sudo drops ROS_MASTER_URI), \
                          or --pid PID for a container";

/// The master and what names it, or why that can't be read. `None` if it is to be looked for.
pub type NamedMaster = anyhow::Result<Option<(Endpoint, String)>>;

pub fn unchecked(why: &str) -> Vec<Check> {
    ["reachable", "location"]
        .map(|name| Check::unchecked(name, why))
        .into()
}

/// `None` if there is no master, and none is needed.
pub async fn examine(
    named: NamedMaster,
    is_needed: bool,
) -> Option<(Vec<Check>, Option<Snapshot>)> {
    Some(match ask(named).await {
        Ok((checks, snapshot)) => (checks, Some(snapshot)),
        Err((_, NONE_FOUND | NOT_AT_NAMED)) if !is_needed => return None,
        Err((detail, fix)) => {
            let failure = Check::failed("reachable", detail, fix);
            let location = Check::unchecked("location", "needs the master");
            (vec![failure, location], None)
        }
    })
}

/// An error is what went wrong, and its fix.
async fn ask(named: NamedMaster) -> Result<(Vec<Check>, Snapshot), (String, &'static str)> {
    let named =
        named.map_err(|error| (format!("{error:#}"), "correct it, or give --master URI"))?;
    let (endpoint, source) = match &named {
        Some((endpoint, source)) => (endpoint.clone(), format!("from {source}")),
        None => (look_for_one()?, "found among the local listeners".into()),
    };
    let plan = SnapshotPlan {
        endpoint,
        known_apis: Default::default(),
        was_forwarded: false,
    };
    let report = snapshot::take(plan, &[], named.is_some(), &Name::new("rosmon")).await;
    let master = &report.endpoint;
    let snapshot = match report.state {
        MasterState::Running(snapshot) => snapshot,
        MasterState::Absent if report.was_named => {
            return Err((
                format!("nothing listens at {master} ({source})"),
                NOT_AT_NAMED,
            ));
        }
        MasterState::Absent => {
            let detail = format!(
                "no master is named, nothing listens on port {DEFAULT_MASTER_PORT}, \
                 and no rosmaster was found on another port"
            );
            return Err((detail, NONE_FOUND));
        }
        MasterState::Unreachable(cause) => {
            let fix = "check that URI, its host's name in /etc/hosts, and any firewall on the way";
            return Err((format!("{master} ({source}) can't be asked: {cause}"), fix));
        }
    };
    let elsewhere = match report.remote_addresses.first() {
        Some(address) => Some(address.to_string()),
        None => (snapshot.forwarded_to.as_ref()).map(|_| format!("to which {master} is forwarded")),
    };
    let location = match elsewhere {
        None => Check::ok("location", "on this host, so every call to it is seen"),
        Some(address) => Check::warning(
            "location",
            format!(
                "on another host, {address}: only this host's calls to it, \
                 and links with an end on this host, are seen"
            ),
            "to see every registration, run rosmon on the master's host too",
        ),
    };
    let reachable = Check::ok("reachable", format!("{master} answers ({source})"));
    Ok((vec![reachable, location], snapshot))
}

fn look_for_one() -> Result<Endpoint, (String, &'static str)> {
    let sockets = Sockets::read().map_err(|error| {
        let detail = format!("can't list this host's sockets: {error}");
        (detail, "mount /proc")
    })?;
    let holders = sockets.listener_holders();
    Ok(snapshot::locate_master(&sockets, &holders))
}
