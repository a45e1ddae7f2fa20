//! The crossroads experiment of Chu et al.: a controller drives a car, badly.

use anyhow::{Result, ensure};

use crate::process::{Process, Stream};
use crate::ros::Graph;
use crate::ros2::Domain;
use crate::summary::Summary;

pub const SCENARIO: &str = "specs/crossroads.rosmon";
pub const CONTROLLER: &str = "demo/car_control.cpp";
/// The paper's drive, as `rosmon events` printed it.
pub const RECORDING: &str = "demo/crossroads.jsonl";

/// How many of each offence to commit.
#[derive(Clone, Copy, Debug)]
pub struct Drive {
    pub zombie_sends: usize,
    pub speeding: usize,
    pub sharp_turns: usize,
}

/// A stretch of road: one command, repeated.
struct Leg {
    story: &'static str,
    commands: usize,
    speed: f64,
    turn: f64,
}

/// Waits until the car has obeyed each leg, and gives the number of all commands so far.
fn steer(
    [control, car]: &[Process; 2],
    legs: impl IntoIterator<Item = Leg>,
    mut sent: usize,
    narrate: impl Fn(&str),
) -> Result<usize> {
    for Leg {
        story,
        commands,
        speed,
        turn,
    } in legs
    {
        narrate(&format!("car_control {story} ({commands} commands)"));
        control.order(&format!("drive {commands} {speed} {turn}"))?;
        sent += commands;
        let poses = car.await_lines(Stream::Stdout, sent, |line| line.starts_with("at "))?;
        narrate(&format!("car is {}", poses[sent - 1]));
    }
    Ok(sent)
}

impl Drive {
    /// The paper's Table 3.
    pub const PAPER: Self = Self {
        zombie_sends: 5,
        speeding: 13,
        sharp_turns: 4,
    };

    /// ROS 2 has no master that a node could leave while it goes on sending.
    pub const ON_ROS2: Self = Self {
        zombie_sends: 0,
        ..Self::PAPER
    };

    /// The limits are a speed of 16, and a turn of 50 at a speed over 13.
    fn route(&self) -> [Leg; 5] {
        let leg = |story, commands, speed, turn| Leg {
            story,
            commands,
            speed,
            turn,
        };
        [
            leg("sets off at the speed limit", 10, 16.0, 0.0),
            leg("speeds towards the crossroads", self.speeding, 17.5, 0.0),
            leg("brakes and turns hard, but slowly", 6, 8.0, 60.0),
            leg("turns hard at speed", self.sharp_turns, 14.5, 67.5),
            leg("drives on", 10, 10.0, 0.0),
        ]
    }

    /// Runs both nodes through the drive, telling the story as it goes. Fails
    /// unless the car got every command. Returns the nodes, still running.
    pub fn stage(&self, graph: &Graph, narrate: impl Fn(&str)) -> Result<[Process; 2]> {
        self.stage_for(graph, narrate, || 0)
    }

    /// The same, where `gather` starts further subscribers and says how many.
    pub fn stage_for(
        &self,
        graph: &Graph,
        narrate: impl Fn(&str),
        gather: impl FnOnce() -> usize,
    ) -> Result<[Process; 2]> {
        let control = Process::start("car_control", &mut graph.program(CONTROLLER)?)?;
        // V1 wants the topic published before anyone subscribes to it.
        control.await_text(Stream::Stdout, "advertised")?;
        let car = Process::start("car", &mut graph.program("demo/car.py")?)?;
        control.order(&format!("await-subscribers {}", 1 + gather()))?;

        let nodes = [control, car];
        let sent = steer(&nodes, self.route(), 0, &narrate)?;
        narrate("car_control unregisters from the master, but keeps its link");
        nodes[0].order("close")?;
        let afterlife = Leg {
            story: "is closed, and yet sends",
            commands: self.zombie_sends,
            speed: 5.0,
            turn: 0.0,
        };
        steer(&nodes, [afterlife], sent, &narrate)?;
        Ok(nodes)
    }

    /// The same on ROS 2. `await_probe` comes before the first command.
    pub fn stage_in(
        &self,
        domain: &Domain,
        narrate: impl Fn(&str),
        await_probe: impl FnOnce() -> Result<()>,
    ) -> Result<[Process; 2]> {
        let control = Process::start(
            "car_control",
            &mut domain.program("demo/car_control_ros2.py")?,
        )?;
        control.await_text(Stream::Stdout, "advertised")?;
        let car = Process::start("car", &mut domain.program("demo/car_ros2.py")?)?;
        car.await_text(Stream::Stdout, "listening")?;
        control.order("await-subscribers 1")?;
        await_probe()?;
        let nodes = [control, car];
        steer(&nodes, self.route(), 0, narrate)?;
        Ok(nodes)
    }

    /// Fails unless rosmon counted exactly what was staged.
    pub fn check(&self, summary: &Summary) -> Result<()> {
        let staged = [
            ("V1", 0),
            ("V2", self.zombie_sends),
            ("V3", self.speeding),
            ("V4", self.sharp_turns),
        ];
        for (property, count) in staged {
            let tally = summary.of(property)?;
            let status = if count == 0 { "ok" } else { "violated" };
            ensure!(
                tally.violations == count && tally.status == status && tally.steps > 0,
                "{count} violations of {property} were staged, but rosmon reports {tally:?}"
            );
        }
        Ok(())
    }
}
