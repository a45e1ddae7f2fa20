//! A camera with one real subscriber, watched by nobody, by rosmon, or by another subscriber.

use std::collections::HashMap;
use std::thread::sleep;

use anyhow::Result;
use rosmon_bed::{Process, Signal, Stream};

use crate::figures::{Figures, in_turn};
use crate::meter::cpu;
use crate::rig::{Receipt, receipt};
use crate::stack::{MATCHING_TIME, Stack, dismiss};

pub const NARROW: &str = "Source:\n topic: image\nProperty:\n ltl limit: [] image.width == 1280\n";
const FRAMES: usize = 120;
const HERTZ: usize = 30;
const PERCENT: f64 = 100.0 * HERTZ as f64 / FRAMES as f64;
const FRAME_BYTES: f64 = 3.0 * 1280.0 * 720.0;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Watcher {
    Nobody,
    Rosmon,
    /// rosmon with `--record-full`.
    Recorder,
    /// `rostopic hz`, or its like in rclpy.
    Python,
    /// In C++ or in C.
    Subscriber,
}

struct Take {
    /// Seconds of CPU.
    camera: f64,
    watcher: f64,
    bpf: f64,
    receipt: Receipt,
}

struct Studio<'a> {
    stack: &'a Stack<'a>,
    camera: Process,
    viewer: Process,
}

impl<'a> Studio<'a> {
    fn open(stack: &'a Stack<'a>, camera: Process) -> Result<Self> {
        let viewer = stack.node("viewer", &["subscribe Image /image"])?;
        let studio = Self {
            stack,
            camera,
            viewer,
        };
        studio.shoot(1, None)?;
        Ok(studio)
    }

    fn shoot(&self, subscribers: usize, watcher: Option<&Process>) -> Result<Take> {
        (self.camera).order(&format!("await-subscribers {subscribers}"))?;
        watcher.inspect(|_| sleep(MATCHING_TIME));
        let watcher_cpu = || watcher.map_or(Ok(0.0), |it| cpu(it.id()));
        let before = (cpu(self.camera.id())?, watcher_cpu()?);
        self.camera.order(&format!("run {FRAMES} {HERTZ}"))?;
        let receipt = receipt(&self.viewer, FRAMES)?;
        Ok(Take {
            camera: cpu(self.camera.id())? - before.0,
            watcher: watcher_cpu()? - before.1,
            bpf: 0.0,
            receipt,
        })
    }

    /// With the bytes that it copied.
    fn under_rosmon(&self, flags: &[&str]) -> Result<(Take, f64)> {
        let rosmon = self.stack.rig.monitor_with(NARROW, flags)?;
        sleep(MATCHING_TIME);
        let before = rosmon.cpu()?;
        let take = self.shoot(1, None)?;
        let [watcher, bpf] = rosmon.cpu_since(before)?;
        let copied = rosmon.stop(["limit".to_owned()], FRAMES)?.bytes_copied;
        Ok((
            Take {
                watcher,
                bpf,
                ..take
            },
            copied as f64,
        ))
    }

    fn take(&self, watcher: Watcher, figures: &mut Figures) -> Result<Take> {
        match watcher {
            Watcher::Nobody => self.shoot(1, None),
            Watcher::Rosmon => {
                let (take, copied) = self.under_rosmon(&[])?;
                let share = 100.0 * copied / (FRAMES as f64 * FRAME_BYTES);
                figures.add("bytes copied, % of the link's", share);
                Ok(take)
            }
            Watcher::Recorder => {
                let flags = ["--record", "camera.mcap", "--record-full", "/image"];
                Ok(self.under_rosmon(&flags)?.0)
            }
            Watcher::Python if self.stack.domain.is_none() => {
                let mut command = self.stack.rig.graph().command("rostopic");
                let mut hz = Process::start("hz", command.args(["hz", "/image"]))?;
                let take = self.shoot(2, Some(&hz))?;
                hz.await_text(Stream::Stdout, "average rate")?;
                hz.signal(Signal::INT)?;
                hz.await_exit()?;
                Ok(take)
            }
            Watcher::Python | Watcher::Subscriber => {
                let node = match watcher {
                    Watcher::Python => {
                        (self.stack).python_monitor("Image", ["/image".to_owned()].into_iter())
                    }
                    _ => self.stack.node("watcher", &["subscribe Image /image"]),
                }?;
                let take = self.shoot(2, Some(&node))?;
                node.order(&format!("await {FRAMES}"))?;
                dismiss(node).map(|()| take)
            }
        }
    }

