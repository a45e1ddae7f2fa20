//! Splits the input into lines.

use std::io::{self, BufRead, BufReader, Read};
use std::str::Utf8Error;

use rosmon_event::{Demand, Observation, Observer};

use super::decoder::{LineDecoder, Progress};
use super::line::LineError;
use super::time_key::TimeKey;

/// A 3 MB image takes 15 MB as numbers; this leaves room for a 4K frame.
const MAX_LINE_BYTES: usize = 128 << 20;

pub struct JsonLines<R> {
    input: BufReader<R>,
    /// Whole lines from the input's buffer, and where the next starts. UTF-8 is checked far faster in bulk.
    lines: String,
    next: usize,
    buffer: Vec<u8>,
    line_number: u64,
    decoder: LineDecoder,
}

impl<R: Read> JsonLines<R> {
    pub fn new(input: R, demand: Demand) -> Self {
        Self {
            input: BufReader::with_capacity(1 << 16, input),
            lines: String::new(),
            next: 0,
            buffer: Vec::new(),
            line_number: 0,
            decoder: LineDecoder::new(demand),
        }
    }

    /// Goes on with the next part of the same input.
    pub fn begin_next(&mut self, input: R) {
        self.input = BufReader::with_capacity(self.input.capacity(), input);
        (self.line_number, self.next) = (0, self.lines.len());
    }

    /// The key that is read in place of `time`, if the lines have such a one.
    pub fn other_time_key(&self) -> Option<&str> {
        match &self.decoder.time_key {
            TimeKey::Other(key) => Some(key),
            _ => None,
        }
    }

    /// After the last part. Without any time, nothing that depends on time was checked.
    pub fn finish(&mut self, observer: &mut dyn Observer) {
        self.decoder.report_missing_notes(observer);
        if self.decoder.time.is_some() && matches!(self.decoder.time_key, TimeKey::Unknown) {
            let reason = "no line of the input has a `time`, so all are at 0";
            self.decoder.open_time_gap(reason.to_owned(), observer);
        }
    }

    /// Of the line read last, from 1.
    pub fn line_number(&self) -> u64 {
        self.line_number
    }

    /// Gives `observer` the events of the next line, and any like it that it takes in bulk. `None` at the end of input.
    pub fn read_line(&mut self, observer: &mut dyn Observer) -> io::Result<Option<Progress>> {
        if self.next == self.lines.len() {
            self.take_lines();
        }
        let rest = &self.lines[self.next..];
        let progress = match memchr::memchr(b'\n', rest.as_bytes()) {
            Some(end) => {
                self.next += end + 1;
                let (line, rest) = (&rest[..end], &rest[end + 1..]);
                let progress = self.decoder.read(line, observer);
                if matches!(progress, Ok(Progress::Read)) && self.decoder.runs.backoff.is_due() {
                    let (lines, bytes) = self.decoder.skim(line, rest, observer);
                    self.line_number += lines as u64;
                    self.next += bytes;
                }
                progress
            }
            None => match self.read_past_buffer(observer)? {
                Some(progress) => progress,
                None => return Ok(None),
            },
        };
        self.line_number += 1;
        Ok(Some(progress.unwrap_or_else(|error| {
            let reason = format!("line {} of the input can't be read", self.line_number);
            self.decoder.interrupt(reason, observer);
            Progress::Bad(error)
        })))
    }

    /// Up to the first line that is cut off or is no UTF-8.
    #[cold]
    fn take_lines(&mut self) {
        let buffered = self.input.buffer();
        let valid = |error: Utf8Error| str::from_utf8(&buffered[..error.valid_up_to()]);
        let text = str::from_utf8(buffered).or_else(valid).unwrap_or_default();
        let whole = &text[..text.rfind('\n').map_or(0, |end| end + 1)];
        whole.clone_into(&mut self.lines);
        self.next = 0;
        self.input.consume(self.lines.len());
    }

    #[cold]
    fn read_past_buffer(
        &mut self,
        observer: &mut dyn Observer,
    ) -> io::Result<Option<Result<Progress, LineError>>> {
        // The read may block on a pipe, so let what is buffered be printed first.
        if let Some(time) = self.decoder.time {
            observer.observe(Observation::Tick(time));
        }
        observer.await_input();
        self.buffer.clear();
        let mut limited = self.input.by_ref().take(MAX_LINE_BYTES as u64);
        let length = limited.read_until(b'\n', &mut self.buffer)?;
        if length == 0 {
            self.decoder.resume(observer);
            return Ok(None);
        }
        if length == MAX_LINE_BYTES && !self.buffer.ends_with(b"\n") {
            self.input.skip_until(b'\n')?;
            return Ok(Some(Err(LineError::TooLong(MAX_LINE_BYTES >> 20))));
        }
        let text = str::from_utf8(&self.buffer).map_err(|_| LineError::NotUtf8);
        Ok(Some(text.and_then(|it| self.decoder.read(it, observer))))
    }
}
