//! Host names as a container's programs resolve them. The C library would read
//! the outside's /etc, and the container's own must not be loaded.

use std::fs::File;
use std::io::Read;
use std::net::{IpAddr, Ipv4Addr};
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use foldhash::HashMap;
use procfs::process::Process;
use rustix::fs::{Mode, OFlags, ResolveFlags, openat, openat2};
use rustix::io::Errno;
use rustix::thread::{LinkNameSpaceType, move_into_link_name_space};

use super::dns::NameServers;
use super::members::{Members, shares_our};

const MAX_FILE_BYTES: u64 = 1 << 20;
/// A container's files change when it joins a network, and a namespace may start out empty.
const FRESH_FOR: Duration = Duration::from_millis(250);

pub struct ContainerResolver {
    members: Arc<Members>,
    /// In the environment of the processes whose files count.
    variable: &'static str,
    latest: Mutex<Option<(Instant, Option<Arc<ResolverConfig>>)>>,
}

/// What one process would consult.
struct ResolverConfig {
    /// By name, in lower case.
    hosts: HashMap<String, Vec<IpAddr>>,
    own_name: Option<String>,
    servers: NameServers,
    has_our_files: bool,
}

impl ContainerResolver {
    pub(super) fn new(members: Arc<Members>, variable: &'static str) -> Self {
        Self {
            members,
            variable,
            latest: Mutex::new(None),
        }
    }

    /// `None` where the outside's resolver gives the answer that a program inside would get.
    pub fn resolve(&self, host: &str) -> Option<Vec<IpAddr>> {
        let (config, host) = (self.config()?, host.to_ascii_lowercase());
        if let Some(listed) = config.hosts.get(&host) {
            return Some(listed.clone());
        }
        if host == "localhost" || config.own_name.as_ref() == Some(&host) {
            return Some(vec![Ipv4Addr::LOCALHOST.into()]);
        }
        (!config.has_our_files).then(|| config.servers.resolve(&host))
    }

    fn config(&self) -> Option<Arc<ResolverConfig>> {
        let mut latest = self.latest.lock().unwrap_or_else(|it| it.into_inner());
        latest.take_if(|(read, _)| read.elapsed() > FRESH_FOR);
        let read = || {
            let process = self.members.representative(self.variable);
            let config = process.map(|process| Arc::new(ResolverConfig::of(&process)));
            (Instant::now(), config)
        };
        latest.get_or_insert_with(read).1.clone()
    }
}

impl ResolverConfig {
    fn of(process: &Process) -> Self {
        let read = |file| read_etc(process, file).unwrap_or_default();
        Self {
            hosts: parse_hosts(&read("hosts")),
            own_name: host_name(process).map(|name| name.to_ascii_lowercase()),
            servers: NameServers::parse(&read("resolv.conf")),
            has_our_files: shares_our(process, "ns/mnt"),
        }
    }
}

fn parse_hosts(text: &str) -> HashMap<String, Vec<IpAddr>> {
    const MAX_ADDRESSES: usize = 16;
    let mut hosts = HashMap::<_, Vec<_>>::default();
    for line in text.lines() {
        let mut words = line.split('#').next().unwrap_or("").split_whitespace();
        let Some(Ok(address)) = words.next().map(str::parse::<IpAddr>) else {
            continue;
        };
        for name in words {
            let addresses = hosts.entry(name.to_ascii_lowercase()).or_default();
            if addresses.len() < MAX_ADDRESSES {
                addresses.push(address.to_canonical());
            }
        }
    }
    hosts
}

/// Asked on a thread of its own, so that none of rosmon's changes its name.
fn host_name(process: &Process) -> Option<String> {
    let ask = || {
        if !shares_our(process, "ns/uts") {
            let namespace = process.open_relative("ns/uts").ok()?;
            let kind = LinkNameSpaceType::HostNameAndNISDomainName;
            move_into_link_name_space(namespace.as_fd(), Some(kind)).ok()?;
        }
        Some(rustix::system::uname().nodename().to_str().ok()?.to_owned())
    };
    thread::scope(|scope| {
        thread::Builder::new()
            .spawn_scoped(scope, ask)
            .ok()?
            .join()
            .ok()?
    })
}

/// Only a plain file, and only as far as its size says: /proc has some that never end.
fn read_etc(process: &Process, name: &str) -> Option<String> {
    let found = File::from(locate_etc(process, name)?);
    let about = found.metadata().ok().filter(|about| about.is_file())?;
    let file = File::open(format!("/proc/self/fd/{}", found.as_raw_fd())).ok()?;
    let mut bytes = Vec::new();
    file.take(about.len().min(MAX_FILE_BYTES))
        .read_to_end(&mut bytes)
        .ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

/// Finds a file without opening it. No symbolic link leads out of the container.
fn locate_etc(process: &Process, name: &str) -> Option<OwnedFd> {
    let (flags, mode) = (OFlags::PATH | OFlags::CLOEXEC, Mode::empty());
    let root = process.open_relative_flags("root", flags).ok()?;
    let confined = ResolveFlags::IN_ROOT | ResolveFlags::NO_MAGICLINKS;
    match openat2(&root, format!("etc/{name}"), flags, mode, confined) {
        // Before Linux 5.6, links are not followed at all.
        Err(Errno::NOSYS) => {
            let etc = openat(&root, "etc", flags | OFlags::NOFOLLOW, mode).ok()?;
            openat(etc, name, flags | OFlags::NOFOLLOW, mode).ok()
        }
        found => found.ok(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hosts_file_gives_each_alias_all_its_addresses() {
        let hosts = parse_hosts(
            "# 10.0.0.9 old\n10.0.0.2\tArm arm.lan # spare\nnonsense here\n\nfd00::2 arm\r\n10.0.0.3",
        );

        let [first, second] = ["10.0.0.2", "fd00::2"].map(|text| text.parse::<IpAddr>().unwrap());
        assert_eq!(hosts["arm"], [first, second]);
        assert_eq!(hosts["arm.lan"], [first]);
        assert_eq!(hosts.len(), 2);
    }
}