    fn round<const N: usize>(
        &self,
        watchers: [Watcher; N],
        round: usize,
        figures: &mut Figures,
    ) -> Result<HashMap<Watcher, Take>> {
        let take = |watcher| Ok((watcher, self.take(watcher, figures)?));
        in_turn(watchers, round).into_iter().map(take).collect()
    }
}

pub fn run(stack: &Stack) -> Result<()> {
    use Watcher::{Nobody, Python, Recorder, Rosmon, Subscriber};
    let studio = Studio::open(stack, stack.node("camera", &["advertise Image /image"])?)?;
    let (rig, mut figures) = (stack.rig, Figures::of(stack.rig.builds));
    let peers = match stack.domain {
        None => ["rostopic hz", "a roscpp subscriber"],
        Some(_) => ["an rclpy subscriber", "a C subscriber"],
    };
    for round in rig.builds.rounds(rig.rounds) {
        let takes = match stack.domain {
            None => studio.round(
                [Nobody, Rosmon, Recorder, Python, Subscriber],
                round,
                &mut figures,
            ),
            Some(_) => studio.round([Nobody, Rosmon, Python, Subscriber], round, &mut figures),
        }?;
        let (alone, rosmon) = (&takes[&Nobody], &takes[&Rosmon]);
        let own = rosmon.watcher + rosmon.bpf;
        figures.add("rosmon with its eBPF, % of a core", own * PERCENT);
        figures.add("  of which eBPF", rosmon.bpf * PERCENT);
        for (peer, take) in peers
            .into_iter()
            .zip([&takes[&Python], &takes[&Subscriber]])
        {
            let cost = take.watcher + take.camera - alone.camera;
            figures.add(
                format!("{peer} with what it adds to the camera, % of a core"),
                cost * PERCENT,
            );
            figures.add(format!("{peer} / rosmon"), cost / own);
        }
        compare_latencies(&alone.receipt, &rosmon.receipt, &mut figures);
        if let Some(recorded) = takes.get(&Recorder) {
            let cost = recorded.watcher + recorded.bpf;
            figures.add("with --record-full, % of a core", cost * PERCENT);
            let slowing = recorded.receipt.median / alone.receipt.median;
            figures.add("median latency, with --record-full / no monitor", slowing);
        }
    }
    figures.print(&format!(
        "{}: a leading field of 2.76 MB images at 30 Hz",
        stack.name()
    ));
    Ok(())
}

/// On ROS 1, and counting only each process's own CPU.
pub fn from_rospy(stack: &Stack) -> Result<()> {
    let (rig, mut figures) = (stack.rig, Figures::of(stack.rig.builds));
    let mut camera = rig
        .graph()
        .program("rosmon-user/benches/wire/nodes/camera.py")?;
    let studio = Studio::open(stack, Process::start("camera", &mut camera)?)?;
    for round in rig.builds.rounds(rig.rounds) {
        let takes = studio.round([Watcher::Rosmon, Watcher::Python], round, &mut figures)?;
        let (rosmon, hz) = (&takes[&Watcher::Rosmon], &takes[&Watcher::Python]);
        figures.add("rosmon's own, % of a core", rosmon.watcher * PERCENT);
        figures.add("its eBPF, which that leaves out", rosmon.bpf * PERCENT);
        figures.add("rostopic hz's own, % of a core", hz.watcher * PERCENT);
        figures.add("rostopic hz / rosmon", hz.watcher / rosmon.watcher);
    }
    figures.print("ROS 1: the same images from rospy");
    Ok(())
}

pub fn compare_latencies(alone: &Receipt, watched: &Receipt, figures: &mut Figures) {
    for (name, alone, watched) in [
        ("median", alone.median, watched.median),
        ("p99", alone.p99, watched.p99),
    ] {
        figures.add(
            format!("a subscriber's {name} latency with no monitor, µs"),
            alone,
        );
        figures.add(
            format!("a subscriber's {name} latency with rosmon, µs"),
            watched,
        );
        figures.add(format!("{name} latency, with / without"), watched / alone);
    }
}
