//! The progress bar of a long file, which makes way for every line of output.

use std::io::{self, IsTerminal, Read, Write};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};
use rustix::fs::{FileType, fstat};

/// The bar appears once the terminal has been still for this long.
const SHOW_DELAY: Duration = Duration::from_millis(500);
const TEMPLATE: &str = "{msg} [{wide_bar}] {percent:>3}% of {total_bytes}";

struct Screen {
    shows_results: bool,
    bar: Option<ProgressBar>,
    still_since: Instant,
    is_mid_line: bool,
}

/// `None` where no bar is drawn.
fn screen() -> Option<MutexGuard<'static, Screen>> {
    static SCREEN: LazyLock<Option<Mutex<Screen>>> = LazyLock::new(|| {
        // A pipe's reader may write to the terminal at any time.
        let is_piped = fstat(io::stdout()).is_ok_and(|metadata| {
            let kind = FileType::from_raw_mode(metadata.st_mode);
            matches!(kind, FileType::Fifo | FileType::Socket)
        });
        (io::stderr().is_terminal() && !is_piped).then(|| {
            Mutex::new(Screen {
                shows_results: io::stdout().is_terminal(),
                bar: None,
                still_since: Instant::now(),
                is_mid_line: false,
            })
        })
    });
    let screen = SCREEN.as_ref()?;
    Some(screen.lock().unwrap_or_else(PoisonError::into_inner))
}

impl Screen {
    fn erase(&mut self) {
        if let Some(bar) = self.bar.take() {
            bar.finish_and_clear();
        }
        self.still_since = Instant::now();
    }
}

/// `done` and `total` are bytes.
pub fn show(activity: &'static str, done: u64, total: u64) {
    let is_due = |it: &MutexGuard<'_, Screen>| {
        !it.is_mid_line && (it.bar.is_some() || it.still_since.elapsed() >= SHOW_DELAY)
    };
    if let Some(mut screen) = screen().filter(is_due) {
        let bar = screen.bar.get_or_insert_with(|| {
            let style = ProgressStyle::with_template(TEMPLATE).expect("the template is valid");
            let bar = ProgressBar::new(total).with_position(done);
            (bar.with_style(style.progress_chars("=> "))).with_message(activity)
        });
        if bar.length() != Some(total) || bar.message() != activity {
            bar.set_length(total);
            bar.set_message(activity);
        }
        bar.set_position(done);
    }
}

/// Takes the bar away while `write` uses the terminal.
pub fn suspend<T>(write: impl FnOnce() -> T) -> T {
    let _held = screen().map(|mut screen| {
        screen.erase();
        screen
    });
    write()
}

/// A stream of results that may share the terminal with the bar.
pub struct Results<W>(pub W);

impl<W: Write> Write for Results<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let Some(mut screen) = screen().filter(|it| it.shows_results) else {
            return self.0.write(bytes);
        };
        screen.erase();
        self.0.write_all(bytes)?;
        screen.is_mid_line = !bytes.ends_with(b"\n");
        // What stayed in a buffer would come out over the next bar.
        self.0.flush().map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

/// An input whose reading moves the bar, if its length is known.
pub struct Metered<R> {
    input: R,
    done: u64,
    total: Option<u64>,
}

impl<R> Metered<R> {
    pub fn new(input: R, total: Option<u64>) -> Self {
        Self {
            input,
            done: 0,
            total,
        }
    }
}

impl<R: Read> Read for Metered<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.input.read(buffer)?;
        self.done += length as u64;
        if let Some(total) = self.total {
            show("reading", self.done, total);
        }
        Ok(length)
    }
}
