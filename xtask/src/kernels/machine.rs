//! One run of a guest, in software emulation and with no network device.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::Stdio;

use anyhow::{Context, Result};
use rosmon_bed::{Ros2, in_checkout, in_target, output_of};

use super::{Guest, Trial};
use crate::debian;
use crate::dist::Architecture;
use crate::shell::command;

const LONGEST_SECONDS: u32 = 1800;
/// tests/kernels/main.py ends with such a line if all went well.
const PASSED: &str = "guest passed: ";

/// Shows its console, and returns its own account of what passed.
pub fn try_out(guest: &Guest) -> Result<String> {
    let kernel = debian::kernel(guest.kernel_from, guest.architecture)?;
    let disk = debian::disk(guest.system_from, guest.architecture)?;
    let folder = in_target(&format!("vm/runs/{}", guest.name));
    pack_initramfs(guest, &kernel.join("initramfs"), &folder)?;

    let (board, console) = match guest.architecture {
        Architecture::Amd64 => ("-machine q35 -cpu qemu64", "ttyS0"),
        Architecture::Arm64 => ("-machine virt -cpu cortex-a72", "ttyAMA0"),
    };
    let mut qemu = debian::qemu(guest.architecture, LONGEST_SECONDS)?;
    qemu.args(board.split(' '))
        .args(
            "-accel tcg -smp 2 -m 2G -nodefaults -nic none -display none -serial stdio".split(' '),
        )
        .arg("-drive")
        .arg(format!(
            "file={},if=virtio,format=raw,snapshot=on",
            disk.display()
        ))
        .arg("-kernel")
        .arg(kernel.join("vmlinuz"))
        .arg("-initrd")
        .arg(folder.join("initramfs.cpio"))
        .arg("-append")
        // On a busy host, the emulated timer fails the kernel's check at boot.
        .arg(format!(
            "console={console} quiet no_timer_check systemd.show_status=false"
        ));
    let mut qemu = qemu.stdin(Stdio::null()).stdout(Stdio::piped()).spawn()?;

    let log_path = folder.join("console.log");
    let mut log = File::create(&log_path)?;
    let mut account = None;
    for line in BufReader::new(qemu.stdout.take().expect("piped")).split(b'\n') {
        let line = String::from_utf8_lossy(&line?).replace(char::is_control, "");
        println!("{}| {line}", guest.name);
        writeln!(log, "{line}")?;
        if let Some((_, rest)) = line.split_once(PASSED) {
            account = Some(rest.to_owned());
        } else if line.contains("Kernel panic") {
            // `timeout` passes this signal on.
            output_of(command("sh").args(["-c", &format!("kill {}", qemu.id())]))?;
        }
    }
    let status = qemu.wait()?;
    account
        .filter(|_| status.success())
        .with_context(|| format!("see {} (QEMU's {status})", log_path.display()))
}

/// The tests and the rosmon under test travel in it, so that the disk need not change.
fn pack_initramfs(guest: &Guest, base: &Path, folder: &Path) -> Result<()> {
    const PACK: &str = r#"
        rm -rf initramfs
        cp -R "$1" initramfs
        cd initramfs
        mkdir -p trial/peers
        cp -R "$5"/lib/python3*/site-packages/cyclonedds* trial/peers
        cp -R "$2/kernels" "$2/nodes" "$3" "$6" trial
        cp "$2/kernels/init" .
        echo "$4" > trial/guest
        chmod -R a+rX .
        find . | cpio --quiet --create --format=newc --owner=0:0 > ../initramfs.cpio
    "#;
    let product = match guest.trial {
        Trial::Wire => guest.architecture.tarball(),
        Trial::Service => guest.architecture.package(),
    };
    fs::create_dir_all(folder)?;
    output_of(
        command("sh")
            .args(["-ec", PACK, "sh"])
            .args([base, &in_checkout("tests"), &product])
            .arg(guest.name)
            .args([
                Ros2::Peers.prefix(),
                debian::fast_dds_peer(guest.architecture)?,
            ])
            .current_dir(folder),
    )
    .map(drop)
}
