//! What the kernel must offer. The socket is never bound, so nothing is captured.

use std::cell::RefCell;
use std::io::{self, ErrorKind};

use rosmon_event::Pid;
use rustix::process::{Resource, getrlimit};

use super::check::Check;
use super::privileges::{BPF, NET_RAW, Need, PERFMON, Privileges};
use crate::Ring;
use crate::exits::Exits;
use crate::kernel::Kernel;

const OLDEST: (u32, u32) = (5, 4);
/// From here on, eBPF maps do not count as locked memory.
const FREE_OF_MEMLOCK: (u32, u32) = (5, 11);
const SANDBOXED: &str =
    "run rosmon with sudo on the host, outside any user namespace or seccomp profile";

thread_local! {
    /// What the load would have told a user.
    static NOTICES: RefCell<Vec<String>> = const { RefCell::new(Vec::new()) };
}

pub fn examine(privileges: &Privileges, ring_bytes: usize) -> Vec<Check> {
    let system = rustix::system::uname();
    let release = system.release().to_string_lossy();
    let mut checks = vec![version(&release)];
    match Ring::open() {
        Ok(mut ring) => {
            checks.push(Check::ok("packet socket", "it opens"));
            checks.push(allocation(&mut ring, ring_bytes));
            checks.extend(programs(&ring, privileges));
        }
        Err(error) => {
            checks.push(no_socket(&error, privileges));
            let rest = ["ring", "filter", "tracer", "process ids"];
            checks.extend(rest.map(|name| Check::unchecked(name, "needs a packet socket")));
        }
    }
    // The load has raised the limit as far as it may.
    checks.extend([exits(), memlock(&release)]);
    checks
}

fn parse_release(release: &str) -> Option<(u32, u32)> {
    let mut numbers = release.split(|c: char| !c.is_ascii_digit());
    Some((numbers.next()?.parse().ok()?, numbers.next()?.parse().ok()?))
}

fn version(release: &str) -> Check {
    match parse_release(release) {
        Some(version) if version >= OLDEST => Check::ok("version", format!("Linux {release}")),
        // Vendors backport, so the other checks have the last word.
        Some(_) => Check::warning(
            "version",
            format!("Linux {release} is older than 5.4"),
            "upgrade to Linux 5.4 or newer",
        ),
        None => Check::unchecked("version", format!("can't read the release {release}")),
    }
}

fn lacking(name: &'static str, need: &Need) -> Check {
    Check::unchecked(name, format!("needs {}", need.name))
}

fn no_socket(error: &io::Error, privileges: &Privileges) -> Check {
    let fix = match error.kind() {
        ErrorKind::PermissionDenied if !privileges.meet(&NET_RAW) => {
            return lacking("packet socket", &NET_RAW);
        }
        ErrorKind::PermissionDenied => SANDBOXED,
        _ => "run `modprobe af_packet`, or use a kernel built with CONFIG_PACKET",
    };
    Check::failed("packet socket", format!("it does not open: {error}"), fix)
}

fn allocation(ring: &mut Ring, bytes: usize) -> Check {
    let size = bytes >> 20;
    match ring.allocate(bytes) {
        Ok(()) => Check::ok("ring", format!("{size} MiB can be allocated")),
        Err(error) => Check::failed(
            "ring",
            format!("{size} MiB can't be allocated: {error}"),
            "give a smaller --ring-size",
        ),
    }
}

fn programs(ring: &Ring, privileges: &Privileges) -> [Check; 3] {
    let note = |text: &str| NOTICES.with_borrow_mut(|notices| notices.push(text.to_owned()));
    let missing = [BPF, PERFMON].into_iter().find(|it| !privileges.meet(it));
    let kernel = match Kernel::load(ring, false, note) {
        Ok(kernel) => kernel,
        Err(error) => {
            let filter = missing.map_or_else(|| no_filter(&error), |it| lacking("filter", &it));
            let [tracer, pids] =
                ["tracer", "process ids"].map(|name| Check::unchecked(name, "needs the filter"));
            return [filter, tracer, pids];
        }
    };
    let filter = Check::ok("filter", "it loads");
    let Some(owners) = &kernel.owners else {
        let fix = "use a 64-bit kernel built with CONFIG_BPF_EVENTS, and not in lockdown";
        let tracer = match missing {
            Some(need) => lacking("tracer", &need),
            None => Check::warning("tracer", NOTICES.take().join("; "), fix),
        };
        let pids = Check::unchecked("process ids", "needs the tracer");
        return [filter, tracer, pids];
    };
    let pids = if owners.shares_our_pids {
        Check::ok("process ids", "rosmon sees the kernel's own")
    } else {
        Check::warning(
            "process ids",
            "rosmon is in a PID namespace, so a process outside it has no id and can't be watched",
            "run rosmon on the host with --pid PID, or start its container with --pid=host",
        )
    };
    let tracer = match NOTICES.take().join("; ") {
        doubts if doubts.is_empty() => Check::ok("tracer", "it loads, and sees sockets open"),
        doubts => Check::warning(
            "tracer",
            doubts,
            "use a kernel built without CONFIG_RANDSTRUCT",
        ),
    };
    [filter, tracer, pids]
}

fn no_filter(error: &anyhow::Error) -> Check {
    const MAX_CHARACTERS: usize = 400;
    // A verifier's log runs to thousands of lines.
    let cause = format!("{error:#}");
    let cause = cause.lines().next().unwrap_or_default().chars();
    let fix = if error.to_string().starts_with("not permitted") {
        SANDBOXED
    } else {
        "use Linux 5.4 or newer, built with CONFIG_BPF_SYSCALL"
    };
    Check::failed("filter", String::from_iter(cause.take(MAX_CHARACTERS)), fix)
}

fn exits() -> Check {
    match Exits::new().and_then(|mut exits| exits.watch(Pid(std::process::id()))) {
        Ok(()) => Check::ok("pidfd", "the end of a process can be awaited"),
        Err(error) => Check::warning(
            "pidfd",
            format!("a node's crash may go unnoticed: {error}"),
            "use Linux 5.4 or newer, and allow pidfd_open in the seccomp profile",
        ),
    }
}

fn memlock(release: &str) -> Check {
    if parse_release(release).is_some_and(|version| version >= FREE_OF_MEMLOCK) {
        return Check::ok("memlock", "no limit applies to eBPF since Linux 5.11");
    }
    match getrlimit(Resource::Memlock).current {
        None => Check::ok("memlock", "unlimited"),
        Some(bytes) => Check::warning(
            "memlock",
            format!("eBPF maps count against a limit of {} KiB", bytes >> 10),
            "run rosmon with sudo on the host, or start its container with --ulimit memlock=-1",
        ),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::doctor::check::Status;

    #[test]
    fn releases_are_compared_by_number() {
        for (release, status) in [
            ("4.9.253-tegra", Status::Warning),
            ("5.3.18", Status::Warning),
            ("5.4.0-216-generic", Status::Ok),
            ("5.15.0+", Status::Ok),
            ("10.0-rc1", Status::Ok),
            ("custom", Status::Unchecked),
        ] {
            assert_eq!(version(release).status, status, "{release}");
        }
    }
}
