//! What rosmon's eBPF programs add to each message, by the kernel's own count of their time.
//!
//! Latencies vary by far more than the few per cent in question. A sum of run times does not.

use anyhow::Result;

use crate::camera::NARROW;
use crate::figures::Figures;
use crate::meter::cpu;
use crate::rig::{SPEED_LIMIT, receipt};
use crate::stack::{Stack, dismiss};

pub fn run(stack: &Stack) -> Result<()> {
    let loads = [
        ("Twists at 1 kHz", "Twist /cmd_vel", SPEED_LIMIT, 2000, 1000),
        ("2.76 MB images at 30 Hz", "Image /image", NARROW, 60, 30),
    ];
    for (title, topic, rule, messages, hertz) in loads {
        let subscriber = stack.node("subscriber", &[format!("subscribe {topic}")])?;
        let orders = [
            format!("advertise {topic}"),
            "await-subscribers 1".to_owned(),
        ];
        let publisher = stack.node("publisher", &orders)?;
        let both = || anyhow::Ok(cpu(publisher.id())? + cpu(subscriber.id())?);
        let drive = || {
            publisher.order(&format!("run {messages} {hertz}"))?;
            receipt(&subscriber, messages)
        };
        let (mut figures, micros_each) = (Figures::of(stack.rig.builds), 1e6 / messages as f64);
        for _ in stack.rig.builds.rounds(stack.rig.rounds) {
            let before = both()?;
            let latency = drive()?.median;
            let own = (both()? - before) * micros_each;
            let rosmon = stack.rig.monitor(rule)?;
            let before = rosmon.cpu()?;
            drive()?;
            let added = rosmon.cpu_since(before)?[1] * micros_each;
            rosmon.stop(["limit".to_owned()], messages)?;
            figures.add("eBPF for each message, µs", added);
            figures.add("the two nodes' CPU for each without rosmon, µs", own);
            figures.add("the median latency without rosmon, µs", latency);
            figures.add("eBPF, % of that CPU", 100.0 * added / own);
            figures.add("eBPF, % of that latency", 100.0 * added / latency);
        }
        figures.print(&format!(
            "What the robot feels on {}: {title}",
            stack.name()
        ));
        [publisher, subscriber].into_iter().try_for_each(dismiss)?;
    }
    Ok(())
}
