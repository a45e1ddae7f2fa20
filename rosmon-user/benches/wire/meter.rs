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

/// It and its children, such as the process that holds rosmon's probes.
pub fn family(pid: u32) -> Result<Vec<u32>> {
    let children = fs::read_to_string(format!("/proc/{pid}/task/{pid}/children"))?;
    let children = children.split_whitespace().map(str::parse);
    Ok([Ok(pid)]
        .into_iter()
        .chain(children)
        .collect::<Result<_, _>>()?)
}

/// Seconds so far, of the processes that this one has waited for.
pub fn cpu_of_ended() -> f64 {
    // SAFETY: all zeros are a valid value, and the call only writes through the pointer.
    let usage = unsafe {
        let mut usage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_CHILDREN, &raw mut usage);
        usage
    };
    let seconds = |it: libc::timeval| it.tv_sec as f64 + it.tv_usec as f64 / 1e6;
    seconds(usage.ru_utime) + seconds(usage.ru_stime)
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

/// The sum of one line of smaps in megabytes, over the mappings whose titles are wanted.
fn mapped(pid: u32, label: &str, is_wanted: impl Fn(&str) -> bool) -> Result<f64> {
    let (mut kibibytes, mut counts) = (0.0, false);
    for line in fs::read_to_string(format!("/proc/{pid}/smaps"))?.lines() {
        if (line.split(' ').next()).is_some_and(|range| range.contains('-')) {
            counts = is_wanted(line);
        } else if line.starts_with(label) && counts {
            kibibytes += number_after(line, label).context("smaps has no size")?;
        }
    }
    Ok(kibibytes * 1024.0 / 1e6)
}

/// Megabytes resident, but for the rings. A child adds what it does not share with the program.
pub fn resident(pid: u32) -> Result<f64> {
    let is_no_ring = |title: &str| !title.contains("socket:") && !title.contains("bpf-map");
    let own = |it: u32| {
        mapped(
            it,
            if it == pid { "Rss:" } else { "Anonymous:" },
            is_no_ring,
        )
    };
    family(pid)?.into_iter().map(own).sum()
}

/// Megabytes, if it has one. The other rings are eBPF maps.
pub fn large_ring(pid: u32) -> Result<f64> {
    mapped(pid, "Size:", |title| title.contains("socket:"))
}

/// Megabytes that its family's eBPF maps and programs take in the kernel.
pub fn bpf_memory(pid: u32) -> Result<f64> {
    let descriptors: Result<Vec<_>> = family(pid)?.into_iter().map(descriptors).collect();
    let descriptors = descriptors?.concat();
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
