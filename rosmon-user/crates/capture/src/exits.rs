//! Noticing that a node's process has ended, reaped or not, at no cost until then.

use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use foldhash::HashMap;
use rosmon_event::Pid;
use rustix::event::{Timespec, epoll};
use rustix::io::{Errno, Result};
use rustix::process::{PidfdFlags, pidfd_open};

/// Readable when a watched process has ended.
pub struct Exits {
    epoll: OwnedFd,
    watched: HashMap<Pid, OwnedFd>,
    gone_already: Vec<Pid>,
}

impl Exits {
    pub fn new() -> Result<Self> {
        let epoll = epoll::create(epoll::CreateFlags::CLOEXEC)?;
        Ok(Self {
            epoll,
            watched: HashMap::default(),
            gone_already: Vec::new(),
        })
    }

    pub fn watch(&mut self, pid: Pid) -> Result<()> {
        if self.watched.contains_key(&pid) {
            return Ok(());
        }
        let raw = rustix::process::Pid::from_raw(pid.0.cast_signed()).ok_or(Errno::INVAL)?;
        match pidfd_open(raw, PidfdFlags::empty()) {
            Ok(process) => {
                let data = epoll::EventData::new_u64(pid.0.into());
                epoll::add(&self.epoll, &process, data, epoll::EventFlags::IN)?;
                self.watched.insert(pid, process);
            }
            // The second is for a process that is just being reaped.
            Err(Errno::SRCH | Errno::INVAL) => self.gone_already.push(pid),
            Err(error) => return Err(error),
        }
        Ok(())
    }

    pub fn take_ended(&mut self) -> Vec<Pid> {
        let mut ended = std::mem::take(&mut self.gone_already);
        let mut buffer = [MaybeUninit::uninit(); 64];
        if let Ok((events, _)) = epoll::wait(&self.epoll, &mut buffer, Some(&Timespec::default())) {
            let pids = events.iter().map(|event| Pid(event.data.u64() as u32));
            ended.extend(pids.filter(|pid| self.watched.remove(pid).is_some()));
        }
        ended
    }
}

impl AsFd for Exits {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.epoll.as_fd()
    }
}
