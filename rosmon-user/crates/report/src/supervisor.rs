//! Notifies the service manager, in the protocol of sd_notify(3).

use std::env;
use std::io;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram};
use std::time::{Duration, Instant};

use rosmon_event::printable;
use rustix::time::{ClockId, clock_gettime};

use super::spool::{Sink, Spool};

/// How often the watchdog is fed within its time-out.
const FEEDS: u32 = 4;
/// systemd ignores a message of more than 4 KiB.
const MAX_STATUS_BYTES: usize = 1024;

pub struct Supervisor {
    messages: Spool,
    feeding_period: Option<Duration>,
    last_fed: Instant,
}

struct NotifySocket(UnixDatagram, SocketAddr);

impl Sink for NotifySocket {
    /// An error is ignored, since a manager that is restarting may get the next message.
    fn take(&mut self, message: &[u8]) -> io::Result<()> {
        let _ = self.0.send_to_addr(message, &self.1);
        Ok(())
    }

    fn missed(&mut self, _: u64) -> io::Result<()> {
        Ok(())
    }
}

fn number_in(variable: &str) -> Option<u64> {
    env::var(variable).ok()?.parse().ok()
}

impl Supervisor {
    /// Child processes must not inherit these.
    pub const VARIABLES: [&str; 3] = ["NOTIFY_SOCKET", "WATCHDOG_USEC", "WATCHDOG_PID"];

    /// To be called before a container is entered: an abstract name belongs to a network namespace.
    pub fn of_this_process() -> io::Result<Option<Self>> {
        let [socket, timeout, pid] = Self::VARIABLES;
        let Some(name) = env::var_os(socket).filter(|it| !it.is_empty()) else {
            return Ok(None);
        };
        let address = match name.as_bytes() {
            [b'@', name @ ..] => SocketAddr::from_abstract_name(name),
            _ => SocketAddr::from_pathname(name),
        };
        let socket = NotifySocket(UnixDatagram::unbound()?, address?);
        let is_ours = number_in(pid).is_none_or(|pid| pid == u64::from(std::process::id()));
        let timeout = number_in(timeout).filter(|&micros| is_ours && micros > 0);
        Ok(Some(Self {
            messages: Spool::start("notify", socket)?,
            feeding_period: timeout.map(|micros| Duration::from_micros(micros) / FEEDS),
            last_fed: Instant::now(),
        }))
    }

    pub fn ready(&self, status: &str) {
        let status = printable(status);
        let status = &status[..status.floor_char_boundary(MAX_STATUS_BYTES)];
        self.messages
            .push_or_drop(format!("READY=1\nSTATUS={status}").into());
    }

    pub fn reloading(&self) {
        let now = Duration::try_from(clock_gettime(ClockId::Monotonic)).unwrap_or_default();
        self.messages
            .push_or_drop(format!("RELOADING=1\nMONOTONIC_USEC={}", now.as_micros()).into());
    }

    pub fn feed_watchdog(&mut self) {
        if (self.feeding_period).is_some_and(|period| self.last_fed.elapsed() >= period) {
            self.last_fed = Instant::now();
            self.messages.push_or_drop("WATCHDOG=1".into());
        }
    }

    pub fn stopping(self) {
        self.messages.push_or_drop("STOPPING=1".into());
        let _ = self.messages.finish();
    }
}
