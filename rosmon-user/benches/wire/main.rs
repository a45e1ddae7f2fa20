//! rosmon beside its peers, on real ROS graphs and files. Each run checks its verdicts too.

mod acting;
mod builds;
mod bulk;
mod camera;
mod console;
mod felt;
mod figures;
mod files;
mod meter;
mod probe;
mod rig;
mod robot;
mod stack;
mod timescales;
mod twist;

use std::path::PathBuf;

use anyhow::Result;
use aya::sys::{Stats, enable_stats};
use clap::{Parser, ValueEnum};

use self::builds::Builds;
use self::rig::Rig;
use self::stack::Stack;

#[derive(Clone, Copy, ValueEnum)]
enum Work {
    /// A leading field of 2.76 MB images at 30 Hz: CPU, bytes copied, a subscriber's latency
    Camera,
    /// The same images from rospy, beside `rostopic hz`
    CameraRospy,
    /// The same on ROS 2, beside subscribers in Python and in C
    CameraRos2,
    /// The time of the eBPF programs for each message, at 1 kHz and on the camera
    Felt,
    /// The same on ROS 2
    FeltRos2,
    /// A subscriber's latency at 1 kHz
    Latency,
    /// What the probe adds to a ROS 2 publish
    Probe,
    /// A TCP stream that is not ROS
    Bulk,
    /// Twists as fast as roscpp can publish them, under 20 properties
    Flood,
    /// From the packet to the printed alert
    Alert,
    /// From a bad command to the arrival of a handler's stop, on ROS 1
    Stop,
    /// The same on ROS 2
    StopRos2,
    /// The gate's latency, and how soon it stands open without rosmon
    Gate,
    /// 50 nodes, 200 topics and 50 properties: busy, idle, and beside a tenth of that
    Robot,
    /// The same on ROS 2
    RobotRos2,
    /// Replay of JSON Lines under timed past properties
    Timescales,
    /// Replay of a bag
    Bag,
    /// Replay of a ROS 2 MCAP
    Mcap,
    /// Replay at ten times the usual sizes
    Scale,
    /// The console with 1,000 properties, for 6 minutes a round. It runs only if it is named
    Console,
}

#[derive(Parser)]
struct Arguments {
    /// With none, all of them
    works: Vec<Work>,
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u16).range(1..))]
    rounds: u16,
    /// Another build of rosmon, to measure in the same run
    #[arg(long)]
    beside: Vec<PathBuf>,
    /// Cargo passes it
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> Result<()> {
    let Arguments {
        works,
        rounds,
        beside,
        ..
    } = Arguments::parse();
    let works = if works.is_empty() {
        &Work::value_variants()[..Work::Console as usize]
    } else {
        &works
    };
    println!("Medians of {rounds} interleaved rounds, with the least and the most.");
    for other in &beside {
        println!("A further column is for {}.", other.display());
    }
    let builds = Builds::with(beside);
    for work in works {
        let mut rig = Rig::start(&builds, rounds.into())?;
        // Timing eBPF programs slows them, so it is on only where their time is wanted.
        let timed = || enable_stats(Stats::RunTime);
        match work {
            Work::Camera => timed().map(|_on| camera::run(&Stack::ros1(&rig)))?,
            Work::CameraRospy => timed().map(|_on| camera::from_rospy(&Stack::ros1(&rig)))?,
            Work::CameraRos2 => timed().map(|_on| camera::run(&Stack::ros2(&mut rig)?))?,
            Work::Felt => timed().map(|_on| felt::run(&Stack::ros1(&rig)))?,
            Work::FeltRos2 => timed().map(|_on| felt::run(&Stack::ros2(&mut rig)?))?,
            Work::Robot => timed().map(|_on| robot::run(&Stack::ros1(&rig)))?,
            Work::RobotRos2 => timed().map(|_on| robot::run(&Stack::ros2(&mut rig)?))?,
            Work::Flood => timed().map(|_on| twist::flood(&rig))?,
            Work::Latency => twist::latency(&rig),
            Work::Probe => probe::run(&Stack::ros2(&mut rig)?),
            Work::Alert => twist::alert(&rig),
            Work::Stop => acting::stop(&rig),
            Work::StopRos2 => acting::stop_ros2(&Stack::ros2(&mut rig)?),
            Work::Gate => acting::gate(&rig),
            Work::Console => console::run(&rig),
            Work::Bulk => bulk::run(&rig),
            Work::Timescales => timescales::run(&rig),
            Work::Bag => files::bag(&rig),
            Work::Mcap => files::mcap(&rig),
            Work::Scale => files::scale(&rig),
        }?;
    }
    Ok(())
}
