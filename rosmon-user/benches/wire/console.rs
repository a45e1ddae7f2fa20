//! The console on a large robot: how soon it answers a click, and whether it or rosmon grows.

use std::fs;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use rosmon_bed::browser::Browser;

use crate::figures::{Figures, percentile};
use crate::meter;
use crate::rig::{Rig, receipt};

const NODES: usize = 10;
const TOPICS: usize = 500;
const HERTZ: usize = 2;
const SECONDS_A_ROUND: usize = 360;
const TOKEN: &str = "0123456789abcdef";
const VIEWS: [&str; 4] = ["graph", "episodes", "editor", "overview"];

/// Two for each topic. Every fiftieth is violated every 5 s, and recovers between.
fn scenario() -> String {
    let topics = Vec::from_iter((0..TOPICS).map(|it| format!("t{it}"))).join(", ");
    let rules = (0..TOPICS).map(|it| {
        let limit = if it % 25 == 0 { 16 } else { 20 };
        format!(" ltl speed{it}: [] t{it}.linear.x <= {limit}\n ltl serial{it}: [] t{it}.linear.y >= 0\n")
    });
    format!(
        "Source: topic: {topics}\nProperty:\n{}",
        String::from_iter(rules)
    )
}

pub fn run(rig: &Rig) -> Result<()> {
    fs::write(rig.host.home().join("token"), TOKEN)?;
    let rosmon = rig.monitor_with(&scenario(), &["--web=127.0.0.1:9311", "--token-file=token"])?;
    let node = |name: &str, verb: &str, number: usize| {
        let orders = (number..TOPICS)
            .step_by(NODES)
            .map(|it| format!("{verb} Twist /t{it}"));
        rig.node(&format!("{name}{number}"), &Vec::from_iter(orders))
    };
    let pair = |number| {
        Ok((
            node("driver", "advertise", number)?,
            node("base", "subscribe", number)?,
        ))
    };
    let pairs = (0..NODES).map(pair).collect::<Result<Vec<_>>>()?;
    let seconds = SECONDS_A_ROUND * rig.rounds;
    for (driver, _) in &pairs {
        driver.order("await-subscribers 1")?;
        driver.tell(&format!("run {} {HERTZ}", seconds * HERTZ))?;
    }
    let browser = Browser::on(&rig.host);
    browser.open(&format!("http://127.0.0.1:9311/#token={TOKEN}"));
    browser.visit("editor");
    browser.type_in("#source", "topic: t0");
    browser.type_in("#property", "ltl tried: [] t0.linear.x < 10");
    browser.visit("overview");

    let (start, mut clicks, mut samples) = (Instant::now(), VIEWS.map(|_| Vec::new()), Vec::new());
    while start.elapsed().as_secs() + 20 < seconds as u64 {
        for (view, times) in VIEWS.iter().zip(&mut clicks) {
            times.push(browser.time_click(&format!(".tabs [href='#{view}']")));
            sleep(Duration::from_secs(2));
        }
        let [heap, nodes, listeners] = browser.footprint();
        samples.push([
            meter::resident(rosmon.process.id())?,
            heap / 1e6,
            nodes,
            listeners,
        ]);
    }
    browser.assert_no_complaint();
    for (_, base) in &pairs {
        receipt(base, seconds * HERTZ * TOPICS / NODES)?;
    }
    rosmon.stop(
        (0..TOPICS).step_by(25).map(|it| format!("speed{it}")),
        seconds * HERTZ,
    )?;

    let mut figures = Figures::of(rig.builds);
    for (view, times) in VIEWS.iter().zip(&clicks) {
        times
            .iter()
            .for_each(|it| figures.add(format!("a click on {view}, ms"), *it));
    }
    figures.add("p99 of all clicks, ms", percentile(&clicks.concat(), 0.99));
    ensure!(samples.len() >= 3, "the run was too short");
    for (index, name) in [
        "rosmon, resident MB",
        "the page's heap, MB",
        "its nodes",
        "its listeners",
    ]
    .iter()
    .enumerate()
    {
        for (at, sample) in samples.iter().enumerate() {
            figures.add(
                format!("{name}, in third {}", 1 + 3 * at / samples.len()),
                sample[index],
            );
        }
    }
    figures.print("The console, with 1,000 properties and 500 topics");
    Ok(())
}
