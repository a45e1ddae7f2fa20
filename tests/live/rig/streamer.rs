//! tests/nodes/streamer.py, which publishes numbered images on /image.

use rosmon_bed::{Process, Stream};

use super::{Library, Puppet, Robot};

pub struct Streamer {
    pub process: Process,
    pub subscribers: Vec<Puppet>,
}

pub struct Sent {
    pub count: usize,
    /// In seconds.
    pub longest_silence: f64,
}

impl Streamer {
    /// Returns once a subscriber of each of these libraries is linked. It has yet to publish.
    pub fn start(robot: &Robot, libraries: &[Library], arguments: &[&str]) -> Self {
        let process = robot.launch("streamer.py", arguments);
        let subscribe = |(number, library): (usize, &Library)| {
            let subscriber = Puppet::start(&robot.graph(), *library, &format!("/viewer{number}"));
            subscriber.order("subscribe Image /image");
            subscriber
        };
        let subscribers = libraries.iter().enumerate().map(subscribe).collect();
        let streamer = Self {
            process,
            subscribers,
        };
        streamer.order(&format!("await-subscribers {}", libraries.len()));
        streamer
    }

    pub fn order(&self, order: &str) {
        self.process.order(order).unwrap();
    }

    /// The words after the first in its answer.
    fn ask(&self, order: &str) -> Vec<String> {
        self.order(order);
        let lines = self.process.lines(Stream::Stdout);
        let answer = lines[lines.len() - 2].split(' ').skip(1);
        answer.map(str::to_owned).collect()
    }

    /// Gives the images from now on a `height` of 1, or of 0, and returns the first one's number.
    pub fn set_mark(&self, is_marked: bool) -> usize {
        let answer = self.ask(if is_marked { "mark" } else { "unmark" });
        answer[0].parse().unwrap()
    }

    /// Until every subscriber has the image of this number.
    pub fn await_image(&self, number: usize) {
        for subscriber in &self.subscribers {
            subscriber.await_messages("/image", number);
        }
    }

    pub fn stop(&self) -> Sent {
        let answer = self.ask("stop");
        Sent {
            count: answer[0].parse().unwrap(),
            longest_silence: answer[1].parse().unwrap(),
        }
    }
}
