//! Writes the built-in definitions: ROS 2's from the releases of its own repositories, and ROS 1's
//! from Debian's packages.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use rosmon_bed::{in_checkout, in_target, output_of};

use crate::packages;
use crate::shell::{command, run};

pub const FOLDER: &str = "rosmon-user/crates/files/interfaces";
/// The newest first. Each later file holds only what differs from the one before.
const DISTRIBUTIONS: [&str; 4] = ["jazzy", "humble", "galactic", "foxy"];
const HEADING: &str = "# Written by `cargo xtask interfaces`.";
const APACHE: &str = "the Apache License 2.0 (/usr/share/common-licenses/Apache-2.0)";

struct Repository {
    name: &'static str,
    /// For each of `DISTRIBUTIONS`.
    releases: [&'static str; 4],
    /// Patterns for git.
    files: &'static [&'static str],
    /// `None` where its `LICENSE` is to be quoted.
    licence: Option<&'static str>,
}

const REPOSITORIES: [Repository; 5] = [
    Repository {
        name: "common_interfaces",
        releases: ["5.3.5", "4.2.4", "2.2.4", "2.0.5"],
        files: &["*.msg", "*.srv"],
        licence: Some(APACHE),
    },
    Repository {
        name: "rcl_interfaces",
        releases: ["2.0.2", "1.2.1", "1.0.3", "1.0.0"],
        files: &["*.msg", "*.srv", ":!test_msgs"],
        licence: Some(APACHE),
    },
    Repository {
        name: "rosbag2",
        releases: ["0.26.4", "0.15.12", "0.9.2", "0.3.11"],
        files: &["rosbag2_interfaces/*.msg"],
        licence: Some(APACHE),
    },
    Repository {
        name: "geometry2",
        releases: ["0.36.4", "0.25.8", "0.17.5", "0.13.14"],
        files: &["tf2_msgs/*.msg", "tf2_msgs/*.srv", "tf2_msgs/*.action"],
        licence: None,
    },
    Repository {
        name: "unique_identifier_msgs",
        releases: ["2.5.0", "2.2.1", "2.2.1", "2.1.3"],
        files: &["*.msg"],
        licence: None,
    },
];

/// Those that handlers mostly speak in.
const ROS1_PACKAGES: [&str; 5] = [
    "actionlib_msgs",
    "diagnostic_msgs",
    "geometry_msgs",
    "std_msgs",
    "std_srvs",
];

#[derive(clap::Args)]
pub struct Arguments {
    /// Write only those of ROS 1, which takes no clone
    #[arg(long)]
    ros1: bool,
    /// Where to clone from; `{}` stands for a repository's name
    #[arg(long, default_value = "https://github.com/ros2/{}.git")]
    from: String,
}

pub fn write(arguments: &Arguments) -> Result<()> {
    let folder = in_checkout(FOLDER);
    fs::create_dir_all(&folder)?;
    write_ros1(&folder)?;
    if arguments.ros1 {
        return Ok(());
    }
    for repository in &REPOSITORIES {
        repository.fetch(&arguments.from)?;
    }
    let mut newer = BTreeMap::new();
    for (index, distribution) in DISTRIBUTIONS.into_iter().enumerate() {
        let mut text = format!("{HEADING} LICENSE names the sources.\n");
        for repository in &REPOSITORIES {
            for (file, lines) in repository.definitions(repository.releases[index])? {
                if newer.insert(file.clone(), lines.clone()).as_ref() != Some(&lines) {
                    text += &format!("\n@{file}\n{lines}");
                }
            }
        }
        fs::write(folder.join(format!("{distribution}.txt")), text)?;
    }
    let credits: Result<Vec<_>> = REPOSITORIES.iter().map(Repository::credit).collect();
    let opening = "The built-in ROS 2 definitions are those of the repositories below, by the Open Source \
                   Robotics Foundation\nand the other contributors to ROS. Their comments are left out.";
    let licence = format!("{opening}\n\n{}", credits?.join("\n"));
    Ok(fs::write(folder.join("LICENSE"), licence)?)
}

fn write_ros1(folder: &Path) -> Result<()> {
    let mut text = format!("{HEADING} LICENSE.ros1 names the sources.\n");
    for package in ROS1_PACKAGES {
        let debian = format!("ros-{}", package.replace('_', "-"));
        packages::install(&[&debian])?;
        for path in output_of(command("dpkg").args(["--listfiles", &debian]))?.lines() {
            if let Some(file) = path.strip_prefix("/usr/share/")
                && (file.ends_with(".msg") || file.ends_with(".srv"))
            {
                text += &format!("\n@{file}\n{}", declarations(&fs::read_to_string(path)?));
            }
        }
    }
    fs::write(folder.join("noetic.txt"), text)?;
    let copyright = fs::read_to_string("/usr/share/doc/ros-std-msgs/copyright")?;
    let terms = (copyright.split("\n\n"))
        .find_map(|it| it.strip_prefix("License: BSD-3-clause\n"))
        .context("Debian's copyright file has no BSD licence")?;
    let licence = format!(
        "The built-in ROS 1 definitions are those of {},\nby Willow Garage, Inc. and the other \
         contributors to ROS. Their comments are left out. They are under these terms:\n\n{}",
        ROS1_PACKAGES.join(", "),
        terms.replace("\n .\n", "\n\n")
    );
    Ok(fs::write(folder.join("LICENSE.ros1"), licence)?)
}

impl Repository {
    fn clone_path(&self) -> PathBuf {
        in_target("interfaces").join(self.name)
    }

    fn fetch(&self, from: &str) -> Result<()> {
        run(command("git")
            .args(["init", "--quiet", "--bare"])
            .arg(self.clone_path()))?;
        let tags = self
            .releases
            .map(|tag| format!("refs/tags/{tag}:refs/tags/{tag}"));
        run(command("git")
            .current_dir(self.clone_path())
            .args([
                "fetch",
                "--quiet",
                "--depth=1",
                &from.replace("{}", self.name),
            ])
            .args(tags))
    }

    fn git(&self, arguments: &[&str]) -> Result<String> {
        output_of(
            command("git")
                .current_dir(self.clone_path())
                .args(arguments),
        )
    }

    /// By each file's path under a `share` folder.
    fn definitions(&self, release: &str) -> Result<BTreeMap<String, String>> {
        let tree = format!("--with-tree={release}");
        let listed = self.git(&[&["ls-files", &tree, "--"], self.files].concat())?;
        let read = |path: &str| {
            let text = self.git(&["show", &format!("{release}:{path}")])?;
            // A repository of one package has no folder for it.
            let file = match path.matches('/').count() {
                1 => format!("{}/{path}", self.name),
                _ => path.to_owned(),
            };
            Ok((file, declarations(&text)))
        };
        listed.lines().map(read).collect()
    }

    fn credit(&self) -> Result<String> {
        let (name, releases) = (self.name, self.releases.join(", "));
        let terms = match self.licence {
            Some(licence) => format!("{licence}."),
            None => {
                let text = self.git(&["show", &format!("{}:LICENSE", self.releases[0])])?;
                format!("these terms:\n\n{}", text.trim_end())
            }
        };
        Ok(format!(
            "https://github.com/ros2/{name}, releases {releases},\nunder {terms}\n"
        ))
    }
}

/// Without comments and alignment.
fn declarations(text: &str) -> String {
    let code = text.lines().filter_map(|line| line.split('#').next());
    let lines = code.map(|line| Vec::from_iter(line.split_whitespace()).join(" "));
    lines
        .filter(|line| !line.is_empty())
        .map(|line| line + "\n")
        .collect()
}
