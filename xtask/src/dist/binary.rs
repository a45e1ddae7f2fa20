//! A rosmon that needs no library of the system that it runs on.

use std::path::PathBuf;

use anyhow::Result;
use rosmon_bed::{in_checkout, in_target};

use super::Architecture;
use crate::shell::{cargo, run};
use crate::{ebpf, packages};

pub fn build(architecture: Architecture, is_for_development: bool) -> Result<PathBuf> {
    let target = format!("{}-unknown-linux-gnu", architecture.processor());
    // In one folder, each build's settings would undo the other's procedural macros.
    let folder = in_target("dist-build").join(architecture.name());
    let checkout = in_checkout(".").canonicalize()?;
    let mut folders = vec![(checkout.clone(), "rosmon"), (home::cargo_home()?, "cargo")];
    let mut flags = vec!["-Ctarget-feature=+crt-static".to_owned()];

    let mut build = cargo();
    build
        .args(["build", "--profile=dist", "--locked", "--package", "rosmon"])
        .args(["--target", &target, "--target-dir"])
        .arg(&folder);
    if is_for_development {
        build.args([
            "--config=profile.dist.opt-level=1",
            "--config=profile.dist.lto=false",
        ]);
        build.arg("--config=profile.dist.codegen-units=16");
    }
    if architecture != Architecture::NATIVE {
        let system = format!("{}-linux-gnu", architecture.processor());
        packages::install(&[
            &format!("gcc-{}", system.replace('_', "-")),
            &format!("libc6-dev-{}-cross", architecture.name()),
        ])?;
        flags.push(format!("-Clinker={system}-gcc"));
        let library = ebpf::library_source(&checkout)?;
        build
            .args(["-Z", "build-std"])
            .env("RUSTC_BOOTSTRAP", "1")
            .env("__CARGO_TESTS_ONLY_SRC_ROOT", &library);
        folders.push((library, "library"));
    }
    let remap = |(from, to): &(PathBuf, _)| format!("--remap-path-prefix={}={to}", from.display());
    flags.extend(folders.iter().map(remap));
    run(build.env("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f")))?;
    Ok(folder.join(target).join("dist/rosmon"))
}
