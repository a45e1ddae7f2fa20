//! `cargo xtask test-kernels`: the packages on other kernels, and under real systemd.

mod machine;

use std::time::Instant;

use anyhow::{Result, ensure};
use clap::builder::PossibleValuesParser;
use rosmon_bed::{Ros2, is_root};

use crate::dist::{self, Architecture, Architecture::*};
use crate::shell::as_root;
use crate::{debian, packages};

#[derive(clap::Args)]
pub struct Arguments {
    /// Only these guests
    #[arg(value_parser = PossibleValuesParser::new(GUESTS.iter().map(|guest| guest.name)))]
    guests: Vec<String>,
    /// Build the packages as `dist --dev` does
    #[arg(long)]
    dev: bool,
    /// Take the packages that are in target/dist
    #[arg(long, conflicts_with = "dev")]
    no_build: bool,
}

struct Guest {
    name: &'static str,
    architecture: Architecture,
    /// The Debian release whose kernel it boots.
    kernel_from: &'static str,
    /// The release that gives its systemd, dpkg and ROS.
    system_from: &'static str,
    trial: Trial,
}

#[derive(Clone, Copy, PartialEq)]
enum Trial {
    /// tests/kernels/wire.py, faults.py, gate.py, dds.py and probe.py, with the tarball.
    Wire,
    /// tests/kernels/service.py, with the Debian package.
    Service,
}

const fn wire(name: &'static str, architecture: Architecture, kernel_from: &'static str) -> Guest {
    Guest {
        name,
        architecture,
        kernel_from,
        system_from: "bookworm",
        trial: Trial::Wire,
    }
}

const fn service(name: &'static str, release: &'static str) -> Guest {
    Guest {
        name,
        architecture: Amd64,
        kernel_from: release,
        system_from: release,
        trial: Trial::Service,
    }
}

/// A name starts with the kernel's version, which the guest checks.
const GUESTS: &[Guest] = &[
    wire("5.10-amd64", Amd64, "bullseye"),
    wire("6.1-amd64", Amd64, "bookworm"),
    wire("6.12-amd64", Amd64, "trixie"),
    wire("5.10-arm64", Arm64, "bullseye"),
    service("5.10-service", "bullseye"),
    service("6.1-service", "bookworm"),
];

pub fn run(arguments: &Arguments) -> Result<()> {
    ensure!(
        is_root(),
        "building the guests needs root. Run:\n    {}",
        as_root("test-kernels")
    );
    ensure!(
        Architecture::NATIVE == Amd64,
        "the guests can be built on x86-64 only"
    );
    let is_wanted = |guest: &&Guest| {
        arguments.guests.is_empty() || arguments.guests.iter().any(|name| name == guest.name)
    };
    let guests: Vec<_> = GUESTS.iter().filter(is_wanted).collect();
    packages::install(debian::TOOLS)?;
    Ros2::Peers.install()?;
    if !arguments.no_build {
        let mut architectures = vec![Amd64, Arm64];
        architectures.retain(|&it| guests.iter().any(|guest| guest.architecture == it));
        dist::run(&dist::Arguments {
            architectures,
            dev: arguments.dev,
        })?;
    }

    let mut results = String::new();
    let mut have_all_passed = true;
    for guest in guests {
        let started = Instant::now();
        let result = machine::try_out(guest);
        have_all_passed &= result.is_ok();
        results += &format!(
            "{:<14}{:>4} s  {}\n",
            guest.name,
            started.elapsed().as_secs(),
            result.unwrap_or_else(|error| format!("FAILED: {error:#}"))
        );
    }
    print!("\n{results}");
    ensure!(have_all_passed, "not every guest passed");
    Ok(())
}
