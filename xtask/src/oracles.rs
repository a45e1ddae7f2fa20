//! The outside monitors that `tests/oracles` compares rosmon with, and the other tests' outside tools.

use anyhow::{Result, ensure};
use rosmon_bed::browser::{AXE, MARIONETTE};
use rosmon_bed::{in_target, output_of};

use crate::shell::{command, npm_install, run};

const SPOT_VERSION: &str = "2.16";
const REELAY: &str = "reelay==25.0.0";
const RTAMT: &str = "rtamt==0.4.10";
const MCAP: &str = "mcap==1.6.0";
const MARIONETTE_DRIVER: &str = "marionette-driver==3.8.0";
const AXE_CORE: &str = "axe-core@4.14.1";

pub fn install() -> Result<()> {
    install_spot()?;
    install_reelay()?;
    install_from_pypi("oracles/rtamt", RTAMT)?;
    install_from_pypi(MARIONETTE, MARIONETTE_DRIVER)?;
    run(&mut npm_install(&in_target(AXE), &[AXE_CORE]))?;
    install_mcap()
}

pub fn install_mcap() -> Result<()> {
    install_from_pypi("oracles/mcap", MCAP)
}

pub fn install_reelay() -> Result<()> {
    install_from_pypi("oracles/reelay", REELAY)
}

fn install_spot() -> Result<()> {
    let prefix = in_target("oracles/spot");
    let banner = output_of(command(prefix.join("bin/ltl2tgba")).arg("--version"));
    if banner.is_ok_and(|banner| banner.split_whitespace().any(|word| word == SPOT_VERSION)) {
        return Ok(());
    }
    ensure!(
        output_of(command("micromamba").arg("--version")).is_ok(),
        "the tests compare rosmon with Spot, which micromamba installs, and micromamba is not on PATH. \
         It is a single program: get it as the Mamba project's \"Micromamba Installation\" page says, \
         or from your package manager, and run this again"
    );
    // Its other dependencies serve drawing and Python, and are many times its size.
    run(command("micromamba")
        .args(["create", "--yes", "--quiet", "--no-deps"])
        .args([
            "--override-channels",
            "--channel",
            "conda-forge",
            "--prefix",
        ])
        .arg(&prefix)
        .args([&format!("spot=={SPOT_VERSION}"), "libstdcxx", "libgcc"]))
}

fn install_from_pypi(folder: &str, package: &str) -> Result<()> {
    let venv = in_target(folder);
    if !venv.join("bin/pip").exists() {
        run(command("/usr/bin/python3").args(["-m", "venv"]).arg(&venv))?;
    }
    run(command(venv.join("bin/pip")).args([
        "install",
        "--quiet",
        "--disable-pip-version-check",
        package,
    ]))
}
