//! JSON Lines, read one by one and by templates. Both must give the same events.

use rosmon_event::{
    Demand, Event, EventKind, FieldId, Glob, Observation, Observer, Rows, WantedField,
};
use rosmon_files::jsonl::{JsonLines, Progress};

use crate::probe::field_path;

const FIELDS: [&str; 2] = ["p", "linear.x"];

#[derive(Default)]
struct Log {
    takes_bulk: bool,
    in_bulk: usize,
    entries: Vec<String>,
}

impl Log {
    fn note(&mut self, event: &Event<'_>) {
        let fields = event.message.filter(|_| event.kind == EventKind::Send);
        let values = fields.map(|it| [0, 1].map(|field| it.field(FieldId(field))));
        let (time, kind, topic) = (event.time, event.kind, event.topic);
        (self.entries).push(format!("{time} {kind:?} {topic:?} {values:?}"));
    }
}

impl Observer for Log {
    fn observe(&mut self, observation: Observation<'_>) {
        match observation {
            Observation::Event(event) => self.note(&event),
            Observation::GapOpened(time, gap) => {
                self.entries.push(format!("{time} {}", gap.reason))
            }
            _ => {}
        }
    }

    fn skim(&mut self, rows: Rows<'_>) -> usize {
        let taken = if self.takes_bulk {
            rows.times().len()
        } else {
            0
        };
        (0..taken).for_each(|row| rows.with_event(row, |event| self.note(event)));
        self.in_bulk += taken;
        taken
    }
}

fn read(input: &[u8], takes_bulk: bool) -> Log {
    let wanted = |path| WantedField {
        kind: EventKind::Send,
        topic: Glob::new("*"),
        path: field_path(path),
        needs_latched_value: true,
    };
    let demand = Demand {
        fields: FIELDS.map(wanted).into(),
        ..Demand::default()
    };
    let mut log = Log {
        takes_bulk,
        ..Log::default()
    };
    let mut lines = JsonLines::new(input, demand);
    while let Some(progress) = lines.read_line(&mut log).expect("in memory") {
        if !matches!(progress, Progress::Read) {
            (log.entries).push(format!("line {}: {progress:?}", lines.line_number()));
        }
    }
    log
}

pub fn run(input: &[u8]) {
    assert_eq!(read(input, true).entries, read(input, false).entries);
}

/// Traces in several spellings, each with a few lines that only look alike.
pub(crate) fn examples() -> Vec<String> {
    const TIMES: [&str; 9] = [
        "007",
        "1e3",
        "2.",
        "-4",
        "1.5",
        "9223372037",
        "99999999.1234567891",
        "\"7\"",
        "true",
    ];
    const VALUES: [&str; 10] = [
        "01",
        "-",
        "1e",
        "truee",
        "fals",
        "null",
        "0.800000011920929",
        "1e400",
        "18446744073709551615",
        "-0",
    ];
    let forms = [
        (
            r#"{"time": T, "p": P, "linear": {"x": X, "y": X}}"#,
            "\n",
            0.0,
        ),
        (
            r#"{"q":P,"time":T,"p":X,"linear":{"x":P},"s":"é\"","a":[1]}"#,
            "\r\n",
            99_999_990.5,
        ),
        (
            r#"{"time":T,"message":{"/cmd_vel":{"p":P,"linear":{"x":X}}}}"#,
            "\n",
            1_700_000_000.123_456,
        ),
    ];
    let trace = |(form, ending, start): (&str, &str, f64)| {
        let line = |number: usize| {
            let (time, value) = (start + number as f64 * 0.25, number as f64 / 8.0 - 3.0);
            let is_odd = number % 12 == 11;
            let time = TIMES
                .get(number / 12)
                .filter(|_| is_odd)
                .map_or(time.to_string(), |it| it.to_string());
            let odd_value = (number / 12)
                .checked_sub(TIMES.len())
                .and_then(|it| VALUES.get(it));
            let value = odd_value
                .filter(|_| is_odd)
                .map_or(value.to_string(), |it| it.to_string());
            let flag = number.is_multiple_of(3).to_string();
            form.replace('T', &time)
                .replace('P', &flag)
                .replace('X', &value)
                + ending
        };
        // The times that leap ahead are last, or no later line would be in order.
        let (leaps, rest): (Vec<_>, Vec<_>) = (0..240).partition(|it| [23, 83].contains(it));
        rest.into_iter().chain(leaps).map(line).collect()
    };
    forms.map(trace).into()
}

#[test]
fn most_lines_of_the_examples_are_read_by_a_template() {
    for trace in examples() {
        run(trace.as_bytes());
        let in_bulk = read(trace.as_bytes(), true).in_bulk;
        assert!(in_bulk > 120, "{in_bulk} of {trace}");
    }
}
