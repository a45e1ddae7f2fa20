//! `cargo xtask dist`: a Debian package and a tarball for each architecture.

mod binary;
mod tree;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use rosmon_bed::{in_checkout, in_target, output_of};

use self::tree::Tree;
use crate::shell::{self, command};

const VERSION: &str = env!("CARGO_PKG_VERSION");

#[derive(clap::Args)]
pub struct Arguments {
    /// Only this architecture; may be repeated
    #[arg(long = "arch", value_name = "ARCH", default_values = ["amd64", "arm64"])]
    pub architectures: Vec<Architecture>,
    /// Optimise little, to try out a change quickly
    #[arg(long)]
    pub dev: bool,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Architecture {
    Amd64,
    Arm64,
}

impl Architecture {
    pub const NATIVE: Self = match cfg!(target_arch = "aarch64") {
        true => Self::Arm64,
        false => Self::Amd64,
    };

    /// Debian's word for it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Amd64 => "amd64",
            Self::Arm64 => "arm64",
        }
    }

    /// Rust's, GCC's and QEMU's word for it.
    pub fn processor(self) -> &'static str {
        match self {
            Self::Amd64 => "x86_64",
            Self::Arm64 => "aarch64",
        }
    }

    pub fn package(self) -> PathBuf {
        self.product("deb")
    }

    pub fn tarball(self) -> PathBuf {
        self.product("tar.gz")
    }

    fn product(self, ending: &str) -> PathBuf {
        in_target(&format!("dist/rosmon_{VERSION}_{}.{ending}", self.name()))
    }
}

pub fn run(arguments: &Arguments) -> Result<()> {
    // It writes the man pages and the completions for all.
    let native = binary::build(Architecture::NATIVE, arguments.dev)?;
    // Files are dated by the commit, so that one commit gives the same packages each time.
    let date = output_of(command("git").args(["log", "-1", "--format=%ct"]))?;
    fs::create_dir_all(in_target("dist"))?;
    for &architecture in &arguments.architectures {
        let binary = binary::build(architecture, arguments.dev)?;
        let tree = Tree::lay_out(&in_target("dist-build/tree"), &binary, &native)?;
        write_tarball(&tree, &architecture.tarball(), date.trim())?;
        write_package(&tree, architecture, &architecture.package(), date.trim())?;
        println!("Wrote {}", architecture.package().display());
        println!("Wrote {}", architecture.tarball().display());
    }
    Ok(())
}

fn write_tarball(tree: &Tree, file: &Path, date: &str) -> Result<()> {
    shell::run(
        command("tar")
            .args([
                "--create",
                "--gzip",
                "--sort=name",
                "--owner=0",
                "--group=0",
            ])
            .arg(format!("--mtime=@{date}"))
            .arg(format!(r"--transform=s,^\.,rosmon-{VERSION},S"))
            .arg("--file")
            .arg(file)
            .arg("--directory")
            .args([tree.top(), Path::new(".")]),
    )
}

fn write_package(tree: &Tree, architecture: Architecture, file: &Path, date: &str) -> Result<()> {
    // Ubuntu 18.04's tools look for units under /lib. A tarball must keep out of
    // that folder, for unpacking it would replace the link that /lib is elsewhere.
    tree.shell("mv usr/lib lib")?;
    let size = tree.shell("du --summarize --apparent-size --block-size=1K . | cut -f1")?;
    let control = fs::read_to_string(in_checkout("packaging/debian/control"))?
        .replace("@VERSION@", VERSION)
        .replace("@ARCHITECTURE@", architecture.name())
        .replace("@SIZE@", size.trim());
    tree.write("DEBIAN/control", control)?;
    for script in ["postinst", "prerm", "postrm"] {
        let source = in_checkout("packaging/debian").join(script);
        tree.copy(&source, &format!("DEBIAN/{script}"))?;
    }
    tree.shell(
        "find etc -type f -printf '/%p\\n' | sort > DEBIAN/conffiles
         find lib usr -type f | sort | xargs md5sum > DEBIAN/md5sums
         chmod 644 DEBIAN/*
         chmod 755 DEBIAN DEBIAN/p*",
    )?;
    // Ubuntu's dpkg-deb would choose zstd, which older ones can't read.
    shell::run(
        command("dpkg-deb")
            .args(["--root-owner-group", "-Zgzip", "--build"])
            .args([tree.top(), file])
            .env("SOURCE_DATE_EPOCH", date),
    )
}
