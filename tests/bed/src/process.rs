//! A child process that is told things, and heard, a line at a time.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
pub use rustix::process::Signal;
use rustix::process::{Pid, kill_process};

/// How long any wait lasts before it fails. Only a failure ever waits this long.
pub const WAIT_TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Clone, Copy)]
pub enum Stream {
    Stdout,
    Stderr,
}

#[derive(Default)]
struct Heard {
    lines: Vec<String>,
    ended: bool,
}

/// One output stream, read on its own thread so that the child never blocks on it.
#[derive(Default)]
struct Ear {
    heard: Mutex<Heard>,
    news: Condvar,
}

impl Ear {
    fn listen(pipe: impl Read + Send + 'static, shown: bool) -> Arc<Self> {
        let ear = Arc::new(Self::default());
        let filled = Arc::clone(&ear);
        thread::spawn(move || {
            for line in BufReader::new(pipe).split(b'\n').map_while(Result::ok) {
                let line = String::from_utf8_lossy(&line).into_owned();
                if shown {
                    println!("{line}");
                }
                filled.heard().lines.push(line);
                filled.news.notify_all();
            }
            filled.heard().ended = true;
            filled.news.notify_all();
        });
        ear
    }

    fn heard(&self) -> MutexGuard<'_, Heard> {
        self.heard.lock().unwrap_or_else(|held| held.into_inner())
    }

    /// Whether `met` came true before the stream or our patience ended.
    fn wait(&self, mut met: impl FnMut(&Heard) -> bool) -> bool {
        let mut was_met = false;
        let waiting = |heard: &mut Heard| {
            was_met = met(heard);
            !was_met && !heard.ended
        };
        drop(
            self.news
                .wait_timeout_while(self.heard(), WAIT_TIMEOUT, waiting),
        );
        was_met
    }
}

/// Killed when dropped. Dropped in a panic, it also prints what it said.
pub struct Process {
    name: String,
    child: Child,
    stdout: Arc<Ear>,
    stderr: Arc<Ear>,
}

impl Process {
    pub fn start(name: &str, command: &mut Command) -> Result<Self> {
        Self::spawn(name, command, false)
    }

    /// Also passes all that the process prints on to our own standard output.
    pub fn start_shown(name: &str, command: &mut Command) -> Result<Self> {
        Self::spawn(name, command, true)
    }

    fn spawn(name: &str, command: &mut Command, shown: bool) -> Result<Self> {
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .with_context(|| format!("can't start {name}"))?;
        Ok(Self {
            name: name.to_owned(),
            stdout: Ear::listen(child.stdout.take().expect("piped"), shown),
            stderr: Ear::listen(child.stderr.take().expect("piped"), shown),
            child,
        })
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    fn ear(&self, stream: Stream) -> &Ear {
        match stream {
            Stream::Stdout => &self.stdout,
            Stream::Stderr => &self.stderr,
        }
    }

    /// What it has printed so far.
    pub fn lines(&self, stream: Stream) -> Vec<String> {
        self.ear(stream).heard().lines.clone()
    }

    pub fn tell(&self, line: &str) -> Result<()> {
        let mut stdin = self.child.stdin.as_ref().expect("piped");
        writeln!(stdin, "{line}").with_context(|| self.failure(&format!("won't hear `{line}`")))
    }

    /// Gives a scripted node an order, and waits for its `done`.
    pub fn order(&self, order: &str) -> Result<()> {
        let is_done = |line: &str| line == "done";
        let lines = self.lines(Stream::Stdout);
        let before = lines.iter().filter(|line| is_done(line)).count();
        self.tell(order)?;
        self.await_lines(Stream::Stdout, before + 1, is_done)
            .with_context(|| format!("`{order}` was not carried out"))?;
        Ok(())
    }

    /// Waits until `count` lines since its start are `wanted`, and returns those.
    pub fn await_lines(
        &self,
        stream: Stream,
        count: usize,
        wanted: impl Fn(&str) -> bool,
    ) -> Result<Vec<String>> {
        let mut found = Vec::new();
        let mut read = 0;
        let enough = self.ear(stream).wait(|heard| {
            let new = heard.lines[read..].iter();
            found.extend(new.filter(|line| wanted(line)).cloned());
            read = heard.lines.len();
            found.len() >= count
        });
        let found_count = found.len();
        ensure!(
            enough,
            self.failure(&format!("printed {found_count} of {count} awaited lines"))
        );
        found.truncate(count);
        Ok(found)
    }

    /// Waits for a line that holds `text`, and returns it.
    pub fn await_text(&self, stream: Stream, text: &str) -> Result<String> {
        let found = self.await_lines(stream, 1, |line| line.contains(text));
        Ok(found.with_context(|| format!("no `{text}`"))?.remove(0))
    }

    pub fn signal(&mut self, signal: Signal) -> Result<()> {
        // Once reaped, the id may be another process's.
        if let Some(status) = self.child.try_wait()? {
            bail!(self.failure(&format!("has already ended ({status})")));
        }
        Ok(kill_process(Pid::from_child(&self.child), signal)?)
    }

    /// Waits for it to end and for all its output.
    pub fn await_exit(&mut self) -> Result<ExitStatus> {
        let deadline = Instant::now() + WAIT_TIMEOUT;
        if self.stdout.wait(|heard| heard.ended) && self.stderr.wait(|heard| heard.ended) {
            while Instant::now() < deadline {
                match self.child.try_wait()? {
                    Some(status) => return Ok(status),
                    None => thread::sleep(Duration::from_millis(2)),
                }
            }
        }
        bail!(self.failure("did not end"))
    }

    fn failure(&self, what: &str) -> String {
        format!("{} {what}\n{}", self.name, self.transcript())
    }

    /// Both ends of each stream, short enough to read.
    fn transcript(&self) -> String {
        const KEPT: usize = 30;
        const WIDTH: usize = 400;
        let mut text = String::new();
        for (label, ear) in [("stdout", &self.stdout), ("stderr", &self.stderr)] {
            let lines = &ear.heard().lines;
            if !lines.is_empty() {
                text += &format!("--- {}, {label}: {} lines\n", self.name, lines.len());
            }
            for (number, line) in lines.iter().enumerate() {
                if number < KEPT || number + KEPT >= lines.len() {
                    text += &line[..line.floor_char_boundary(WIDTH)];
                    text += "\n";
                } else if number == KEPT {
                    text += "...\n";
                }
            }
        }
        text
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // These fail only if the process is gone already.
        let _ = self.child.kill();
        let _ = self.child.wait();
        if thread::panicking() {
            eprint!("{}", self.transcript());
        }
    }
}

/// Runs a command to its successful end, and returns its standard output.
pub fn output_of(command: &mut Command) -> Result<String> {
    let program = command.get_program().to_owned();
    let arguments: Vec<_> = command.get_args().map(ToOwned::to_owned).collect();
    let output = command
        .output()
        .with_context(|| format!("can't run {program:?}"))?;
    ensure!(
        output.status.success(),
        "{program:?} {arguments:?} failed ({}):\n{}",
        output.status,
        String::from_utf8_lossy(&output.stderr).trim_end()
    );
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
