//! A computer of one's own: private network, host name, /etc/hosts and /dev/shm.

use std::ffi::OsStr;
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use tempfile::TempDir;

use crate::process::{Process, Stream, output_of};

const BOOT: &str = r#"
    ip link set lo up
    echo "$1" > /proc/sys/kernel/hostname
    mount --bind "$2" /etc/hosts
    mount -t tmpfs tmpfs /dev/shm
    echo up
    exec cat
"#;

pub struct Host {
    name: String,
    /// Keeps the namespaces alive. Nothing is left to clean up.
    _anchor: Process,
    /// The process that names the namespaces.
    id: u32,
    has_own_pids: bool,
    home: TempDir,
}

impl Host {
    /// A host with only a loopback interface.
    pub fn boot(name: &str) -> Result<Self> {
        Self::start(name, false)
    }

    /// A host that has process ids of its own too. Each [`Process`] on it is a wrapper,
    /// which passes on no signal but its own death; see [`Self::id_of`].
    pub fn container(name: &str) -> Result<Self> {
        Self::start(name, true)
    }

    fn start(name: &str, has_own_pids: bool) -> Result<Self> {
        let home = tempfile::Builder::new().prefix("rosmon-bed-").tempdir()?;
        let hosts = home.path().join("hosts");
        // As Debian's installer writes it.
        let entries = format!("127.0.0.1 localhost\n127.0.1.1 {name}\n::1 ip6-localhost\n");
        fs::write(&hosts, entries)?;
        let mut unshare = mortal("unshare");
        if has_own_pids {
            unshare.args(["--pid", "--kill-child", "--mount-proc"]);
        }
        let anchor = Process::start(
            name,
            unshare
                .args(["--net", "--uts", "--mount", "sh", "-ec", BOOT, "boot", name])
                .arg(hosts),
        )?;
        anchor
            .await_text(Stream::Stdout, "up")
            .context("can't make a private network namespace, which needs root")?;
        Ok(Self {
            name: name.to_owned(),
            id: program_id(&anchor, has_own_pids)?,
            _anchor: anchor,
            has_own_pids,
            home,
        })
    }

    /// Its first process, as the outside sees it.
    pub fn id(&self) -> u32 {
        self.id
    }

    /// The id of a program that runs on this host, as the outside sees it.
    pub fn id_of(&self, process: &Process) -> Result<u32> {
        program_id(process, self.has_own_pids)
    }

    /// A temporary folder, in which this host's programs start.
    pub fn home(&self) -> &Path {
        self.home.path()
    }

    /// A program to run on this host, in an environment as bare as sudo leaves it.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = mortal("nsenter");
        command
            .args(["--net", "--uts", "--mount"])
            .arg(format!("--target={}", self.id))
            .arg(format!("--wd={}", self.home().display()));
        if self.has_own_pids {
            command.args(["--pid", "setpriv", "--pdeathsig", "KILL"]);
        }
        command
            .arg(program)
            .env("HOME", self.home())
            .env("TMPDIR", self.home());
        command
    }

    pub fn shell(&self, script: &str) -> Result<String> {
        output_of(self.command("sh").args(["-ec", script]))
    }

    /// Joins two hosts by a veth pair. Each end is named `to-` and the other host.
    /// Only the peer may be a container.
    pub fn cable(&self, address: &str, peer: &Host, peer_address: &str) -> Result<()> {
        self.shell(&format!(
            "ip link add to-{} type veth peer name to-{} netns {}",
            peer.name, self.name, peer.id
        ))?;
        for (near, address, far) in [(self, address, peer), (peer, peer_address, self)] {
            near.shell(&format!(
                "ip address add {address}/24 dev to-{0}; ip link set to-{0} up",
                far.name
            ))?;
        }
        Ok(())
    }
}

fn program_id(process: &Process, is_wrapped: bool) -> Result<u32> {
    if !is_wrapped {
        return Ok(process.id());
    }
    let wrapper = process.id();
    let children = fs::read_to_string(format!("/proc/{wrapper}/task/{wrapper}/children"))?;
    children.trim().parse().context("it should have one child")
}

/// A program that the kernel kills when the thread that started it ends, however it ends.
fn mortal(program: &str) -> Command {
    let mut command = Command::new("setpriv");
    command
        .args(["--pdeathsig", "KILL", program])
        .env_clear()
        .env("PATH", "/usr/sbin:/usr/bin:/sbin:/bin");
    command
}
