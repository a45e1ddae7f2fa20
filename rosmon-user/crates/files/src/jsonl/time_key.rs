//! The key that holds the time, where the lines do not call it `time`.

use rosmon_event::Time;

use super::line::time;
use super::outline::Json;

/// In lower case, the likeliest first. None of them names a unit other than seconds.
const NAMES: [&str; 12] = [
    "time",
    "timestamp",
    "time_stamp",
    "@timestamp",
    "%time",
    "stamp",
    "ts",
    "t",
    "time_s",
    "seconds",
    "secs",
    "sec",
];

#[derive(Default)]
pub enum TimeKey {
    /// No line has had a time.
    #[default]
    Unknown,
    /// No line has had a time. This says why a key that looks like one is not read.
    Unusable(String),
    Usual,
    Other(String),
}

impl TimeKey {
    /// For a line that has no `time`.
    #[cold]
    pub fn read(&mut self, line: Json<'_>) -> Result<Option<Time>, super::LineError> {
        if let Self::Unknown = self {
            *self = Self::find_in(line);
        }
        let Self::Other(key) = self else {
            return Ok(None);
        };
        let value = line.get(key).filter(|it| it.bytes() != b"null");
        let unreadable = |error| super::LineError::OtherTime(key.clone(), error);
        value
            .map(|it| time(it.text()).map_err(unreadable))
            .transpose()
    }

    fn find_in(line: Json<'_>) -> Self {
        let members = line.members().filter(|(_, it)| it.bytes() != b"null");
        let ranked = members.filter_map(|(key, value)| {
            let key = key.text();
            let rank = NAMES.iter().position(|it| key.eq_ignore_ascii_case(it));
            let rank = rank.or_else(|| looks_like_time(&key).then_some(NAMES.len()))?;
            Some((rank, key, value))
        });
        match ranked.min_by_key(|(rank, ..)| *rank) {
            None => Self::Unknown,
            Some((rank, key, _)) if rank == NAMES.len() => Self::Unusable(format!(
                "the input has no `time`; if `{key:.60}` is its time, give that as `time`, in seconds"
            )),
            Some((_, key, value)) => match time(value.text()) {
                Ok(_) => Self::Other(key.into_owned()),
                Err(error) => Self::Unusable(format!(
                    "the input has no `time`, and its `{key}` can't be read as one: {error}"
                )),
            },
        }
    }
}

/// As `time_ms`, `logTime` and `stamp_ns` do.
fn looks_like_time(key: &str) -> bool {
    ["time", "Time", "TIME", "stamp", "Stamp", "STAMP"]
        .iter()
        .any(|word| key.contains(word))
}
