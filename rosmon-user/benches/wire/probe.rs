//! What the probe adds to a publish, on ROS 2 with its default settings.

use anyhow::{Context, Result};
use rosmon_bed::{Process, Stream};

use crate::camera::NARROW;
use crate::figures::{Figures, in_turn};
use crate::rig::{SPEED_LIMIT, receipt};
use crate::stack::{Stack, dismiss};

#[derive(Clone, Copy, PartialEq)]
enum Watch {
    Nothing,
    /// The trap runs, but the kernel copies nothing. That is the probe's floor.
    OtherTopic,
    Topic,
}

struct Load {
    title: &'static str,
    /// A type and a topic.
    topic: &'static str,
    messages: usize,
    hertz: usize,
    /// On this topic, and on the other.
    rules: [&'static str; 2],
}

/// The median, in microseconds.
fn publish(publisher: &Process, load: &Load) -> Result<f64> {
    publisher.order(&format!("run {} {}", load.messages, load.hertz))?;
    let lines = publisher.lines(Stream::Stdout);
    let nanos = lines.iter().rev().find_map(|it| it.strip_prefix("took "));
    Ok(nanos.context("no time")?.parse::<f64>()? / 1e3)
}

fn measure(stack: &Stack, load: &Load) -> Result<()> {
    let rig = stack.rig;
    let subscriber = stack.node("subscriber", &[format!("subscribe {}", load.topic)])?;
    let publisher = stack.node("publisher", &[format!("advertise {}", load.topic)])?;
    publisher.order("await-subscribers 1")?;
    let mut figures = Figures::of(rig.builds);
    // Short turns, so that all meet the same noise.
    for round in rig.builds.rounds(4 * rig.rounds) {
        let mut took = [0.0; 3];
        for watch in in_turn([Watch::Nothing, Watch::OtherTopic, Watch::Topic], round) {
            let rosmon = match watch {
                Watch::Nothing => None,
                Watch::OtherTopic => Some(rig.monitor(load.rules[1])?),
                Watch::Topic => Some(rig.monitor(load.rules[0])?),
            };
            took[watch as usize] = publish(&publisher, load)?;
            receipt(&subscriber, load.messages)?;
            let checked = (watch == Watch::Topic).then(|| "limit".to_owned());
            rosmon
                .map(|it| it.stop(checked, load.messages))
                .transpose()?;
            // The kernel takes a moment to remove a probe.
            std::thread::sleep(std::time::Duration::from_millis(300));
        }
        let [alone, unwatched, watched] = took;
        figures.add("a publish without rosmon, µs", alone);
        figures.add(
            "added while another topic is watched, µs",
            unwatched - alone,
        );
        figures.add("added while it is watched, µs", watched - alone);
        figures.add(
            "added while it is watched, %",
            100.0 * (watched / alone - 1.0),
        );
    }
    figures.print(load.title);
    [publisher, subscriber].into_iter().try_for_each(dismiss)
}

pub fn run(stack: &Stack) -> Result<()> {
    let twists = Load {
        title: "The probe: Twists at 1 kHz from rcl, in shared memory",
        topic: "Twist /cmd_vel",
        messages: 500,
        hertz: 1000,
        rules: [SPEED_LIMIT, NARROW],
    };
    let images = Load {
        title: "The probe: 2.76 MB images at 30 Hz from rcl, in shared memory",
        topic: "Image /image",
        messages: 30,
        hertz: 30,
        rules: [NARROW, SPEED_LIMIT],
    };
    [twists, images]
        .iter()
        .try_for_each(|it| measure(stack, it))
}
