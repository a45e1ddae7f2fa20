//! The files in fleet/, run by a real Prometheus and Alertmanager.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use rosmon_bed::{Graph, Host, Process, Ros, Signal, Stream, in_checkout};
use serde_json::{Value, json};

use crate::prometheus::Prometheus;
use crate::served::{ROSMON, connect, eventually, exchange, request};

const POLITE: &str = "Source: topic: chat  Property: ltl polite: [] chat.data != \"rude\"";

/// The shipped waits, and what a test can afford. `rule_cases.yml` tests the rules' own.
const HASTE: [(&str, &str, &str); 4] = [
    ("prometheus.yml", "_interval: 30s", "_interval: 2s"),
    ("rules.yml", "for: 2m", "for: 6s"),
    ("alertmanager.yml", "group_wait: 30s", "group_wait: 1s"),
    (
        "alertmanager.yml",
        "group_interval: 5m",
        "group_interval: 1s",
    ),
];

struct Robot {
    rosmon: Process,
    talker: Process,
    listener: Process,
    _master: Process,
    host: Host,
}

impl Robot {
    /// Cabled to the office, with a talker that a listener hears.
    fn start(name: &str, subnet: usize, office: &Host, ros: &Ros, more: &[PathBuf]) -> Self {
        let (host, address) = (Host::boot(name).unwrap(), format!("10.0.{subnet}.2"));
        let gateway = format!("10.0.{subnet}.1");
        office.cable(&gateway, &host, &address).unwrap();
        let graph = Graph::on(&host, ros);
        let master = graph.start_master().unwrap();
        fs::write(host.home().join("polite.rosmon"), POLITE).unwrap();
        let mut rosmon = host.command(ROSMON);
        rosmon
            .args(["run", "polite.rosmon", "--ring-size", "8"])
            .args(more);
        let rosmon = Process::start(name, rosmon.args(["--web", "0.0.0.0:9311"])).unwrap();
        rosmon.await_text(Stream::Stdout, "ready").unwrap();
        let [talker, listener] = ["talker", "listener"].map(|name| {
            let mut program = graph.program("tests/nodes/puppet.cpp").unwrap();
            Process::start(name, program.arg(format!("__name:={name}"))).unwrap()
        });
        listener.order("subscribe String /chat").unwrap();
        talker.order("advertise String /chat plain").unwrap();
        talker.order("await-subscribers /chat 1").unwrap();
        talker.order("say /chat hello").unwrap();
        Self {
            rosmon,
            talker,
            listener,
            _master: master,
            host,
        }
    }

    fn metrics(&self) -> String {
        let asking = request("GET /metrics", &["Host: localhost".to_owned()], "");
        exchange(connect(&self.host, 9311).unwrap(), &asking).body
    }

    fn await_metric(&self, line: &str) {
        eventually(line, || {
            self.metrics().lines().find(|it| *it == line).map(drop)
        });
    }
}

/// Alertmanager and the webhook, whose lines are the notifications.
fn open_office(office: &Host, ros: &Ros, robots: &[&str]) -> [Process; 2] {
    for (file, ..) in HASTE {
        fs::copy(in_checkout("fleet").join(file), office.home().join(file)).unwrap();
    }
    for (file, shipped, short) in HASTE {
        let text = fs::read_to_string(office.home().join(file)).unwrap();
        assert!(text.contains(shipped), "{file} has no `{shipped}`");
        fs::write(office.home().join(file), text.replace(shipped, short)).unwrap();
    }
    let targets = robots.iter().enumerate().map(|(subnet, name)| {
        json!({"targets": [format!("10.0.{subnet}.2:9311")], "labels": {"instance": name}})
    });
    let targets = Value::from_iter(targets).to_string();
    fs::write(office.home().join("robots.yml"), targets).unwrap();

    let webhook = Graph::on(office, ros).program("tests/pages/webhook.py");
    let webhook = Process::start("webhook", &mut webhook.unwrap()).unwrap();
    webhook.await_text(Stream::Stdout, "up").unwrap();
    let mut command = office.command("prometheus-alertmanager");
    command.args([
        "--config.file=alertmanager.yml",
        &format!("--storage.path={}/alerts", office.home().display()),
        "--web.listen-address=127.0.0.1:9093",
        "--cluster.listen-address=",
    ]);
    let alertmanager = Process::start("alertmanager", &mut command).unwrap();
    (alertmanager.await_text(Stream::Stderr, "Listening on")).unwrap();
    [alertmanager, webhook]
}

