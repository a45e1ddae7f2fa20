//! Kernels, root file systems, QEMU and Valgrind, made from Debian's packages and kept in target/vm.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use rosmon_bed::compiled::on_fast_dds;
use rosmon_bed::{in_checkout, in_target, output_of};

use crate::dist::Architecture;
use crate::packages;
use crate::shell::{command, run};

pub const TOOLS: &[&str] = &[
    "cpio",
    "debian-archive-keyring",
    "e2fsprogs",
    "kmod",
    "mmdebstrap",
    "python3-venv",
    "xz-utils",
];

const SYSTEM: &str = "base-passwd,bash,coreutils,dash,gzip,iproute2,libc-bin,libnss-myhostname,\
                      libnss-systemd,mount,python3-geometry-msgs,python3-rosmaster,python3-rospy,\
                      python3-sensor-msgs,python3-std-msgs,ros-sensor-msgs,ros-std-msgs,systemd,\
                      systemd-sysv,tar,topic-tools,udev,util-linux";
/// Debian 11's is too old for the probe.
const FAST_DDS: &str = "libfastrtps2.9";
/// For the disk, and for a bad network.
const MODULES: &str =
    "virtio_pci virtio_blk crc32c_generic ext4 veth sch_netem sch_ingress cls_bpf";

const LIBRARIES: &str = "usr/lib/x86_64-linux-gnu";

/// A folder that is made once for each recipe.
fn kept(name: &str, recipe: &str, make: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
    let mut hash = DefaultHasher::new();
    recipe.hash(&mut hash);
    let folder = in_target(&format!("vm/{name}-{:08x}", hash.finish() as u32));
    fs::create_dir_all(in_target("vm"))?;
    // Another run may be making it.
    let turn = File::create(in_target(&format!("vm/{name}.lock")))?;
    turn.lock()?;
    if !folder.exists() {
        let unfinished = in_target(&format!("vm/unfinished-{name}"));
        if unfinished.exists() {
            fs::remove_dir_all(&unfinished)?;
        }
        fs::create_dir_all(&unfinished)?;
        make(&unfinished)?;
        fs::rename(unfinished, &folder)?;
    }
    Ok(folder)
}

/// The `extract` variant runs none of the packages' scripts, and so suits any architecture.
fn bootstrap(
    variant: &str,
    release: &str,
    architecture: Architecture,
    packages: &str,
    into: &Path,
) -> Result<()> {
    run(command("mmdebstrap")
        .args([
            "--quiet",
            "--mode=unshare",
            "--skip=check/qemu",
            "--variant",
            variant,
        ])
        // Once a release is out of support, its security archive lists files that are gone.
        .arg(format!("--aptopt=APT::Default-Release \"{release}\""))
        .args(["--architectures", architecture.name()])
        .args(["--include", packages, release])
        .arg(into))
}

/// Holds `vmlinuz`, and `initramfs` with busybox and with `modules` in the order in which they load.
pub fn kernel(release: &str, architecture: Architecture) -> Result<PathBuf> {
    const PICK: &str = r#"
        version=$(basename all/boot/vmlinuz-* | cut -d- -f2-)
        test -e all/lib/modules || ln -s ../usr/lib/modules all/lib/modules
        depmod --basedir all "$version"
        mv all/boot/vmlinuz-* vmlinuz
        mkdir -p initramfs/modules
        cp "$(find all -type f -path '*/bin/busybox')" initramfs
        modprobe --config /dev/null --dirname "$PWD/all" --set-version "$version" --show-depends --all $1 > order
        number=10
        for module in $(awk '$1 == "insmod" && !seen[$2]++ { print $2 }' order); do
            number=$((number + 1))
            xz --decompress --force --stdout "$module" > initramfs/modules/$number.ko
        done
        rm -r all order
    "#;
    let name = format!("kernel-{release}-{}", architecture.name());
    kept(&name, &[PICK, MODULES].concat(), |folder| {
        let packages = format!("busybox-static,linux-image-{}", architecture.name());
        let all = folder.join("all");
        bootstrap("extract", release, architecture, &packages, &all)?;
        fs::create_dir_all(all.join("lib"))?;
        let mut pick = command("sh");
        output_of(pick.args(["-ec", PICK, "sh", MODULES]).current_dir(folder)).map(drop)
    })
}

