//! Rebuilds the eBPF objects that rosmon embeds, and tells when they are stale.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result};
use rosmon_bed::{in_checkout, output_of};
use sha2::{Digest, Sha256};

use crate::packages;
use crate::shell::{cargo, command, run};

const OBJECTS: &str = "rosmon-user/bpf";
const STAMP: &str = "rosmon-user/bpf/sources.sha256";
const SOURCES: [&str; 2] = ["rosmon-common", "rosmon-ebpf"];
const LINKER_VERSION: &str = "0.13.0";

/// The programs name no register, so each object serves every little-endian machine.
const RUSTFLAGS: [&str; 1] = ["--cfg=bpf_target_arch=\"x86_64\""];
const BUILD: &str = "rustc --locked --crate-type cdylib --profile ebpf \
                     --target bpfel-unknown-none -Z build-std=core --target-dir target/ebpf-build";
const BUILT: &str = "target/ebpf-build/bpfel-unknown-none/ebpf";
/// Each object, with its package and features.
const VARIANTS: [[&str; 3]; 5] = [
    ["rosmon.o", "rosmon-ebpf", ""],
    ["rosmon-diagnostic.o", "rosmon-ebpf", "diagnostic"],
    ["rosmon-copier.o", "rosmon-copier", ""],
    ["rosmon-gate.o", "rosmon-hook", ""],
    ["rosmon-probe.o", "rosmon-probe", ""],
];

pub fn build() -> Result<()> {
    let root = &*in_checkout(".").canonicalize()?;
    install_linker()?;
    let library = library_source(root)?;
    let cargo_home = home::cargo_home()?;
    let remaps = [
        (root, "rosmon"),
        (&cargo_home, "cargo"),
        (&library, "library"),
    ]
    .map(|(from, to)| format!("--remap-path-prefix={}={to}", from.display()));
    let flags: Vec<&str> = RUSTFLAGS
        .into_iter()
        .chain(remaps.iter().map(String::as_str))
        .collect();
    fs::create_dir_all(root.join(OBJECTS))?;
    for [object, package, features] in VARIANTS {
        run(cargo()
            .args(BUILD.split_whitespace())
            .args(["--package", package, "--features", features])
            .env("RUSTC_BOOTSTRAP", "1")
            .env("__CARGO_TESTS_ONLY_SRC_ROOT", &library)
            .env("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f")))?;
        let built = format!("{BUILT}/lib{}.so", package.replace('-', "_"));
        fs::write(root.join(OBJECTS).join(object), fs::read(root.join(built))?)?;
    }
    fs::write(root.join(STAMP), stamp(root)?)?;
    println!("Rebuilt the objects in {OBJECTS}. Commit them with their sources.");
    Ok(())
}

fn install_linker() -> Result<()> {
    if command("bpf-linker").arg("--version").output().is_ok() {
        return Ok(());
    }
    println!("Installing bpf-linker {LINKER_VERSION}, and llvm-22-dev to build it.");
    packages::install(&["llvm-22-dev"])?;
    run(cargo()
        .args([
            "install",
            "bpf-linker",
            "--locked",
            "--version",
            LINKER_VERSION,
        ])
        .args(["--no-default-features", "--features", "llvm-22"])
        .env(
            "PATH",
            format!("/usr/lib/llvm-22/bin:{}", env::var("PATH")?),
        ))
}

/// The source of the standard library, for a target that it is not installed for.
pub fn library_source(root: &Path) -> Result<PathBuf> {
    const LIBRARY: &str = "lib/rustlib/src/rust/library";
    let from_rustup = Path::new(&rustc(&["--print", "sysroot"])?).join(LIBRARY);
    let version = rustc(&["--version"])?;
    let version = version
        .split(' ')
        .nth(1)
        .context("rustc printed no version")?;
    let conda_prefix = root.join(format!("target/rust-src-{version}"));
    let from_conda = conda_prefix.join(LIBRARY);
    if let Some(found) = [&from_rustup, &from_conda]
        .into_iter()
        .find(|path| path.exists())
    {
        return Ok(found.clone());
    }
    println!("Installing the source of Rust's standard library.");
    if run(command("rustup").args(["component", "add", "rust-src"])).is_ok() {
        return Ok(from_rustup);
    }
    run(command("micromamba")
        .args([
            "create",
            "--yes",
            "--no-deps",
            "--channel",
            "conda-forge",
            "--prefix",
        ])
        .arg(conda_prefix)
        .arg(format!("rust-src={version}")))
    .context("neither rustup nor micromamba could install rust-src")?;
    Ok(from_conda)
}

fn rustc(arguments: &[&str]) -> Result<String> {
    Ok(output_of(command("rustc").args(arguments))?
        .trim()
        .to_owned())
}

/// A hash of the objects and of all that they are built from.
fn stamp(root: &Path) -> Result<String> {
    let mut hash = Sha256::new();
    for folder in SOURCES.into_iter().chain([OBJECTS]) {
        for entry in walkdir::WalkDir::new(root.join(folder)).sort_by_file_name() {
            let path = entry?.into_path();
            if path
                .extension()
                .is_some_and(|kind| kind == "rs" || kind == "toml" || kind == "o")
            {
                hash.update(path.strip_prefix(root)?.as_os_str().as_encoded_bytes());
                hash.update(fs::read(&path)?);
            }
        }
    }
    let manifest: toml::Table = fs::read_to_string(root.join("Cargo.toml"))?.parse()?;
    hash.update(manifest["profile"]["ebpf"].to_string());
    hash.update([BUILD, LINKER_VERSION].concat() + &RUSTFLAGS.concat());
    hash.update(locked_dependencies()?);
    Ok(hash
        .finalize()
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect::<String>()
        + "\n")
}

/// The locked version of each crate that is compiled into the objects.
fn locked_dependencies() -> Result<String> {
    let tree = output_of(
        cargo()
            .args([
                "tree",
                "--locked",
                "--package",
                "rosmon-ebpf",
                "--all-features",
            ])
            .args([
                "--edges",
                "normal,no-proc-macro",
                "--prefix",
                "none",
                "--color",
                "never",
            ]),
    )?;
    // A local crate's line goes on with its path, which differs between checkouts.
    let crates: BTreeSet<_> = tree
        .lines()
        .filter_map(|line| line.split(" (").next())
        .collect();
    Ok(Vec::from_iter(crates).join("\n"))
}

#[cfg(test)]
mod tests {
    use object::{Object, ObjectSection};

    use super::*;

    /// Before Linux 5.10, and before 6.0 on arm64, the verifier refuses a program with both.
    #[test]
    fn no_socket_filter_has_a_call_beside_its_tail_calls() {
        const CALL_OF_A_FUNCTION: [u8; 2] = [0x85, 0x10];
        for name in ["rosmon.o", "rosmon-diagnostic.o"] {
            let bytes = fs::read(in_checkout(OBJECTS).join(name)).unwrap();
            let object = object::File::parse(&*bytes).unwrap();
            let code = object.section_by_name("socket").unwrap().data().unwrap();
            assert!(code.len() > 8000);
            assert!(
                !code.chunks(8).any(|it| it[..2] == CALL_OF_A_FUNCTION),
                "{name}"
            );
        }
    }

    #[test]
    fn the_committed_objects_were_built_from_the_present_sources() {
        let root = &in_checkout(".");
        assert_eq!(
            fs::read_to_string(root.join(STAMP)).unwrap(),
            stamp(root).unwrap(),
            "the eBPF sources have changed: run `cargo xtask build-ebpf`"
        );
    }
}