/// Each panel's title, and what it must show: a number, or the values of a label.
const PANELS: [(&str, &str, &str); 14] = [
    ("Monitors up", "", "2"),
    ("Monitors down", "", "1"),
    ("Robots in violation", "", "1"),
    ("Robots blind or unchecked", "", "1"),
    ("Down", "instance", "dead"),
    ("In violation", "instance", "rude"),
    ("Blind or unchecked", "instance", "rude"),
    ("Robots in violation, by property", "property", "polite"),
    ("Steps a second, by property", "property", "polite"),
    ("CPU cores", "instance", "good"),
    ("Memory", "instance", "good"),
    ("Packets lost a second", "instance", "good"),
    ("Lowest rate of each topic", "topic", "/chat"),
    ("Versions", "version", env!("CARGO_PKG_VERSION")),
];

fn assert_dashboard_shows_the_fleet(prometheus: &Prometheus) {
    let dashboard = fs::read_to_string(in_checkout("fleet/dashboard.json")).unwrap();
    let dashboard: Value = serde_json::from_str(&dashboard).unwrap();
    let robot = &dashboard["templating"]["list"][1];
    let choices = robot["query"].as_str().unwrap();
    let choices = choices.strip_prefix("label_values(").unwrap();
    let choices = prometheus.await_series(choices.strip_suffix(", instance)").unwrap());
    assert_eq!(choices.len(), 3);

    let panels = dashboard["panels"].as_array().unwrap();
    assert_eq!(panels.len(), PANELS.len());
    for (panel, (title, label, expected)) in panels.iter().zip(PANELS) {
        assert_eq!(panel["title"], title);
        for target in panel["targets"].as_array().unwrap() {
            let expression = (target["expr"].as_str().unwrap())
                .replace("$robot", robot["allValue"].as_str().unwrap())
                .replace("$__rate_interval", "2m");
            let series = prometheus.await_series(&expression);
            let shown = |it: &Value| match label {
                "" => it["value"][1] == expected,
                label => it["metric"][label] == expected,
            };
            let is_exact = panel["type"] == "timeseries" || series.len() == 1;
            assert!(is_exact && series.iter().any(shown), "{title}: {series:?}");
        }
    }
}

