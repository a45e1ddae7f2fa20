//! The gate: who may use a protected name of a ROS 1 graph, and the refusal of everyone else.
//!
//! Its keeper has a thread of its own. With `--enforce`, the kernel holds the handshake of each new
//! link to a protected name until the keeper has judged it. The graph shows it every other link.
#![deny(unsafe_code)]

pub mod doctor;
mod enforcer;
mod hook;
mod injector;
mod keeper;
mod parties;
mod policy;

use std::collections::VecDeque;
use std::io;
use std::os::fd::OwnedFd;
use std::sync::Arc;

use parking_lot::Mutex;
use rosmon_event::Name;
use rosmon_ros1::graph::OpenLink;
use rosmon_spec::Protection;
use rustix::event::{EventfdFlags, eventfd};
use serde::Serialize;

pub use self::keeper::{Keeper, Wiring};
pub use self::policy::Ban;
use self::policy::Policy;

/// What the keeper has yet to act on.
#[derive(Default)]
struct Inbox {
    links: VecDeque<OpenLink>,
    has_overflowed: bool,
    has_new_policy: bool,
    is_stopping: bool,
}

struct Shared {
    policy: Mutex<Policy>,
    inbox: Mutex<Inbox>,
    wakeup: OwnedFd,
    is_enforcing: bool,
}

/// The monitor's hold on it. No method waits for the keeper.
#[derive(Clone)]
pub struct Gate(Arc<Shared>);

#[derive(Serialize)]
pub struct GateState {
    pub enforcing: bool,
    /// As in `publish /cmd_vel`.
    pub protected: Vec<String>,
    pub cut: Vec<Ban>,
}

impl Gate {
    pub fn new(is_enforcing: bool) -> io::Result<Self> {
        Ok(Self(Arc::new(Shared {
            policy: Mutex::default(),
            inbox: Mutex::default(),
            wakeup: eventfd(0, EventfdFlags::CLOEXEC | EventfdFlags::NONBLOCK)?,
            is_enforcing,
        })))
    }

    pub fn is_enforcing(&self) -> bool {
        self.0.is_enforcing
    }

    fn post(&self, change: impl FnOnce(&mut Inbox)) {
        change(&mut self.0.inbox.lock());
        // It fails only if it is readable already.
        let _ = rustix::io::write(&self.0.wakeup, &1_u64.to_ne_bytes());
    }

    fn change<T>(&self, change: impl FnOnce(&mut Policy) -> T) -> T {
        let outcome = change(&mut self.0.policy.lock());
        self.post(|it| it.has_new_policy = true);
        outcome
    }

    /// In place of the earlier ones.
    pub fn protect(&self, protections: Vec<Protection>) {
        self.change(|it| it.protect(protections));
    }

    /// An error says why the sender stays in.
    pub fn cut(&self, ban: Ban) -> Result<(), String> {
        if self.0.policy.lock().bans.contains(&ban) {
            return Ok(());
        }
        self.change(|it| it.ban(ban))
    }

    /// Of one node, or of all. Gives those that had been cut off, or tied to a program.
    pub fn release(&self, node: Option<&Name>) -> Vec<Name> {
        self.change(|it| it.release(node))
    }

    pub fn state(&self) -> GateState {
        let policy = self.0.policy.lock();
        GateState {
            enforcing: self.0.is_enforcing,
            protected: Vec::from_iter(
                policy
                    .protected()
                    .map(|(usage, name)| format!("{} {name}", usage.as_str())),
            ),
            cut: policy.bans.clone(),
        }
    }
}
