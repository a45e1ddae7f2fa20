//! Records as entries of the systemd journal, in its native protocol.

use std::io::{self, ErrorKind, Write};
use std::os::unix::net::UnixDatagram;
use std::thread;
use std::time::Duration;

use rosmon_engine::News;
use rosmon_event::printable;
use rosmon_spec::Severity;
use serde_json::Value;

use super::terminal::headline;
use super::{Act, Format, Json, Record};

const SOCKET: &str = "/run/systemd/journal/socket";
const RETRY_PERIOD: Duration = Duration::from_millis(500);
/// An entry is one datagram, which a socket's usual buffer must hold.
const MAX_ENTRY_BYTES: usize = 128 << 10;
const MAX_MESSAGE_BYTES: usize = 8 << 10;

/// As syslog numbers them.
#[derive(Clone, Copy)]
enum Priority {
    Critical = 2,
    Error = 3,
    Warning = 4,
    Notice = 5,
    Info = 6,
}

fn priority(record: Record<'_>) -> Priority {
    match record {
        Record::Notice(notice) => match &notice.news {
            News::Violation(alert) => match alert.severity {
                Severity::Critical => Priority::Critical,
                Severity::Warning => Priority::Warning,
                Severity::Info => Priority::Info,
            },
            News::Blind { .. } | News::Unchecked { .. } => Priority::Warning,
            News::Recovered { .. }
            | News::Sighted { .. }
            | News::Checked { .. }
            | News::Finished { .. } => Priority::Notice,
        },
        Record::Storage(_, storage) if storage.fault.is_some() => Priority::Error,
        Record::Reload(_, Err(_)) | Record::LostHandlers(..) => Priority::Error,
        Record::Act(_, Act::Target { ok: false, .. }) => Priority::Error,
        Record::Dropped(_) | Record::Act(_, Act::Loop { .. } | Act::Muted { .. }) => {
            Priority::Warning
        }
        Record::Act(..) => Priority::Notice,
        Record::Reload(_, Ok(())) | Record::Storage(..) | Record::Change(..) => Priority::Notice,
        Record::Ready(_) | Record::Summary(..) => Priority::Info,
    }
}

fn message(record: Record<'_>) -> String {
    let (label, text) = headline(record);
    let line = format!("{label} {}", printable(&text));
    line[..line.floor_char_boundary(MAX_MESSAGE_BYTES)].to_owned()
}

#[derive(Default)]
struct Entry(Vec<u8>);

impl Entry {
    /// With its length, so that no line break in a value can start another field.
    /// A field that does not fit is left out.
    fn add(&mut self, name: &str, value: &str) {
        let length = (value.len() as u64).to_le_bytes();
        let field = [name.as_bytes(), b"\n", &length, value.as_bytes(), b"\n"].concat();
        if self.0.len() + field.len() <= MAX_ENTRY_BYTES {
            self.0.extend(field);
        }
    }
}

pub struct Journal;

impl Format for Journal {
    /// Each plain key of the JSON record is a field.
    fn write(&self, record: Record<'_>, out: &mut dyn Write) -> io::Result<()> {
        let (mut entry, mut line) = (Entry::default(), Vec::new());
        entry.add("SYSLOG_IDENTIFIER", "rosmon");
        entry.add("PRIORITY", &(priority(record) as u8).to_string());
        entry.add("MESSAGE", &message(record));
        Json.write(record, &mut line)?;
        let keys: serde_json::Map<_, _> = serde_json::from_slice(&line)?;
        let (kind, others): (Vec<_>, Vec<_>) = keys.iter().partition(|(key, _)| *key == "type");
        for (key, value) in kind.into_iter().chain(others) {
            let name = format!("ROSMON_{}", key.to_ascii_uppercase());
            match value {
                Value::String(text) => entry.add(&name, text),
                Value::Number(_) | Value::Bool(_) => entry.add(&name, &value.to_string()),
                Value::Array(names) if key == "properties" => {
                    let names = names.iter().filter_map(Value::as_str);
                    names.for_each(|name| entry.add("ROSMON_PROPERTY", name));
                }
                _ => {}
            }
        }
        entry.add("ROSMON_JSON", String::from_utf8_lossy(&line).trim_end());
        out.write_all(&entry.0)
    }
}

/// Each write is one entry.
pub struct JournalSocket(UnixDatagram);

impl JournalSocket {
    pub fn open() -> io::Result<Self> {
        let named = |error| io::Error::other(format!("no journal listens at {SOCKET}: {error}"));
        UnixDatagram::unbound()?.connect(SOCKET).map_err(named)?;
        Ok(Self(UnixDatagram::unbound()?))
    }
}

impl Write for JournalSocket {
    /// Waits for a journal that is being restarted.
    fn write(&mut self, entry: &[u8]) -> io::Result<usize> {
        use ErrorKind::{ConnectionRefused, NotFound};
        loop {
            match self.0.send_to(entry, SOCKET) {
                Err(error) if matches!(error.kind(), NotFound | ConnectionRefused) => {
                    thread::sleep(RETRY_PERIOD);
                }
                outcome => return outcome,
            }
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