#[test]
fn a_violation_a_dead_monitor_and_a_blind_one_reach_the_webhook_and_the_dashboard() {
    let (office, ros) = (Host::boot("office").unwrap(), Ros::find().unwrap());
    let names = ["rude", "dead", "good"];
    let [rude, mut dead, good] =
        [0, 1, 2].map(|it| Robot::start(names[it], it, &office, &ros, &[]));

    // The episode is over before the first scrape, so Prometheus never sees the count rise.
    rude.talker.order("say /chat rude").unwrap();
    rude.await_metric(r#"rosmon_open_episodes{property="polite"} 1"#);
    rude.talker.order("say /chat sorry").unwrap();
    rude.await_metric(r#"rosmon_open_episodes{property="polite"} 0"#);

    let [_alertmanager, webhook] = open_office(&office, &ros, &names);
    let prometheus = Prometheus::start(&office);
    prometheus.await_series("sum(up) == 3");
    dead.rosmon.signal(Signal::KILL).unwrap();
    // Its status stays `violated`, which must not hide that it can see no more.
    rude.listener.order("unsubscribe /chat").unwrap();

    let expected = [
        "/pager firing RosmonDown dead -",
        "/tickets firing RosmonBlind rude polite",
        "/tickets firing RosmonViolation rude polite",
    ];
    for line in expected {
        webhook.await_text(Stream::Stdout, line).unwrap();
    }
    good.talker.order("publish /chat 20 9 numbered").unwrap();
    assert_dashboard_shows_the_fleet(&prometheus);

    // A scrape may time out on a busy machine, so only a healthy robot's verdicts are ruled out.
    let lines = webhook.lines(Stream::Stdout);
    let is_false = |it: &&String| it.contains(" good ") && !it.contains("RosmonDown");
    assert_eq!(lines.iter().find(is_false), None);

    rude.listener.order("subscribe String /chat").unwrap();
    rude.talker.order("await-subscribers /chat 1").unwrap();
    rude.talker.order("say /chat hello").unwrap();
    rude.await_metric(r#"rosmon_property_blind{property="polite"} 0"#);
}

/// Prints the figures of docs/fleet.md, and checks its formula.
#[test]
fn one_robot_has_fifteen_series_a_property_and_two_a_topic() {
    const TOPICS: usize = 50;
    let (office, ros) = (Host::boot("office").unwrap(), Ros::find().unwrap());
    let robot = Robot::start("robot", 0, &office, &ros, &[in_checkout("specs")]);
    let topics = (0..TOPICS).map(|it| format!("/base/sensor_{it}/state"));
    for topic in topics.clone() {
        robot
            .listener
            .order(&format!("subscribe String {topic}"))
            .unwrap();
        robot
            .talker
            .order(&format!("advertise String {topic} plain"))
            .unwrap();
    }
    let count = |page: &str, start| page.lines().filter(|it| it.starts_with(start)).count();
    let page = eventually("each topic has a rate", || {
        for topic in topics.clone() {
            robot.talker.order(&format!("say {topic} hello")).unwrap();
        }
        let page = robot.metrics();
        (count(&page, "rosmon_topic_rate_hertz{topic=\"/base") == TOPICS).then_some(page)
    });
    let [series, properties, rated] =
        ["rosmon_", "rosmon_property_info", "rosmon_topic_rate"].map(|it| count(&page, it));
    let scores = count(&page, "rosmon_property_margin") + count(&page, "rosmon_triggers");
    assert!((1..=3 * properties).contains(&scores), "{scores}");
    assert_eq!(series, 13 + 15 * properties + scores + 2 * rated);

    // Each way, with every header, and with a connection of its own.
    let on_the_cable = || -> usize {
        let counters = office.shell("grep to-robot: /proc/net/dev").unwrap();
        let counters: Vec<_> = counters.split_whitespace().collect();
        [1, 9]
            .iter()
            .map(|&it| counters[it].parse::<usize>().unwrap())
            .sum()
    };
    office.shell("ip link set to-robot gso_max_segs 1").unwrap();
    robot
        .host
        .shell("ip link set to-office gso_max_segs 1")
        .unwrap();
    let before = on_the_cable();
    let bytes = office
        .shell("curl --silent --fail --compressed http://10.0.0.2:9311/metrics")
        .unwrap()
        .len();
    let carried = on_the_cable() - before;
    assert!(carried < bytes / 3, "{carried} bytes carried {bytes}");
    println!(
        "{properties} properties, {rated} rated topics: {series} series, {bytes} bytes, {carried} on the cable"
    );
}

#[test]
fn the_rules_fire_when_they_should_at_their_own_pace() {
    let promtool = |words: [&str; 2], file| {
        let mut promtool = Command::new("promtool");
        let output = promtool.args(words).arg(in_checkout(file)).output();
        let output = output.unwrap();
        let said = [output.stdout, output.stderr].concat();
        assert!(
            output.status.success(),
            "{}",
            String::from_utf8_lossy(&said)
        );
    };
    promtool(["check", "config"], "fleet/prometheus.yml");
    promtool(["test", "rules"], "tests/pages/rule_cases.yml");
}
