//! Finding where this kernel keeps a process's executable, command line and ids, without BTF.
//!
//! rosmon knows all these of itself, so it looks for them in its own task's structures.

use std::ffi::CString;
use std::fs;
use std::os::unix::fs::MetadataExt;

use anyhow::{Context, Result};
use aya::Ebpf;
use aya::maps::{Array, MapData};
use aya::programs::raw_trace_point::RawTracePointLink;
use procfs::process::Process;
use rosmon_common::portrait::{Dentry, PidLayout, ProgramLayout, Window};
use rosmon_common::probe::Scope;

use super::programs::{attach_tracer, take_map, tracer};
use crate::processes::DELETED;

const WORD: u64 = 8;
/// How many words of each structure are searched.
const MM_WORDS: usize = 512;
const FILE_WORDS: usize = 24;
const INODE_WORDS: usize = 32;
const PID_WORDS: usize = 64;
const NSPROXY_WORDS: usize = 8;
/// Those of host names, IPC, mounts and process ids come before it.
const NETWORK_PLACE: usize = 5;
/// `rsi` or `x1`, in `struct pt_regs`.
const SECOND_ARGUMENT: u64 = if cfg!(target_arch = "x86_64") { 104 } else { 8 };
/// How far `thread_pid` may lie behind `group_leader`.
const NEAR_WORDS: usize = 16;

pub struct LayoutFinder {
    window: Array<MapData, Window>,
    own_name: CString,
    /// Once this is dropped, kernel memory can no longer be read.
    _link: RawTracePointLink,
}

fn offset(index: usize) -> u64 {
    index as u64 * WORD
}

/// Each word that may be a kernel address, with its index.
fn pointers(words: &[u64]) -> impl Iterator<Item = (usize, u64)> {
    let words = words.iter().copied().enumerate();
    words.filter(|(_, word)| word.cast_signed() < 0 && word.is_multiple_of(WORD))
}

impl LayoutFinder {
    pub fn attach(programs: &mut Ebpf) -> Result<Self> {
        let link = attach_tracer(programs, "window", "task_rename")?;
        Ok(Self {
            _link: tracer(programs, "window")?.take_link(link)?,
            window: take_map(programs, "WINDOW")?,
            own_name: rustix::thread::name()?,
        })
    }

    fn read_at(&mut self, address: u64) -> Option<Window> {
        let words = [0; Window::WORDS];
        self.window.set(0, Window { address, words }, 0).ok()?;
        // Taking the name that it has already runs the kernel program, and changes nothing.
        rustix::thread::set_name(&self.own_name).ok()?;
        self.window.get(&0, 0).ok()
    }

    fn own_task(&mut self) -> Result<Window> {
        let task = self.read_at(0).filter(|task| task.address != 0);
        task.context("rosmon's own task can't be read")
    }

    pub fn program_layout(&mut self) -> Result<ProgramLayout> {
        let stat = Process::myself()?.stat()?;
        let bounds = [stat.arg_start, stat.arg_end].map(|it| it.unwrap_or(u64::MAX));
        let Window {
            address,
            words: task,
        } = self.own_task()?;
        // `mm` is followed by `active_mm`, which is the same. So are an empty list's pointers to itself.
        let doubled = pointers(&task)
            .filter(|&(at, word)| task.get(at + 1) == Some(&word) && word != address + offset(at));
        let (task_mm, mm, arg_start) = doubled
            .filter_map(|(at, address)| {
                let mm = self.read_at(address)?.words;
                let arg_start = mm[..MM_WORDS].windows(2).position(|pair| pair == bounds)?;
                Some((at, mm, arg_start))
            })
            // Whatever lies just before it in memory shows the command line too, but further on.
            .min_by_key(|&(.., arg_start)| arg_start)
            .context("rosmon's own command line is not among them")?;

        let link = fs::read_link("/proc/self/exe")?;
        let name = link.file_name().unwrap_or_default().as_encoded_bytes();
        let name = name.strip_suffix(DELETED.as_bytes()).unwrap_or(name);
        let (exe_file, (file_path, own_inode)) = pointers(&mm[..MM_WORDS])
            .filter(|&(at, _)| at > arg_start)
            .find_map(|(at, file)| Some((at, self.path_in_file(file, name)?)))
            .context("rosmon's own executable is not among them")?;

        let own = fs::metadata("/proc/self/exe")?;
        let inode = self.read_at(own_inode).context("no inode")?.words;
        // On some file systems the kernel's numbers are not those that it reports.
        // A wrong offset then only keeps a copy of rosmon from being recognised.
        let find = |value| inode[..INODE_WORDS].iter().position(|&word| word == value);
        Ok(ProgramLayout {
            task_mm: offset(task_mm),
            mm_arg_start: offset(arg_start),
            mm_exe_file: offset(exe_file),
            file_path,
            inode_number: find(own.ino()).map_or(0, offset),
            inode_size: find(own.size()).map_or(0, offset),
            own_inode,
        })
    }

