//! What a process runs, as the kernel's own structures say. Their layout differs from
//! one kernel to the next, so userspace works it out from its own process.

#[repr(C)]
#[derive(Clone, Copy)]
pub struct Portrait {
    /// Of the executable.
    pub inode: u64,
    pub size: u64,
    /// In the kernel's form: the minor number in the low 20 bits.
    pub device: u32,
    pub uid: u32,
    /// Zero unless the whole path was read.
    pub names_length: u16,
    pub arguments_length: u16,
    /// Whether the executable is the very file that rosmon runs.
    pub is_own: u16,
    pub is_deleted: u16,
    /// The parts of the executable's path, the last first, each ending in a NUL.
    pub names: [u8; Self::PATH + Self::NAME],
    /// The start of the command line, each word ending in a NUL.
    pub arguments: [u8; Self::ARGUMENTS],
}

impl Portrait {
    pub const PATH: usize = 512;
    pub const NAME: usize = 256;
    pub const ARGUMENTS: usize = 512;
    /// Folders and mount points together.
    pub const DEPTH: usize = 40;
}

/// Offsets in bytes, each named for a structure and its member.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct ProgramLayout {
    /// Zero until the layout is known.
    pub task_mm: u64,
    pub mm_arg_start: u64,
    pub mm_exe_file: u64,
    pub file_path: u64,
    pub inode_number: u64,
    pub inode_size: u64,
    /// The address of the inode that rosmon runs.
    pub own_inode: u64,
}

/// Where a task keeps its id in rosmon's PID namespace.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct PidLayout {
    /// Zero unless rosmon is in such a namespace, and the layout is known.
    pub task_group_leader: u64,
    pub task_thread_pid: u64,
    /// The offset of the `struct upid` for that namespace.
    pub pid_number: u64,
    pub level: u64,
    pub namespace: u64,
}

impl PidLayout {
    /// The id of a task's process, if it has one in that namespace. `word` reads the kernel's memory.
    #[inline(always)]
    pub fn pid_of(&self, task: u64, word: impl Fn(u64) -> Option<u64>) -> Option<u32> {
        let pid = word(word(task + self.task_group_leader)? + self.task_thread_pid)?;
        let (level, number) = (word(pid)? >> 32, pid + self.pid_number);
        (level >= self.level && word(number + 8)? == self.namespace).then_some(word(number)? as u32)
    }
}

/// The start of `struct dentry`, which is the same on all 64-bit kernels.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Dentry {
    flags_and_next: [u64; 2],
    /// Zero once the name is unlinked.
    pub hash_link: u64,
    pub parent: u64,
    name_hash: u64,
    pub name: u64,
    pub inode: u64,
}

impl Dentry {
    pub fn from_words(words: [u64; 7]) -> Self {
        let [flags, next, hash_link, parent, name_hash, name, inode] = words;
        Self {
            flags_and_next: [flags, next],
            hash_link,
            parent,
            name_hash,
            name,
            inode,
        }
    }
}

/// Userspace's view of the structures of its own process, while it works out their layout.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Window {
    /// Zero stands for the asking task, and is replaced by its address.
    pub address: u64,
    /// Zero where nothing could be read.
    pub words: [u64; Self::WORDS],
}

impl Window {
    pub const WORDS: usize = 1024;
}
