//! The builds of ROS 2 that the tests use, and DDS domains run with them.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::host::Host;
use crate::process::output_of;
use crate::{in_checkout, in_target};

/// Each is a Python environment of its own, since they share package names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ros2 {
    /// rclpy on Fast DDS 2.14.
    Jazzy,
    /// rclpy on Fast DDS 3.2.
    Kilted,
    /// No ROS, but Cyclone DDS, Zenoh and rosbags.
    Peers,
}

impl Ros2 {
    pub const ALL: [Self; 3] = [Self::Jazzy, Self::Kilted, Self::Peers];

    fn name(self) -> &'static str {
        match self {
            Self::Jazzy => "jazzy",
            Self::Kilted => "kilted",
            Self::Peers => "peers",
        }
    }

    /// It has `bin`, `lib` and `share`, as ROS's own prefixes do.
    pub fn prefix(self) -> PathBuf {
        in_target("ros2").join(self.name())
    }

    /// The program of the checkout that takes a test's orders.
    pub fn puppet(self) -> &'static str {
        match self {
            Self::Jazzy | Self::Kilted => "tests/nodes/ros2_puppet.py",
            Self::Peers => "tests/nodes/cyclone_peer.py",
        }
    }

    fn lock_file(self) -> PathBuf {
        in_checkout(&format!("tests/bed/ros2/{}.txt", self.name()))
    }

    /// A copy of the lock file, made once all that it lists is installed.
    fn receipt(self) -> PathBuf {
        self.prefix().join("installed.txt")
    }

    fn is_installed(self) -> Result<bool> {
        Ok(fs::read(self.receipt()).ok() == Some(fs::read(self.lock_file())?))
    }

    pub fn install(self) -> Result<()> {
        if self.is_installed()? {
            return Ok(());
        }
        let mut python = Command::new("/usr/bin/python3");
        output_of(python.args(["-m", "venv", "--clear"]).arg(self.prefix()))?;
        output_of(
            Command::new(self.prefix().join("bin/pip"))
                .args(["install", "--no-deps", "--requirement"])
                .arg(self.lock_file()),
        )
        .context("the tests' ROS 2 is built for Python 3.11 on x86-64")?;
        fs::copy(self.lock_file(), self.receipt())?;
        Ok(())
    }

    /// Only a program that starts no node may run outside a [`Domain`].
    pub fn python(self) -> Result<PathBuf> {
        ensure!(
            self.is_installed()?,
            "{} is not installed, or not as it is locked: `cargo xtask test` installs it",
            self.prefix().display()
        );
        Ok(self.prefix().join("bin/python"))
    }
}

/// One host's part in a DDS domain: the settings that its ROS 2 programs run with.
#[derive(Clone)]
pub struct Domain<'a> {
    pub ros: Ros2,
    host: &'a Host,
    environment: BTreeMap<String, String>,
}

impl<'a> Domain<'a> {
    /// With ROS's defaults: domain 0, and shared memory between Fast DDS's processes.
    pub fn on(host: &'a Host, ros: Ros2) -> Self {
        let environment = BTreeMap::new();
        let domain = Self {
            ros,
            host,
            environment,
        };
        domain
            .with("PYTHONUNBUFFERED", "1")
            .with("PYTHONDONTWRITEBYTECODE", "1")
            // numpy would start a thread for each core, and they spin.
            .with("OPENBLAS_NUM_THREADS", "1")
    }

    pub fn over_udp(self) -> Self {
        self.with("FASTDDS_BUILTIN_TRANSPORTS", "UDPv4")
    }

    pub fn with(mut self, variable: &str, value: &str) -> Self {
        self.environment.insert(variable.into(), value.into());
        self
    }

    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = self.host.command(program);
        command.envs(&self.environment);
        command
    }

    /// The program in a .py file of the checkout.
    pub fn program(&self, source: &str) -> Result<Command> {
        let mut command = self.command(self.ros.python()?);
        command.arg(in_checkout(source));
        Ok(command)
    }
}
