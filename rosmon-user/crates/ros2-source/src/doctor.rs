//! Whether a ROS 2 graph can be watched here, by what /proc shows of its processes. Nothing is sent.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use object::ReadCache;
use rosmon_capture::doctor::{Check, Privileges, Section};

use crate::domains::{self, Choice, NamedDomain};
use crate::probe::attacher::open_plain;
use crate::probe::library::Library;
use crate::probe::{self, library};
use crate::program::{Program, Vendor, neighbours};
use crate::scan::{self, Participant};
use crate::unreadable::{self, Cause};

const CHOOSE: &str = "give --domain N";

pub struct Plan<'a> {
    /// The domain and what names it, or why that can't be read. `None` if it is to be looked for.
    pub domain: Result<Option<NamedDomain>>,
    pub msg_paths: &'a [PathBuf],
}

/// `None` if nothing here speaks of ROS 2.
pub fn examine(plan: Plan<'_>, privileges: &Privileges) -> Option<Section> {
    let checks = match (plan.domain, scan::participants()) {
        (Err(error), _) => vec![Check::failed(
            "domain",
            format!("{error:#}"),
            "correct it, or give --domain N",
        )],
        (_, Err(error)) => vec![Check::failed("domain", format!("{error:#}"), "mount /proc")],
        (Ok(named), Ok(participants)) => {
            examine_graph(named.as_ref(), &participants, plan.msg_paths, privileges)
        }
    };
    let name = "ROS 2";
    (!checks.is_empty()).then_some(Section { name, checks })
}

fn examine_graph(
    named: Option<&NamedDomain>,
    participants: &[Participant],
    msg_paths: &[PathBuf],
    privileges: &Privileges,
) -> Vec<Check> {
    let hidden = neighbours().filter_map(|pid| unreadable::examine(pid, named.map(|it| it.id)));
    let hidden: Vec<_> = hidden.collect();
    let mut checks = Vec::new();
    let mut members = Vec::new();
    match domains::choose(participants, named) {
        Choice::Several(all) => {
            return vec![Check::failed(
                "domain",
                format!("this host has {all}"),
                CHOOSE,
            )];
        }
        Choice::One { domain, others } => {
            members.extend(participants.iter().filter(|it| it.domain == domain));
            checks.extend(examine_domain(domain, named, others, members.len()));
        }
        Choice::Open => {}
    }
    if members.is_empty() && hidden.is_empty() {
        return checks;
    }
    let programs: Vec<_> = members.iter().filter_map(|it| it.program()).collect();
    if programs.len() < members.len() {
        let why = match privileges.can_inspect_others() {
            true => "are outside rosmon's PID namespace",
            false => "can be examined only with sudo",
        };
        let unseen = members.len() - programs.len();
        checks.push(Check::unchecked(
            "processes",
            format!("{unseen} of {} {why}", members.len()),
        ));
    }
    let has_programs = !programs.is_empty();
    checks.extend(has_programs.then(|| vendors(&members)));
    checks.extend(transport(&hidden, has_programs));
    if has_programs {
        checks.extend([
            shared_memory(&programs),
            security(&programs),
            discovery_server(&programs),
            definitions(&programs, msg_paths),
        ]);
    }
    // A run would be blind to all that there is.
    if members.is_empty() {
        checks.iter_mut().for_each(Check::escalate);
    }
    checks
}

fn processes(count: usize) -> String {
    format!(
        "{count} {}",
        if count == 1 { "process" } else { "processes" }
    )
}

fn examine_domain(
    domain: u32,
    named: Option<&NamedDomain>,
    others: Option<String>,
    members: usize,
) -> Option<Check> {
    let source = named
        .map(|it| format!(" (from {})", it.source))
        .unwrap_or_default();
    let detail = format!("{domain}{source}, with {}", processes(members));
    Some(match others {
        Some(others) if members == 0 => Check::failed(
            "domain",
            format!("{detail}; this host has {others}"),
            CHOOSE,
        ),
        Some(others) => Check::ok("domain", format!("{detail}; {others} is not watched")),
        None if members == 0 => return None,
        None => Check::ok("domain", detail),
    })
}

fn vendors(members: &[&Participant]) -> Check {
    let mut counts = BTreeMap::<_, usize>::new();
    for (_, vendor) in members.iter().filter_map(|it| it.program.as_ref()) {
        *counts.entry(*vendor).or_default() += 1;
    }
    let each = counts
        .iter()
        .map(|(vendor, count)| format!("{} in {}", vendor.name(), processes(*count)));
    let detail = Vec::from_iter(each).join(", ");
    if counts
        .keys()
        .all(|it| matches!(it, Vendor::FastDds | Vendor::Cyclone))
    {
        return Check::ok("vendors", detail);
    }
    let detail = format!("{detail}; rosmon is tested only with Fast DDS and Cyclone DDS");
    Check::warning(
        "vendors",
        detail,
        "use one of those, or see that `rosmon graph` shows your links",
    )
}

fn transport(hidden: &[(Cause, Program)], has_programs: bool) -> Vec<Check> {
    let causes: BTreeSet<_> = hidden.iter().map(|(cause, _)| *cause).collect();
    let warning = |cause: &Cause| {
        let affected = hidden.iter().filter(|(own, _)| own == cause);
        let labels = affected.map(|(_, program)| program.label()).collect();
        Check::warning(
            "transport",
            format!("each of these {}", cause.fault()),
            cause.fix(),
        )
        .listing(labels)
    };
    match causes.is_empty() && has_programs {
        true => vec![Check::ok(
            "transport",
            "no process uses Zenoh, and none has a variable that turns off UDP",
        )],
        false => causes.iter().map(warning).collect(),
    }
}

