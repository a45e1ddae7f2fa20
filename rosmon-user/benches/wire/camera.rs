//! A camera with one real subscriber, watched by nobody, rosmon, `rostopic hz` or a roscpp node.

use std::collections::HashMap;

use anyhow::Result;
use rosmon_bed::{Process, Signal, Stream};

use crate::figures::{Figures, in_turn};
use crate::meter::cpu;
use crate::rig::{Receipt, Rig, receipt};

const FRAMES: usize = 120;
const HERTZ: usize = 30;
const FRAME_BYTES: f64 = 3.0 * 1280.0 * 720.0;
const SCENARIO: &str = "Source:\n topic: image\nProperty:\n ltl narrow: [] image.width <= 1280\n";
const WATCHERS: [&str; 5] = [
    "no monitor",
    "rosmon",
    "--record-full",
    "rostopic hz",
    "a roscpp subscriber",
];

struct Take {
    /// Seconds of CPU.
    camera: f64,
    watcher: f64,
    receipt: Receipt,
}

struct Studio<'a> {
    rig: &'a Rig<'a>,
    camera: Process,
    viewer: Process,
}

impl Studio<'_> {
    fn shoot(&self, subscribers: usize, watcher_cpu: impl Fn() -> Result<f64>) -> Result<Take> {
        self.camera
            .order(&format!("await-subscribers {subscribers}"))?;
        let before = (cpu(self.camera.id())?, watcher_cpu()?);
        self.camera.order(&format!("run {FRAMES} {HERTZ}"))?;
        let receipt = receipt(&self.viewer, FRAMES)?;
        Ok(Take {
            camera: cpu(self.camera.id())? - before.0,
            watcher: watcher_cpu()? - before.1,
            receipt,
        })
    }

    fn take(&self, watcher: &str, figures: &mut Figures) -> Result<Take> {
        match watcher {
            "rosmon" => {
                let rosmon = self.rig.monitor(SCENARIO)?;
                let take = self.shoot(1, || Ok(rosmon.cpu()?.iter().sum()))?;
                let copied = rosmon.stop(["narrow".to_owned()], FRAMES)?.bytes_copied as f64;
                figures.add(
                    "bytes copied, % of the link's",
                    100.0 * copied / (FRAMES as f64 * FRAME_BYTES),
                );
                Ok(take)
            }
            "--record-full" => {
                let flags = ["--record", "camera.mcap", watcher, "/image"];
                let rosmon = self.rig.monitor_with(SCENARIO, &flags)?;
                let take = self.shoot(1, || Ok(rosmon.cpu()?.iter().sum()))?;
                rosmon.stop(["narrow".to_owned()], FRAMES)?;
                Ok(take)
            }
            "rostopic hz" => {
                let mut hz = Process::start(
                    watcher,
                    self.rig.graph().command("rostopic").args(["hz", "/image"]),
                )?;
                let take = self.shoot(2, || cpu(hz.id()))?;
                hz.await_text(Stream::Stdout, "average rate")?;
                hz.signal(Signal::INT)?;
                hz.await_exit()?;
                Ok(take)
            }
            "a roscpp subscriber" => {
                let mut node = self.rig.node("watcher", &["subscribe Image /image"])?;
                let take = self.shoot(2, || cpu(node.id()))?;
                receipt(&node, FRAMES)?;
                node.tell("exit")?;
                node.await_exit()?;
                Ok(take)
            }
            _ => self.shoot(1, || Ok(0.0)),
        }
    }
}

pub fn run(rig: &Rig) -> Result<()> {
    let camera = rig.node("camera", &["advertise Image /image"])?;
    let studio = Studio {
        rig,
        camera,
        viewer: rig.node("viewer", &["subscribe Image /image"])?,
    };
    studio.shoot(1, || Ok(0.0))?;
    let (mut figures, percent) = (
        Figures::of(rig.builds),
        100.0 * HERTZ as f64 / FRAMES as f64,
    );
    for round in rig.builds.rounds(rig.rounds) {
        let mut takes = HashMap::new();
        for watcher in in_turn(WATCHERS, round) {
            takes.insert(watcher, studio.take(watcher, &mut figures)?);
        }
        let [alone, rosmon, (_, recorded), peers @ ..] =
            WATCHERS.map(|watcher| (watcher, &takes[watcher]));
        figures.add(
            "rosmon with its eBPF, % of a core",
            rosmon.1.watcher * percent,
        );
        for (peer, take) in peers {
            let cost = take.watcher + take.camera - alone.1.camera;
            figures.add(
                format!("{peer} with what it adds to the camera, % of a core"),
                cost * percent,
            );
            figures.add(format!("{peer} / rosmon"), cost / rosmon.1.watcher);
        }
        compare_latencies(&alone.1.receipt, &rosmon.1.receipt, &mut figures);
        figures.add(
            "with --record-full, % of a core",
            recorded.watcher * percent,
        );
        figures.add(
            "median latency, with --record-full / no monitor",
            recorded.receipt.median / alone.1.receipt.median,
        );
    }
    figures.print("A leading field of 2.76 MB images at 30 Hz");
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