    /// If `file` is a `struct file` of that name: the offset of its path, and its inode.
    fn path_in_file(&mut self, file: u64, name: &[u8]) -> Option<(u64, u64)> {
        let file = self.read_at(file)?.words;
        // A path is a mount and a dentry.
        pointers(&file[1..FILE_WORDS]).find_map(|(before, dentry)| {
            let dentry = Dentry::from_words(*self.read_at(dentry)?.words.first_chunk()?);
            let is_plausible = dentry.name.cast_signed() < 0 && dentry.inode.cast_signed() < 0;
            let text = is_plausible.then(|| self.read_at(dentry.name))??.words;
            let text = text.iter().flat_map(|word| word.to_ne_bytes());
            let is_it = text.take_while(|&byte| byte != 0).eq(name.iter().copied());
            is_it.then_some((offset(before), dentry.inode))
        })
    }

    /// `network` is the address of rosmon's own network namespace.
    pub fn probe_scope(&mut self, task_mm: u64, network: u64, pids: PidLayout) -> Option<Scope> {
        let task = self.own_task().ok()?;
        let mut later = pointers(&task.words).filter(|&(at, _)| offset(at) > task_mm);
        later.find_map(|(at, address)| {
            // A `struct nsproxy` has a count, and then nothing but its namespaces.
            let words = self.read_at(address)?.words;
            let namespaces = pointers(&words[..NSPROXY_WORDS]).zip(1..);
            let mut namespaces = namespaces.map_while(|(it, at)| (it.0 == at).then_some(it));
            let (place, _) = namespaces.find(|&(_, word)| word == network)?;
            (place >= NETWORK_PLACE).then_some(Scope {
                task_namespaces: offset(at),
                namespaces_network: offset(place),
                network,
                pids,
                argument: SECOND_ARGUMENT,
            })
        })
    }

    /// It must be asked on the main thread, which leads its own group.
    pub fn pid_layout(&mut self, task_mm: u64, kernel_pid: u32) -> Result<PidLayout> {
        let task = self.own_task()?;
        let (leader, _) = pointers(&task.words)
            .find(|&(at, word)| offset(at) > task_mm && word == task.address)
            .context("rosmon's own thread group is not among them")?;
        let mut near =
            pointers(&task.words).filter(|(at, _)| (leader..leader + NEAR_WORDS).contains(at));
        let found = near.find_map(|(at, address)| {
            let pid = self.read_at(address)?.words;
            // It ends in a number and a namespace for each level, the outermost first.
            let level = pid[0] >> 32;
            let first = pid[..PID_WORDS]
                .iter()
                .position(|&word| word as u32 == kernel_pid && word >> 32 == 0)?;
            let ours = first + 2 * level as usize;
            let &[number, namespace] = pid.get(ours..)?.first_chunk()?;
            (number as u32 == std::process::id()).then_some(PidLayout {
                task_group_leader: offset(leader),
                task_thread_pid: offset(at),
                pid_number: offset(ours),
                level,
                namespace,
            })
        });
        found.context("rosmon's own process id is not among them")
    }
}
