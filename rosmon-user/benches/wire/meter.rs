//! What a process costs, as the kernel counts it.

use std::fs;

use anyhow::{Context, Result, ensure};

fn number_after(text: &str, label: &str) -> Option<f64> {
    text.split_once(label)?
        .1
        .split_whitespace()
        .next()?
        .parse()
        .ok()
}

/// What /proc says of each of its descriptors.
fn descriptors(pid: u32) -> Result<Vec<String>> {
    let entries = fs::read_dir(format!("/proc/{pid}/fdinfo"))?.flatten();
    Ok(entries
        .filter_map(|entry| fs::read_to_string(entry.path()).ok())
        .collect())
}

/// Seconds so far. /proc has either coarse ticks, or only the threads that still live.
pub fn cpu(pid: u32) -> Result<f64> {
    let (mut clock, mut time) = (
        0,
        libc::timespec {
            tv_sec: 0,
            tv_nsec: 0,
        },
    );
    // SAFETY: both only write through the pointers, to locals of the right types.
    let is_read = unsafe {
        libc::clock_getcpuclockid(pid.cast_signed(), &raw mut clock) == 0
            && libc::clock_gettime(clock, &raw mut time) == 0
    };
    ensure!(is_read, "process {pid} has ended");
    Ok(time.tv_sec as f64 + time.tv_nsec as f64 / 1e9)
}

/// Seconds so far, of the eBPF programs that it holds. The kernel charges them to whoever sends.
pub fn bpf_cpu(pid: u32) -> Result<f64> {
    let descriptors = descriptors(pid)?;
    Ok(descriptors
        .iter()
        .filter_map(|text| number_after(text, "run_time_ns:"))
        .sum::<f64>()
        / 1e9)
}

/// Megabytes resident, but for the packet ring.
pub fn resident(pid: u32) -> Result<f64> {
    let (mut kibibytes, mut is_ring) = (0.0, false);
    for line in fs::read_to_string(format!("/proc/{pid}/smaps"))?.lines() {
        if line
            .split(' ')
            .next()
            .is_some_and(|range| range.contains('-'))
        {
            is_ring = line.contains("socket:");
        } else if line.starts_with("Rss:") && !is_ring {
            kibibytes += number_after(line, "Rss:").context("smaps has no size")?;
        }
    }
    Ok(kibibytes * 1024.0 / 1e6)
}

/// Megabytes that its eBPF maps and programs take in the kernel.
pub fn bpf_memory(pid: u32) -> Result<f64> {
    let descriptors = descriptors(pid)?;
    let by_id = descriptors.iter().filter_map(|text| {
        let id = ["map_id:", "prog_id:"].map(|label| number_after(text, label).map(|id| id as u64));
        Some((id, number_after(text, "memlock:")?))
    });
    Ok(by_id
        .collect::<std::collections::HashMap<_, _>>()
        .values()
        .sum::<f64>()
        / 1e6)
}
