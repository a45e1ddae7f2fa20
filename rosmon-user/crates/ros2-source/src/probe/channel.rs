//! The messages between rosmon and its process that attaches probes.

use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use rustix::cmsg_space;
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, ReturnFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, recvmsg, sendmsg,
};
use serde::{Deserialize, Serialize};

const MAX_BYTES: usize = 16 << 10;
/// The probe's maps that rosmon uses, in the order in which it gets them.
pub const MAPS: [&str; 4] = ["SAMPLES", "STATE", "WRITERS", "SIEVES"];

/// The answer to a process id. The first comes unasked, for the libraries of the usual installs.
#[derive(Default, Serialize, Deserialize)]
pub struct Reply {
    pub pid: u32,
    /// The libraries that have just been probed, in words.
    pub news: Vec<String>,
    /// Why not all of the process's are.
    pub failure: Option<String>,
    pub has_rclcpp: bool,
}

impl Reply {
    pub fn send(&self, socket: impl AsFd, maps: &[BorrowedFd<'_>]) -> io::Result<()> {
        let mut room = [MaybeUninit::uninit(); cmsg_space!(ScmRights(MAPS.len()))];
        let mut control = SendAncillaryBuffer::new(&mut room);
        if !maps.is_empty() {
            control.push(SendAncillaryMessage::ScmRights(maps));
        }
        let text = serde_json::to_vec(self)?;
        sendmsg(
            socket,
            &[IoSlice::new(&text)],
            &mut control,
            SendFlags::NOSIGNAL,
        )?;
        Ok(())
    }

    /// With the maps, if they came with it. An error unless the other process lives.
    pub fn receive(socket: impl AsFd) -> io::Result<(Self, Vec<OwnedFd>)> {
        let mut room = [MaybeUninit::uninit(); cmsg_space!(ScmRights(MAPS.len()))];
        let (mut control, mut text) = (RecvAncillaryBuffer::new(&mut room), vec![0; MAX_BYTES]);
        let (into, flags) = (&mut [IoSliceMut::new(&mut text)], RecvFlags::CMSG_CLOEXEC);
        let message = recvmsg(socket, into, &mut control, flags)?;
        let mut maps = Vec::new();
        for part in control.drain() {
            if let RecvAncillaryMessage::ScmRights(descriptors) = part {
                maps.extend(descriptors);
            }
        }
        if message.flags.contains(ReturnFlags::CTRUNC) {
            return Err(io::ErrorKind::OutOfMemory.into());
        }
        Ok((serde_json::from_slice(&text[..message.bytes])?, maps))
    }
}
