//! The ROS that is installed here, and graphs run with it.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::compiled::{WARNINGS, compile, on_fast_dds};
use crate::host::Host;
use crate::in_checkout;
use crate::process::{Process, Stream, output_of};

/// ROS's modules are the system Python's, whichever `python3` is first on PATH.
const PYTHON: &str = "/usr/bin/python3";

/// Debian's pkg-config file for nodelet names packages that have none.
const NODELET_FLAGS: [&str; 8] = [
    "-shared",
    "-fPIC",
    "-isystem/usr/include/class_loader",
    "-isystem/usr/include/pluginlib",
    "-isystem/usr/include/rcpputils",
    "-isystem/usr/include/rcutils",
    "-lnodeletlib",
    "-lclass_loader",
];

#[derive(Clone)]
pub struct Ros {
    /// What its `setup.sh` sets. The distribution's own packages need nothing.
    environment: BTreeMap<String, String>,
    roscpp_flags: Vec<String>,
}

impl Ros {
    /// The newest ROS 1 under /opt/ros, else the distribution's.
    pub fn find() -> Result<Self> {
        let mut environment = BTreeMap::new();
        if let Some(prefix) = Self::under_opt() {
            let mut source = Command::new("bash");
            source
                .args(["-c", r#". "$0/setup.bash" && env -0"#])
                .arg(prefix)
                .env_clear()
                .env("PATH", "/usr/sbin:/usr/bin:/sbin:/bin");
            let variables = output_of(&mut source)?;
            let pairs = variables.split('\0').filter_map(|v| v.split_once('='));
            environment.extend(pairs.map(|(key, value)| (key.to_owned(), value.to_owned())));
        }
        output_of(
            Command::new(PYTHON)
                .args(["-c", "import rosmaster, rospy, geometry_msgs.msg"])
                .envs(&environment),
        )
        .context("rospy is not installed")?;
        let flags = output_of(
            Command::new("pkg-config")
                .args(["--cflags", "--libs", "roscpp", "geometry_msgs"])
                .envs(&environment),
        )
        .context("roscpp is not installed")?;
        // Warnings in ROS's own headers are not ours to fix.
        let as_system = |flag: &str| match flag.strip_prefix("-I") {
            Some(folder) => format!("-isystem{folder}"),
            None => flag.to_owned(),
        };
        Ok(Self {
            environment,
            roscpp_flags: flags.split_whitespace().map(as_system).collect(),
        })
    }

    /// Where a ROS 1 from ros.org's packages is, if there is one.
    pub fn under_opt() -> Option<PathBuf> {
        let prefixes = fs::read_dir("/opt/ros").ok()?.flatten();
        prefixes
            .map(|entry| entry.path())
            .filter(|prefix| prefix.join("bin/rosmaster").exists())
            .max()
    }

    /// Compiles a one-file roscpp node, unless target/ already has it. A file
    /// named `*_nodelet.cpp` becomes a library, and a benchmark's is optimised. One named
    /// `fast_dds_*.cpp` has no ROS.
    pub fn build(&self, source: &Path) -> Result<PathBuf> {
        let name = source.file_stem().context("a source needs a name")?;
        if name.as_encoded_bytes().starts_with(b"fast_dds") {
            return on_fast_dds(source, Command::new("g++"));
        }
        let is_nodelet = name.as_encoded_bytes().ends_with(b"_nodelet");
        let is_benchmarks = source.iter().any(|folder| folder == "benches");
        let mut compiler = Command::new("g++");
        compiler
            .args(["-std=c++17", "-pthread"])
            .args(WARNINGS)
            .args(is_benchmarks.then_some("-O2"))
            .arg(source)
            .args(&self.roscpp_flags)
            .args(NODELET_FLAGS.iter().filter(|_| is_nodelet))
            .envs(&self.environment);
        compile(source, &mut compiler)
    }
}

/// One host's part in a ROS graph: the settings that its ROS programs run with.
#[derive(Clone)]
pub struct Graph<'a> {
    ros: Ros,
    host: &'a Host,
}

impl<'a> Graph<'a> {
    /// On loopback, with the master at its usual port.
    pub fn on(host: &'a Host, ros: &Ros) -> Self {
        let ros = ros.clone();
        Self { ros, host }
            .with("ROS_MASTER_URI", "http://127.0.0.1:11311")
            .with("ROS_IP", "127.0.0.1")
            .with("PYTHONUNBUFFERED", "1")
            .with("PYTHONDONTWRITEBYTECODE", "1")
    }

    pub fn host(&self) -> &Host {
        self.host
    }

    pub fn with(mut self, variable: &str, value: &str) -> Self {
        self.ros.environment.insert(variable.into(), value.into());
        self
    }

    pub fn without(mut self, variable: &str) -> Self {
        self.ros.environment.remove(variable);
        self
    }

    /// Puts a folder at the front of a search path, such as `ROS_PACKAGE_PATH`.
    pub fn searching(self, variable: &str, folder: &Path, otherwise: &str) -> Self {
        let rest = self.ros.environment.get(variable);
        let rest = rest.map_or(otherwise, String::as_str);
        let path = format!("{}:{rest}", folder.display());
        self.with(variable, &path)
    }

    /// An installed package's program, as `rosrun` would start it.
    pub fn tool(&self, package: &str, program: &str) -> Command {
        let prefix = Ros::under_opt().unwrap_or_else(|| "/usr".into());
        self.command(prefix.join("lib").join(package).join(program))
    }

    /// Builds a nodelet of the checkout, and puts it where this host's managers look.
    pub fn with_nodelet(self, source: &str) -> Result<Self> {
        let library = self.ros.build(&in_checkout(source))?;
        let name = library.file_name().context("a library needs a name")?;
        let home = self.host.home();
        fs::create_dir_all(home.join("lib"))?;
        fs::copy(&library, home.join(format!("lib/lib{}.so", name.display())))?;
        Ok(self.searching("CMAKE_PREFIX_PATH", home, "/usr"))
    }

    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = self.host.command(program);
        command.envs(&self.ros.environment);
        command
    }

    /// The program in a .py or .cpp file of the checkout.
    pub fn program(&self, source: &str) -> Result<Command> {
        let path = in_checkout(source);
        if source.ends_with(".cpp") {
            return Ok(self.command(self.ros.build(&path)?));
        }
        let mut command = self.command(PYTHON);
        command.arg(path);
        Ok(command)
    }

    /// Starts a master at `ROS_MASTER_URI`'s port, and waits until it listens.
    pub fn start_master(&self) -> Result<Process> {
        let uri = &self.ros.environment["ROS_MASTER_URI"];
        let (_, port) = uri.rsplit_once(':').context("no port in ROS_MASTER_URI")?;
        let mut master = self.command("rosmaster");
        let master = Process::start("rosmaster", master.args(["--core", "-p", port]))?;
        // Asking the kernel puts nothing on the wire for a monitor to see.
        self.host
            .shell(&format!(
                "timeout 60 sh -c 'until ss -Hltn sport = :{port} | grep -q .; do sleep 0.05; done'"
            ))
            .with_context(|| format!("no master came up: {:?}", master.lines(Stream::Stderr)))?;
        Ok(master)
    }
}
