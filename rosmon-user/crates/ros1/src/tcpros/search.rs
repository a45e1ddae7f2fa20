//! Finding a message boundary in mid-stream. TCPROS has no sync marker, so each
//! offset is a candidate until the lengths that follow from it prove or refute it.

use rosmon_common::cursor::MIN_TRIMMED;
use rosmon_msg::{Definition, Fit};

use super::length_at;

/// The largest message by which a boundary can be found.
const MAX_LENGTH: u32 = 64 << 20;
const MAX_HELD: usize = 2 * MAX_LENGTH as usize;
const MAX_CANDIDATES: usize = 1024;
/// Lengths read for each byte pushed, so that no input makes the search quadratic.
const WORK_PER_BYTE: usize = 16;
/// Two small messages in a row can be an accident of an array's contents.
const CONVINCING_SPAN: usize = 1024;
/// Without a definition, more zeros than this are rather an image than empty messages.
const MAX_EMPTY_RUN: usize = 64;

#[derive(Default)]
pub struct Search {
    held: Vec<u8>,
    /// Offsets before this have been tried.
    tried: usize,
    /// Where the newest segment starts, unless it was joined in the middle.
    segment_start: Option<usize>,
    /// In order of their start.
    candidates: Vec<Candidate>,
    budget: usize,
}

#[derive(Clone, Copy)]
struct Candidate {
    start: usize,
    starts_segment: bool,
    /// Where the first message not yet shown to fit starts.
    next: usize,
    messages: usize,
    /// Nothing more can be said of it until this much is held.
    needs: usize,
}

#[derive(PartialEq)]
enum Finding {
    Sure,
    Open,
    Refuted,
}

impl Search {
    pub fn inside_segment(bytes: &[u8]) -> Self {
        let mut search = Self::default();
        search.hold_segment(bytes);
        search.segment_start = None;
        search
    }

    pub fn hold_segment(&mut self, bytes: &[u8]) {
        self.segment_start = Some(self.held.len());
        self.held.extend_from_slice(bytes);
        self.budget = self.budget.saturating_add(bytes.len() * WORK_PER_BYTE);
    }

    pub fn buffered(&self) -> usize {
        self.held.len()
    }

    /// All that is held from the earliest sure boundary on. `trimmed` bytes follow it unseen.
    pub fn find(&mut self, definition: Option<&Definition>, trimmed: u32) -> Option<Vec<u8>> {
        let end = self.held.len();
        let segment_start = self.segment_start;
        let fresh = std::mem::replace(&mut self.tried, end)..end;
        let fresh = fresh.filter(|&start| definition.is_some() || Some(start) == segment_start);
        let fresh = fresh.map(|start| Candidate {
            start,
            starts_segment: Some(start) == segment_start,
            next: start,
            messages: 0,
            needs: 0,
        });
        for mut candidate in std::mem::take(&mut self.candidates)
            .into_iter()
            .chain(fresh)
        {
            let finding = match definition {
                _ if end - candidate.start > MAX_HELD => Finding::Refuted,
                _ if candidate.needs > end => Finding::Open,
                Some(definition) => self.by_definition(&mut candidate, definition, trimmed),
                None => self.by_lengths(&mut candidate),
            };
            match finding {
                Finding::Sure => {
                    // An earlier chain that leads to the same place is proved with it.
                    let leads_here = |c: &&Candidate| c.messages > 0 && c.next == candidate.next;
                    let first = self
                        .candidates
                        .iter()
                        .find(leads_here)
                        .unwrap_or(&candidate);
                    return Some(self.held.split_off(first.start));
                }
                Finding::Open => self.keep(candidate),
                Finding::Refuted => {}
            }
        }
        self.release_refuted_bytes();
        None
    }

    fn keep(&mut self, candidate: Candidate) {
        let is_weak = |candidate: &Candidate| !candidate.starts_segment && candidate.messages == 0;
        if self.candidates.len() == MAX_CANDIDATES {
            if is_weak(&candidate) {
                return;
            }
            self.candidates
                .remove(self.candidates.iter().position(is_weak).unwrap_or(0));
        }
        self.candidates.push(candidate);
    }

    fn release_refuted_bytes(&mut self) {
        let unused = self
            .candidates
            .first()
            .map_or(self.held.len(), |first| first.start);
        if unused * 2 >= self.held.len() {
            self.held.drain(..unused);
            self.tried -= unused;
            for candidate in &mut self.candidates {
                candidate.start -= unused;
                candidate.next -= unused;
                candidate.needs -= unused;
            }
        }
    }

    fn by_definition(
        &mut self,
        candidate: &mut Candidate,
        definition: &Definition,
        trimmed: u32,
    ) -> Finding {
        let end = self.held.len();
        loop {
            let body = candidate.next + 4;
            let Some(length) = length_at(&self.held, candidate.next) else {
                // A last message is proved by ending where its segment does.
                candidate.needs = if candidate.next > end {
                    candidate.next
                } else {
                    body
                };
                break;
            };
            if length > MAX_LENGTH || !self.spend() {
                return Finding::Refuted;
            }
            let known = &self.held[body..end.min(body + length as usize)];
            let is_large = length >= MIN_TRIMMED;
            // The filter, too, took this for a large message's start.
            let was_trimmed =
                is_large && trimmed > 0 && body + length as usize >= end + trimmed as usize;
            match definition.fit_within(length, known, &mut self.budget) {
                None | Some(Fit::Wrong) => return Finding::Refuted,
                // A count that matches a large length to the byte is no accident.
                Some(Fit::Exact) if is_large => return Finding::Sure,
                Some(Fit::Exact) => candidate.messages += 1,
                Some(Fit::Undecided { .. }) if was_trimmed && candidate.starts_segment => {
                    return Finding::Sure;
                }
                Some(Fit::Undecided { needs }) => {
                    // Each look starts over, so look again only when much more has come.
                    candidate.needs = body + needs.max(2 * known.len()).min(length as usize);
                    break;
                }
            }
            candidate.next = body + length as usize;
        }
        let ends_segment = candidate.next == end && trimmed == 0;
        let is_sure = match candidate.messages {
            0 => false,
            1 => candidate.starts_segment && ends_segment,
            _ => {
                let span = candidate.next - candidate.start;
                candidate.starts_segment || ends_segment || span >= CONVINCING_SPAN
            }
        };
        if is_sure {
            Finding::Sure
        } else {
            Finding::Open
        }
    }

    /// With no definition, only messages that start and end with segments count:
    /// either of one length, or running over more than one segment.
    fn by_lengths(&mut self, candidate: &mut Candidate) -> Finding {
        let end = self.held.len();
        let first = length_at(&self.held, candidate.start);
        let mut is_uniform = true;
        while let Some(length) = length_at(&self.held, candidate.next) {
            let is_zero_fill = length == 0 && end - candidate.start > MAX_EMPTY_RUN;
            if length > MAX_LENGTH || is_zero_fill || !self.spend() {
                return Finding::Refuted;
            }
            is_uniform &= Some(length) == first;
            candidate.next += 4 + length as usize;
        }
        candidate.needs = candidate.next.max(end + 1);
        let spans_segments = Some(candidate.start) != self.segment_start;
        if candidate.next == end && (is_uniform || spans_segments) {
            Finding::Sure
        } else {
            Finding::Open
        }
    }

    fn spend(&mut self) -> bool {
        self.budget
            .checked_sub(1)
            .map(|left| self.budget = left)
            .is_some()
    }
}