/// An ext4 image with ROS and systemd.
pub fn disk(release: &str, architecture: Architecture) -> Result<PathBuf> {
    let name = format!("disk-{release}-{}", architecture.name());
    let packages = &match release {
        "bullseye" => SYSTEM.to_owned(),
        _ => [SYSTEM, FAST_DDS].join(","),
    };
    let folder = kept(&name, packages, |folder| {
        let root = folder.join("root");
        if architecture == Architecture::NATIVE {
            bootstrap("essential", release, architecture, packages, &root)?;
        } else {
            bootstrap("extract", release, architecture, packages, &root)?;
            // An emulated Python would take minutes over this.
            run(command("/usr/bin/python3")
                .args(["-m", "compileall", "-qq"])
                .args(["python3.11", "python3"].map(|it| root.join("usr/lib").join(it))))?;
        }
        run(command("mke2fs")
            .args(["-q", "-t", "ext4", "-d"])
            .args([&root, &folder.join("image")])
            .arg("2G"))?;
        Ok(fs::remove_dir_all(root)?)
    })?;
    Ok(folder.join("image"))
}

/// tests/nodes/fast_dds_peer.cpp, for a guest with Debian 12.
pub fn fast_dds_peer(architecture: Architecture) -> Result<PathBuf> {
    let system = format!("{}-linux-gnu", architecture.processor());
    let mut compiler = command(format!("{system}-g++"));
    packages::install(&["libfastrtps-dev"])?;
    if architecture != Architecture::NATIVE {
        packages::install(&[&format!("g++-{system}")])?;
        let root = kept(
            &format!("fast-dds-{}", architecture.name()),
            FAST_DDS,
            |folder| {
                bootstrap(
                    "extract",
                    "bookworm",
                    architecture,
                    "libfastrtps-dev",
                    folder,
                )
            },
        )?;
        // Only these two, since that folder's C library is not where its linker script says.
        let (own, all) = (root.join("own"), root.join("usr/lib").join(&system));
        fs::create_dir_all(&own)?;
        for library in ["libfastrtps.so", "libfastcdr.so"] {
            fs::copy(all.join(library), own.join(library))?;
        }
        compiler
            .arg("-idirafter")
            .arg(root.join("usr/include").join(system))
            .arg("-L")
            .arg(own)
            .arg("-Wl,--allow-shlib-undefined");
    }
    on_fast_dds(&in_checkout("tests/nodes/fast_dds_peer.cpp"), compiler)
}

/// A tool with its own libraries, for installing it may clash with this machine's.
fn unpacked(name: &str, packages: &str) -> Result<PathBuf> {
    kept(name, packages, |folder| {
        bootstrap("extract", "trixie", Architecture::NATIVE, packages, folder)
    })
    .with_context(|| format!("can't fetch {name}"))
}

/// The words that run a program of an unpacked tool.
fn launch(root: &Path, program: &str) -> [PathBuf; 4] {
    let libraries = root.join(LIBRARIES);
    let loader = libraries.join("ld-linux-x86-64.so.2");
    [
        loader,
        "--library-path".into(),
        libraries,
        root.join("usr/bin").join(program),
    ]
}

/// The words that run it. Debian 12's does not know `pidfd_open`, by which rosmon sees a node die.
pub fn valgrind() -> Result<Vec<PathBuf>> {
    let root = unpacked("valgrind", "valgrind")?;
    let tools = format!("VALGRIND_LIB={}/usr/libexec/valgrind", root.display());
    let words = ["env".into(), tools.into()].into_iter();
    Ok(words.chain(launch(&root, "valgrind.bin")).collect())
}

pub fn qemu(architecture: Architecture, seconds: u32) -> Result<Command> {
    let root = unpacked("qemu", "qemu-system-arm,qemu-system-x86")?;
    let program = format!("qemu-system-{}", architecture.processor());
    let mut qemu = command("timeout");
    qemu.args(["--foreground", &seconds.to_string()])
        .args(launch(&root, &program))
        .env("QEMU_MODULE_DIR", root.join(LIBRARIES).join("qemu"));
    for firmware in ["usr/share/qemu", "usr/share/seabios"] {
        qemu.arg("-L").arg(root.join(firmware));
    }
    Ok(qemu)
}
