//! tests/nodes/metronome.py, which publishes on /cmd_vel at a steady rate.

use rosmon_bed::{Process, Stream};

use super::Robot;

pub struct Metronome {
    /// Another in each run.
    pub name: String,
    pub process: Process,
}

impl Metronome {
    pub fn start(robot: &Robot) -> Self {
        let process = robot.launch("metronome.py", &[]);
        let up = process.await_text(Stream::Stdout, "up ").unwrap();
        Self {
            name: up["up ".len()..].to_owned(),
            process,
        }
    }

    /// Waits for this many more messages, and returns the Unix time of each.
    pub fn beats(&self, count: usize) -> Vec<f64> {
        let is_beat = |line: &str| line.starts_with("sent ");
        let lines = self.process.lines(Stream::Stdout);
        let before = lines.iter().filter(|line| is_beat(line)).count();
        let all = (self.process).await_lines(Stream::Stdout, before + count, is_beat);
        let time = |line: &String| line["sent ".len()..].parse().unwrap();
        all.unwrap()[before..].iter().map(time).collect()
    }
}
