//! Portraying the current process while it connects, for it may be gone a moment later.

use aya_ebpf::helpers::bpf_get_current_uid_gid;
use aya_ebpf::helpers::generated::{bpf_get_current_task, bpf_probe_read_str};
use aya_ebpf::macros::{map, raw_tracepoint};
use aya_ebpf::maps::{Array, LruHashMap, PerCpuArray};
use aya_ebpf::programs::RawTracePointContext;
use rosmon_common::owners::Opener;
use rosmon_common::portrait::{Dentry, PidLayout, Portrait, ProgramLayout, Window};
use rosmon_packet::memory::{masked, read, read_into};

use crate::owners::is_rosmon;

const SUPER_BLOCK_DEVICE: u64 = 16;

#[map]
static PROGRAM_LAYOUT: Array<ProgramLayout> = Array::with_max_entries(1, 0);
#[map]
static PID_LAYOUT: Array<PidLayout> = Array::with_max_entries(1, 0);
#[map]
static WINDOW: Array<Window> = Array::with_max_entries(1, 0);
#[map]
static PORTRAITS: LruHashMap<Opener, Portrait> = LruHashMap::with_max_entries(2_048, 0);
/// A portrait is too large for the stack.
#[map]
static SKETCH: PerCpuArray<Portrait> = PerCpuArray::with_max_entries(1, 0);

/// The members of `struct mount` around the start of its `struct vfsmount`.
#[repr(C)]
#[derive(Default)]
struct Mount {
    parent: u64,
    mount_point: u64,
    root: u64,
    super_block: u64,
}

impl Mount {
    /// Offsets in the kernel's structure.
    const PARENT: u64 = 16;
    const VFSMOUNT: u64 = 32;
}

#[inline(always)]
fn current_task() -> u64 {
    // SAFETY: the helper has no preconditions.
    unsafe { bpf_get_current_task() }
}

/// Fills the window when rosmon renames itself. Attached only while rosmon starts.
#[raw_tracepoint(tracepoint = "task_rename")]
pub fn window(_: RawTracePointContext) -> i32 {
    const PIECE: usize = 32;
    let Some(window) = WINDOW.get_ptr_mut(0).filter(|_| is_rosmon()) else {
        return 0;
    };
    // SAFETY: a map value outlives the run, and userspace waits meanwhile.
    let window = unsafe { &mut *window };
    if window.address == 0 {
        window.address = current_task();
    }
    // In pieces, because the structure may end before an unmapped page.
    for (index, piece) in window
        .words
        .as_chunks_mut::<PIECE>()
        .0
        .iter_mut()
        .enumerate()
    {
        let size = size_of_val(piece);
        let address = window.address.wrapping_add((index * size) as u64);
        // SAFETY: the piece has that size.
        unsafe { read_into(piece.as_mut_ptr().cast(), size, address) };
    }
    0
}

/// The current process's id in rosmon's PID namespace.
#[inline(always)]
pub fn inner_pid() -> Option<u32> {
    let layout = PID_LAYOUT.get(0).filter(|it| it.task_group_leader != 0)?;
    layout.pid_of(current_task(), read)
}

#[inline(always)]
pub fn portray(opener: &Opener) -> Option<()> {
    // SAFETY: a raw tracepoint's program never interrupts itself on one CPU, under PREEMPT_RT either.
    let portrait = unsafe { &mut *SKETCH.get_ptr_mut(0)? };
    portrait.uid = bpf_get_current_uid_gid() as u32;
    (portrait.size, portrait.is_own) = (0, 0);
    (portrait.names_length, portrait.arguments_length) = (0, 0);
    if let Some(layout) = PROGRAM_LAYOUT.get(0).filter(|it| it.task_mm != 0)
        && let Some(mm) = read::<u64>(current_task() + layout.task_mm)
    {
        copy_arguments(portrait, mm + layout.mm_arg_start);
        if describe_executable(portrait, layout, mm).is_none() {
            portrait.names_length = 0;
        }
    }
    PORTRAITS.insert(opener, &*portrait, 0).ok()
}

#[inline(always)]
fn copy_arguments(portrait: &mut Portrait, bounds: u64) -> Option<()> {
    let [start, end]: [u64; 2] = read(bounds)?;
    let last = (end.checked_sub(start)?.checked_sub(1)? as usize).min(Portrait::ARGUMENTS - 1);
    let length = masked::<{ Portrait::ARGUMENTS }>(last) + 1;
    // SAFETY: by the mask.
    if unsafe { read_into(portrait.arguments.as_mut_ptr(), length, start) } {
        portrait.arguments_length = length as u16;
    }
    Some(())
}

#[inline(always)]
fn describe_executable(portrait: &mut Portrait, layout: &ProgramLayout, mm: u64) -> Option<()> {
    let file: u64 = read(mm + layout.mm_exe_file)?;
    let [vfsmount, dentry]: [u64; 2] = read(file + layout.file_path)?;
    let mount = vfsmount.wrapping_sub(Mount::VFSMOUNT);
    let leaf: Dentry = read(dentry)?;
    portrait.is_own = u16::from(leaf.inode == layout.own_inode);
    portrait.is_deleted = u16::from(leaf.hash_link == 0);
    portrait.device = read(read::<Mount>(mount + Mount::PARENT)?.super_block + SUPER_BLOCK_DEVICE)?;
    portrait.inode = read(leaf.inode + layout.inode_number)?;
    portrait.size = read(leaf.inode + layout.inode_size)?;
    copy_path(portrait, mount, dentry)
}

/// Climbs from a file to the root of its mount namespace.
#[inline(always)]
fn copy_path(portrait: &mut Portrait, mut mount: u64, mut dentry: u64) -> Option<()> {
    for _ in 0..Portrait::DEPTH {
        let within: Mount = read(mount + Mount::PARENT)?;
        if dentry == within.root {
            if within.parent == mount {
                return Some(());
            }
            (mount, dentry) = (within.parent, within.mount_point);
            continue;
        }
        let entry: Dentry = read(dentry)?;
        append_name(portrait, entry.name)?;
        // A file in memory lies in no folder.
        if entry.parent == dentry {
            return Some(());
        }
        dentry = entry.parent;
    }
    None
}

#[inline(always)]
fn append_name(portrait: &mut Portrait, name: u64) -> Option<()> {
    // Kept in the map, where the verifier does not follow it, so that its states converge.
    // SAFETY: a read through a reference.
    let used = usize::from(unsafe { core::ptr::read_volatile(&portrait.names_length) });
    if used >= Portrait::PATH {
        return None;
    }
    let (at, size) = (masked::<{ Portrait::PATH }>(used), Portrait::NAME as u32);
    // SAFETY: by the mask, there is room for one more name.
    let length = unsafe {
        let into = portrait.names.as_mut_ptr().add(at);
        bpf_probe_read_str(into.cast(), size, name as *const _)
    };
    portrait.names_length = (used as u16).wrapping_add(length as u16);
    (length as i32 > 0).then_some(())
}
