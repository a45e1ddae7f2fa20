//! The builds of ROS 2 that the tests use, and DDS domains run with them.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::compiled::{WARNINGS, compile};
use crate::host::Host;
use crate::process::output_of;
use crate::{in_checkout, in_target};

const C_LIBRARIES: [&str; 9] = [
    "-lrcl",
    "-lrcutils",
    "-lrosidl_runtime_c",
    "-lgeometry_msgs__rosidl_generator_c",
    "-lgeometry_msgs__rosidl_typesupport_c",
    "-lsensor_msgs__rosidl_generator_c",
    "-lsensor_msgs__rosidl_typesupport_c",
    "-Wl,--no-as-needed",
    // The wheels' libraries expect to be loaded by Python.
    "-l:libpython3.11.so.1.0",
];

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

    /// As its processes map it.
    pub fn fast_dds(self) -> PathBuf {
        self.prefix().join(match self {
            Self::Kilted => "lib/libfastdds.so.3.2",
            Self::Jazzy | Self::Peers => "lib/libfastrtps.so.2.14",
        })
    }

    /// For `LD_LIBRARY_PATH`.
    fn library_path(self) -> Result<String> {
        let packages = folders_in(&self.prefix().join("lib/python3.11/site-packages"))?;
        let bundled = packages.into_iter().filter(|it| it.ends_with(".libs"));
        let own = self.prefix().join("lib").display().to_string();
        Ok(Vec::from_iter([own].into_iter().chain(bundled)).join(":"))
    }

    /// Compiles a one-file C node on rcl, unless target/ already has it.
    pub fn build(self, source: &Path) -> Result<PathBuf> {
        self.python()?;
        let headers = folders_in(&self.prefix().join("include"))?;
        let mut compiler = Command::new("gcc");
        compiler
            .args(["-O2", "-pthread"])
            .args(WARNINGS)
            .args(headers.iter().map(|it| format!("-isystem{it}")))
            .arg(source)
            .arg(format!("-L{}/lib", self.prefix().display()))
            .arg(format!("-Wl,-rpath-link,{}", self.library_path()?))
            .args(C_LIBRARIES);
        compile(source, &mut compiler)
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

fn folders_in(folder: &Path) -> Result<BTreeSet<String>> {
    let entries = fs::read_dir(folder)?.map(|it| Ok(it?.path().display().to_string()));
    entries.collect()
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

    /// One that is installed with ROS.
    pub fn tool(&self, name: &str) -> Result<Command> {
        self.linked(self.ros.prefix().join("bin").join(name))
    }

    fn linked(&self, program: PathBuf) -> Result<Command> {
        let mut command = self.command(program);
        command.env("LD_LIBRARY_PATH", self.ros.library_path()?);
        Ok(command)
    }

    /// The program in a .py or .c file of the checkout.
    pub fn program(&self, source: &str) -> Result<Command> {
        if source.ends_with(".c") {
            return self.linked(self.ros.build(&in_checkout(source))?);
        }
        let mut command = self.command(self.ros.python()?);
        command.arg(in_checkout(source));
        Ok(command)
    }
}