/// Those that it is true of.
fn labels(programs: &[&Program], is_so: impl Fn(&Program) -> bool) -> Vec<String> {
    let affected = programs.iter().filter(|it| is_so(it));
    affected.map(|it| it.label()).collect()
}

/// Why the probe can't show what this process publishes.
fn unprobed(program: &Program) -> Result<()> {
    probe::support()?;
    let root = PathBuf::from(format!("/proc/{}/root", program.pid.0));
    let mut libraries = (program.files()).filter(|(_, name)| library::is_fast_dds(name.as_bytes()));
    let (path, _) = libraries
        .next()
        .context("it has no shared library of Fast DDS")?;
    let file = open_plain(&root.join(path.strip_prefix("/")?))?;
    Library::read(&ReadCache::new(file)).map(drop)
}

fn shared_memory(programs: &[&Program]) -> Check {
    const NAME: &str = "shared memory";
    let users = Vec::from_iter(programs.iter().filter(|it| it.uses_shared_memory()));
    let why = |it: &&&Program| Some(format!("{}: {:#}", it.label(), unprobed(it).err()?));
    let hidden = Vec::from_iter(users.iter().filter_map(why));
    match (users.len(), hidden.len()) {
        (0, _) => Check::ok(NAME, "no process uses it"),
        (count, 0) => Check::ok(
            NAME,
            format!("the probe can read it in {}", processes(count)),
        ),
        (_, count) => {
            let detail = format!(
                "the probe can't read it in {}, whose topics are blind",
                processes(count)
            );
            let fix = "start the nodes with FASTDDS_BUILTIN_TRANSPORTS=UDPv4, and without \
                       ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST or ROS_LOCALHOST_ONLY; \
                       for Cyclone DDS, turn off SharedMemory in CYCLONEDDS_URI";
            Check::warning(NAME, detail, fix).listing(hidden)
        }
    }
}

fn security(programs: &[&Program]) -> Check {
    let users = labels(programs, Program::is_encrypted);
    if users.is_empty() {
        return Check::ok("security", "no process has ROS_SECURITY_ENABLE set");
    }
    let detail = "these have ROS_SECURITY_ENABLE set, and rosmon can't read what they encrypt";
    let fix = "for Fast DDS, start rosmon before them with --probe-secured; or check a recording that a permitted node has made";
    Check::warning("security", detail, fix).listing(users)
}

fn discovery_server(programs: &[&Program]) -> Check {
    const NAME: &str = "discovery server";
    if programs.iter().all(|it| it.discovery_server().is_none()) {
        return Check::ok(NAME, "no process uses one");
    }
    let users = labels(programs, |it| {
        it.discovery_server().is_some() && unprobed(it).is_err()
    });
    if users.is_empty() {
        return Check::ok(NAME, "rosmon reads its clients' topics from their memory");
    }
    let detail = "these have ROS_DISCOVERY_SERVER set and can't be probed, so a late rosmon won't learn their topics";
    let fix = "start rosmon before the nodes, and start them with FASTDDS_BUILTIN_TRANSPORTS=UDPv4";
    Check::warning(NAME, detail, fix).listing(users)
}

/// A node maps a library for each package whose types it uses.
fn definitions(programs: &[&Program], msg_paths: &[PathBuf]) -> Check {
    const NAME: &str = "definitions";
    let mut packages = BTreeMap::<_, bool>::new();
    for program in programs {
        for (library, name) in program.files() {
            let package = name
                .strip_prefix("lib")
                .and_then(|it| it.split_once("__rosidl_typesupport"));
            if let Some((package, _)) = package {
                *packages.entry(package).or_default() |= is_installed(package, library, program);
            }
        }
    }
    if packages.is_empty() {
        return Check::unchecked(NAME, "no process has loaded a package of types");
    }
    let is_given = |package: &str| {
        let mut folders = msg_paths
            .iter()
            .flat_map(|it| [it.clone(), it.join(package), it.join("share").join(package)]);
        folders.any(|it| it.ends_with(package) && has_interfaces(&it))
    };
    let missing = packages
        .iter()
        .filter(|(package, is_installed)| !**is_installed && !is_given(package));
    let missing: Vec<_> = missing.map(|(package, _)| (*package).to_owned()).collect();
    let (all, found) = (packages.len(), packages.len() - missing.len());
    let detail = format!("found for {found} of the {all} packages of types in use");
    match missing.is_empty() {
        true => Check::ok(NAME, detail),
        false => Check::warning(
            NAME,
            detail,
            "give --msg-path DIR, unless rosmon has those types built in",
        )
        .listing(missing),
    }
}

/// Beside its library, as that process sees its files.
fn is_installed(package: &str, library: &Path, program: &Program) -> bool {
    let root = PathBuf::from(format!("/proc/{}/root", program.pid.0));
    let mut prefixes = library
        .ancestors()
        .filter_map(|it| it.strip_prefix("/").ok());
    prefixes.any(|prefix| has_interfaces(&root.join(prefix).join("share").join(package)))
}

fn has_interfaces(package: &Path) -> bool {
    ["msg", "srv", "action"]
        .iter()
        .any(|kind| package.join(kind).is_dir())
}
