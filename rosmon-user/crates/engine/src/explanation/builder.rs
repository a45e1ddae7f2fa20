//! Gathers what monitors and variables say about a verdict, and words it.

use std::time::Duration;

use rosmon_event::Time;

use super::{AlertCause, Explanation, Mark};

/// Of each: causes, and remarks on what did not happen.
const MAX_CLAUSES: usize = 8;

struct Clause {
    event: String,
    mark: Mark,
    /// What stands before its name.
    prefix: &'static str,
    /// What stands between its name and the node. Clauses that differ only in name share it.
    when: Explanation,
    /// It is a step of its own, though another has the same name and time.
    is_apart: bool,
}

#[derive(PartialEq)]
enum Remark {
    /// Such as "no answer", and the time after which that is so.
    Absent(String, Time),
    Other(Explanation),
}

pub struct ExplanationBuilder {
    /// The step or the deadline that brings the verdict.
    pub now: Mark,
    /// The property has dropped instances, so what a monitor has no mark of may yet have happened.
    pub has_forgotten: bool,
    /// The comparisons that decide it now.
    pub tests: Vec<usize>,
    clauses: Vec<Clause>,
    /// Events that the present step is not. They are named if nothing else is.
    missing: Vec<String>,
    /// The events whose values have been named.
    sources: Vec<Mark>,
    remarks: Vec<Remark>,
    looks_back: bool,
}

/// A length of time, such as `0.3 s`.
pub fn length(span: Duration) -> String {
    let seconds = (Time::default() + span).to_string();
    format!("{} s", seconds.strip_suffix(".0").unwrap_or(&seconds))
}

fn when(words: &str, mark: &Mark) -> Explanation {
    Explanation::of(format!("{words}{} ", mark.preposition())).time(mark.time)
}

impl ExplanationBuilder {
    pub fn new(now: Mark, has_forgotten: bool) -> Self {
        Self {
            now,
            has_forgotten,
            tests: Vec::new(),
            clauses: Vec::new(),
            missing: Vec::new(),
            sources: Vec::new(),
            remarks: Vec::new(),
            looks_back: false,
        }
    }

    fn add(&mut self, event: &str, mark: &Mark, when: Explanation, is_apart: bool) {
        let clause = Clause {
            event: event.to_owned(),
            prefix: "",
            mark: mark.clone(),
            when,
            is_apart,
        };
        let is_same =
            |it: &Clause| (&it.event, &it.mark, &it.when) == (&clause.event, mark, &clause.when);
        if is_apart || !self.clauses.iter().any(is_same) {
            self.clauses.push(clause);
        }
    }

    /// Of the present step. That alone is no explanation.
    pub fn present(&mut self, event: &str) {
        let now = self.now.clone();
        self.add(event, &now, when("", &now), false);
    }

    /// A variable, and what the marked event did to it. One stands for all that the event brought.
    pub fn value(&mut self, name: &str, verb: &str, mark: &Mark, is_present: bool) {
        let is_named = is_present && self.clauses.iter().any(|it| it.mark == self.now);
        self.looks_back |= !is_present;
        if !is_named && !self.sources.contains(mark) {
            self.sources.push(mark.clone());
            self.add(name, mark, when(&format!("{verb} "), mark), false);
        }
    }

    pub fn missing(&mut self, event: String) {
        self.missing.push(event);
    }

    pub fn earlier(&mut self, event: &str, mark: &Mark) {
        self.earlier_as(event, mark, when("", mark));
    }

    /// The latest of its kind.
    pub fn last(&mut self, event: &str, mark: &Mark) {
        self.earlier(event, mark);
        let clauses = self.clauses.iter_mut();
        clauses
            .filter(|it| it.event == event && it.mark == *mark)
            .for_each(|it| it.prefix = "last ");
    }

    pub fn earlier_as(&mut self, event: &str, mark: &Mark, when: Explanation) {
        self.looks_back = true;
        self.add(event, mark, when, false);
    }

    /// `count` of them in a row, the `last` as marked.
    pub fn run(&mut self, event: &str, count: u64, first: Time, last: &Mark) {
        let when = match count {
            1 => when("", last),
            _ => Explanation::of(format!("{count} times from "))
                .time(first)
                .text(" to ")
                .time(last.time),
        };
        self.looks_back = true;
        self.add(event, last, when, true);
    }

    pub fn absent(&mut self, what: String, after: Time) {
        self.note(Remark::Absent(what, after));
    }

    pub fn remark(&mut self, remark: Explanation) {
        self.note(Remark::Other(remark));
    }

    fn note(&mut self, remark: Remark) {
        self.looks_back = true;
        if !self.remarks.contains(&remark) {
            self.remarks.push(remark);
        }
    }

    /// Nothing, if all lies in the present step, which the alert's values show.
    pub fn build(mut self) -> (Option<Explanation>, Vec<AlertCause>) {
        if !self.looks_back {
            return (None, Vec::new());
        }
        if self.clauses.iter().all(|it| it.mark != self.now) {
            for event in std::mem::take(&mut self.missing) {
                self.present(&event);
            }
        }
        self.clauses
            .sort_by_key(|it| (it.mark.time, it.mark == self.now));
        self.clauses
            .drain(..self.clauses.len().saturating_sub(MAX_CLAUSES));
        self.remarks.truncate(MAX_CLAUSES);
        let is_shared = |one: &Clause, next: &Clause| {
            !one.is_apart && (&one.mark, &one.when) == (&next.mark, &next.when)
        };
        let groups: Vec<_> = self.clauses.chunk_by(is_shared).collect();
        let mut parts: Vec<_> = groups.iter().map(|it| self.word(it)).collect();
        parts.extend(
            self.remarks
                .into_iter()
                .map(|remark| match (remark, &groups[..]) {
                    (Remark::Absent(what, after), [[one, ..], [other, ..]])
                        if one.mark.time == after && other.mark == self.now =>
                    {
                        Explanation::of(format!("{what} between"))
                    }
                    (Remark::Absent(what, after), _) => {
                        Explanation::of(format!("{what} after ")).time(after)
                    }
                    (Remark::Other(remark), _) => remark,
                }),
        );
        let sentence = parts.into_iter().reduce(|mut sentence, part| {
            sentence = sentence.text(", ");
            sentence.0.extend(part.0);
            sentence
        });
        let cause = |Clause { event, mark, .. }| AlertCause {
            time: mark.time,
            event,
            node: mark.node,
        };
        (sentence, self.clauses.into_iter().map(cause).collect())
    }

    /// The alert shows its own node, so only another is named.
    fn word(&self, group: &[Clause]) -> Explanation {
        let names: Vec<_> = group
            .iter()
            .map(|it| format!("{}{}", it.prefix, it.event))
            .collect();
        let mut words = Explanation::of(names.join(" and ") + " ");
        words.0.extend_from_slice(&group[0].when.0);
        match &group[0].mark.node {
            node @ Some(name) if *node != self.now.node => words.text(format!(" ({name})")),
            _ => words,
        }
    }
}
