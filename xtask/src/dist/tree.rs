//! The files that are installed, in their places.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use rosmon_bed::{in_checkout, output_of};

use crate::shell::{cargo, command};

/// From the checkout. A folder is copied whole.
const COPIED: [(&str, &str); 7] = [
    (
        "packaging/rosmon.service",
        "usr/lib/systemd/system/rosmon.service",
    ),
    ("packaging/options", "etc/rosmon/options"),
    ("packaging/scenarios.README", "etc/rosmon/scenarios/README"),
    ("specs", "usr/share/rosmon/cookbook"),
    ("README.md", "usr/share/doc/rosmon/README.md"),
    ("CHANGELOG.md", "usr/share/doc/rosmon/CHANGELOG.md"),
    ("docs", "usr/share/doc/rosmon/docs"),
];

const COMPLETIONS: [(&str, &str); 3] = [
    ("bash", "usr/share/bash-completion/completions/rosmon"),
    ("fish", "usr/share/fish/vendor_completions.d/rosmon.fish"),
    ("zsh", "usr/share/zsh/vendor-completions/_rosmon"),
];

const MAN_PAGES: &str = "usr/share/man/man1";

pub struct Tree(PathBuf);

impl Tree {
    /// `native` is a rosmon that can run on this machine.
    pub fn lay_out(top: &Path, binary: &Path, native: &Path) -> Result<Self> {
        if top.exists() {
            fs::remove_dir_all(top)?;
        }
        let tree = Self(top.to_owned());
        tree.copy(binary, "usr/bin/rosmon")?;
        for (source, place) in COPIED {
            tree.copy(&in_checkout(source), place)?;
        }
        for (shell, place) in COMPLETIONS {
            tree.write(
                place,
                output_of(command(native).args(["completions", shell]))?,
            )?;
        }
        fs::create_dir_all(top.join(MAN_PAGES))?;
        output_of(command(native).arg("man-pages").arg(top.join(MAN_PAGES)))?;
        tree.write("usr/share/doc/rosmon/copyright", copyright()?)?;
        // The manual links to the cookbook by its place in the checkout.
        tree.shell(&format!(
            "gzip --best --no-name {MAN_PAGES}/*
             ln -s ../../rosmon/cookbook usr/share/doc/rosmon/specs
             chmod -R u=rwX,go=rX ."
        ))?;
        Ok(tree)
    }

    pub fn top(&self) -> &Path {
        &self.0
    }

    pub fn copy(&self, source: &Path, place: &str) -> Result<()> {
        output_of(command("cp").arg("-RT").arg(source).arg(self.room(place)?)).map(drop)
    }

    pub fn write(&self, place: &str, text: String) -> Result<()> {
        Ok(fs::write(self.room(place)?, text)?)
    }

    pub fn shell(&self, script: &str) -> Result<String> {
        output_of(command("sh").args(["-ec", script]).current_dir(&self.0))
    }

    fn room(&self, place: &str) -> Result<PathBuf> {
        let path = self.0.join(place);
        fs::create_dir_all(path.parent().context("a place is in a folder")?)?;
        Ok(path)
    }
}

/// Our licence, and those of all that the binary holds.
fn copyright() -> Result<String> {
    let mut text = fs::read_to_string(in_checkout("LICENSE"))?;
    text += "\n/usr/bin/rosmon is linked statically with the GNU C Library, under the LGPL 2.1 or later\n\
             (/usr/share/common-licenses/LGPL-2.1). `cargo xtask dist`, in rosmon's source, links it anew.\n\
             It also holds Rust's standard library (MIT OR Apache-2.0), and these crates:\n\n";
    let crates = output_of(
        cargo()
            .args(["tree", "--locked", "--package", "rosmon", "--color=never"])
            .args(["--edges=normal,no-proc-macro", "--prefix=none"])
            .args(["--no-dedupe", "--format=    {p}: {l}"]),
    )?;
    let crates: BTreeSet<_> = (crates.lines())
        .filter(|line| !line.trim_start().starts_with("rosmon"))
        .collect();
    text += &Vec::from_iter(crates).join("\n");
    for library in ["dagre", "diff", "uplot"] {
        let licence = in_checkout(&format!("rosmon-user/assets/vendor/{library}/LICENSE"));
        text += &format!("\n\nIts pages hold {library}:\n\n");
        text += &fs::read_to_string(licence)?;
    }
    text += "\n\n";
    for file in ["LICENSE", "LICENSE.ros1"] {
        text += &fs::read_to_string(in_checkout(crate::interfaces::FOLDER).join(file))?;
        text.push('\n');
    }
    Ok(text)
}
