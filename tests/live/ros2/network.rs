//! A robot and a laptop, with a switch between them and Ethernet's MTU of 1500.

use rosmon_bed::{Domain, Host, Ros2};

use crate::rig::Robot;

pub struct Network {
    pub robot: Robot,
    laptop: Host,
    switch: Host,
}

impl Network {
    pub fn start() -> Self {
        let robot = Robot::without_master();
        let [laptop, switch] = ["laptop", "switch"].map(|name| Host::boot(name).unwrap());
        robot.host.cable("10.0.0.1", &switch, "10.0.0.3").unwrap();
        laptop.cable("10.0.0.2", &switch, "10.0.0.4").unwrap();
        let bridge = "ip link add bridge type bridge mcast_snooping 0
            for port in to-robot to-laptop; do
                ip address flush dev $port
                ip link set $port master bridge
            done
            ip link set bridge up";
        switch.shell(bridge).unwrap();
        Self {
            robot,
            laptop,
            switch,
        }
    }

    pub fn laptop(&self, ros: Ros2) -> Domain<'_> {
        Domain::on(&self.laptop, ros).over_udp()
    }

    pub fn unplug_robot(&self) {
        self.switch.shell("ip link set to-robot down").unwrap();
    }

    /// In both directions, and where neither host's capture can see it.
    pub fn lose_one_packet_in_a_hundred(&self) {
        let rules = "nft add table netdev lossy
            for port in to-robot to-laptop; do
                nft \"add chain netdev lossy $port { type filter hook ingress device $port priority 0; }\"
                nft add rule netdev lossy $port numgen inc mod 100 == 50 counter drop
            done";
        self.switch.shell(rules).unwrap();
    }

    pub fn packets_lost(&self) -> usize {
        let rules = self.switch.shell("nft list ruleset").unwrap();
        let counts = rules.split("packets ").skip(1);
        counts
            .map(|rest| rest.split(' ').next().unwrap().parse::<usize>().unwrap())
            .sum()
    }
}
