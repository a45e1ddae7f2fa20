//! What is wrong now, on real graphs.

use std::fs;

use rosmon_bed::browser::Browser;
use rosmon_bed::{Domain, Graph, Host, Process, Ros, Ros2, Signal};

use crate::puppets::{link, node};
use crate::served::Served;

const RULES: &str = r#"
Source: topic: chat, other, chta
Property:
    ltl calm: [] other.data != "wild"
    ltl typo: [] chta.data != ""
    ltl short: [] len(chat.data) <= 100
    @violation: print "{len(chat.data)} letters"
"#;
const FLAGS: [&str; 3] = ["rules.rosmon", "--token-file=token", "--no-guards"];
const TOKEN: &str = "0123456789abcdef";

fn serve<'h>(host: &'h Host, rules: &str, flags: &[&str]) -> Served<'h> {
    fs::write(host.home().join("rules.rosmon"), rules).unwrap();
    fs::write(host.home().join("token"), TOKEN).unwrap();
    Served::live(host, &[&FLAGS, flags].concat())
}

fn opened(served: &Served) -> Browser {
    let browser = Browser::on(served.host);
    browser.open(&format!("{}{TOKEN}", served.link));
    browser
}

fn send(talker: &Process, count: usize, length: usize) {
    talker
        .order(&format!("publish /chat {count} {length} numbered"))
        .unwrap();
}

fn fails_and_recovers(browser: &Browser, talker: &Process) {
    talker.order("say /other tame").unwrap();
    send(talker, 1, 200);
    browser.await_text("h1", "1 of 3 properties failing now");
    browser.await_text("[data-property=short] .details", "200 letters, since");
    browser.await_text("[data-property=typo] .details", "did you mean /chat?");
    browser.await_text("[data-property=calm] .now", "ok");
    assert_eq!(
        browser.texts(".now .badge"),
        ["✕failing", "∅unchecked", "✓ok"]
    );

    send(talker, 1, 50);
    browser.await_text(
        "[data-property=short] .details",
        "Recovered 1 time, last at",
    );
    assert_eq!(
        browser.texts(".now .badge"),
        ["∅unchecked", "↺recovered", "✓ok"]
    );
}

#[test]
fn failing_recovered_and_blind_are_told_apart_and_an_open_episode_follows() {
    let host = Host::boot("robot").unwrap();
    let graph = Graph::on(&host, &Ros::find().unwrap());
    let _master = graph.start_master().unwrap();
    let served = serve(&host, RULES, &[]);
    let [talker, listener] = ["talker", "listener"].map(|it| node(&graph, "puppet.cpp", it));
    ["/chat", "/other"]
        .iter()
        .for_each(|it| link(&talker, &listener, "String", it, "plain"));
    let browser = opened(&served);
    fails_and_recovers(&browser, &talker);
    let today = host.shell("date -u '+%Y, '").unwrap();
    let told = browser.texts("#feed time").remove(0);
    assert!(
        told.contains(today.trim()) && told.ends_with(" UTC"),
        "{told}"
    );

    // The row that holds them moves down past another.
    browser.run(
        "getSelection().selectAllChildren(document.querySelector('[data-property=typo] .details div'));
         document.querySelector('[data-property=typo] button').focus()",
    );
    let held = "return [String(getSelection()), document.activeElement.ariaLabel]";
    let before = browser.run(held);
    send(&talker, 1, 150);
    browser.await_text("tbody tr:first-child", "150 letters");
    assert!(before[0] != "" && before[1] == "Mute typo" && browser.run(held) == before);

    browser.click("[data-property=short] a");
    for (count, length) in [(300, 150), (1, 900), (600, 150), (1, 777)] {
        send(&talker, count, length);
    }
    browser.await_text(".step .value", "777");
    browser.await_text("figcaption", "greatest 900");

    listener.order("unsubscribe /chat").unwrap();
    browser.await_text("figcaption", "Blind from");
    browser.visit("overview");
    browser.await_text("[data-figure=Blind] dd", "1");
    browser.await_text("[data-property=short] .details", "it has no subscriber");
    browser.run("getSelection().empty(); document.activeElement.blur()");
    browser.photograph("console-present");
    listener.order("subscribe String /chat").unwrap();
    browser.await_text("[data-figure=Blind] dd", "0");
    send(&talker, 1, 400);
    browser.click("[data-property=short] a");
    browser.await_text(".step .value", "400");
    browser.photograph("console-open-episode");
    browser.assert_no_complaint();
}

#[test]
fn so_they_are_on_ros_2_where_a_killed_node_is_marked_too() {
    let host = Host::boot("robot").unwrap();
    let domain = Domain::on(&host, Ros2::Jazzy).over_udp();
    let served = serve(&host, RULES, &[]);
    let [talker, listener] = ["/talker", "/listener"].map(|it| {
        Process::start(it, domain.program(Ros2::Jazzy.puppet()).unwrap().arg(it)).unwrap()
    });
    ["/chat", "/other"]
        .iter()
        .for_each(|it| link(&talker, &listener, "String", it, ""));
    let browser = opened(&served);

    fails_and_recovers(&browser, &talker);
    browser.visit("graph");
    browser.await_text("#map .box.node", "/listener");
    drop(listener);
    browser.await_text("#map .box.dead", "/listener");
}

#[test]
fn each_publishers_rate_a_dead_node_the_masters_end_and_a_restart_are_shown() {
    let host = Host::boot("robot").unwrap();
    let graph = Graph::on(&host, &Ros::find().unwrap());
    let mut master = graph.start_master().unwrap();
    let mut served = serve(&host, RULES, &[]);
    let [talker, listener] = ["talker", "listener"].map(|it| node(&graph, "puppet.cpp", it));
    link(&talker, &listener, "String", "/chat", "plain");
    let mut beat = graph.command("rostopic");
    let beat = Process::start(
        "beat",
        beat.args("pub -r 20 /chat std_msgs/String hi __name:=beat".split(' ')),
    )
    .unwrap();
    let browser = opened(&served);

    browser.visit("graph");
    browser.await_text("#map .box.topic", "/talker: silent");
    browser.await_text("#map .box.topic text:nth-of-type(3)", " Hz");
    browser.await_text("#map .box.topic text:nth-of-type(3)", "/beat: ");
    drop(beat);
    browser.await_text("#map .box.dead", "/beat");
    master.signal(Signal::KILL).unwrap();
    browser.await_text(".outage", "The ROS master has ended");
    browser.photograph("console-dead");
    browser.await_no_text("#view-graph", "/beat");
    let _master = graph.start_master().unwrap();
    let _newcomer = node(&graph, "puppet.cpp", "newcomer");
    browser.await_no_text(".outage", "");

    send(&talker, 1, 200);
    browser.visit("overview");
    browser.click("#feed [href='#episode-1']");
    browser.await_text(".episode h2", "200 letters");
    served.process.signal(Signal::TERM).unwrap();
    served.process.await_exit().unwrap();
    let _served = serve(&host, RULES, &[]);
    browser.await_text("#note", "rosmon has restarted");
    browser.await_text("#episode", "No property has been violated");
    assert_eq!(browser.texts(".episode").len(), 0);
    browser.visit("overview");
    browser.await_no_text("#view-overview", "200 letters");
}

#[test]
fn a_property_is_muted_and_a_cut_sender_released() {
    let host = Host::boot("robot").unwrap();
    let graph = Graph::on(&host, &Ros::find().unwrap());
    let _master = graph.start_master().unwrap();
    let served = serve(&host, &format!("{RULES}; cut"), &["--enforce"]);
    let [talker, listener] = ["talker", "listener"].map(|it| node(&graph, "puppet.cpp", it));
    link(&talker, &listener, "String", "/chat", "plain");
    let browser = opened(&served);

    browser.press("Mute short");
    browser.press("Mute");
    browser.await_text("[data-property=short] .now", "muted for");
    assert!(
        served
            .get("/metrics")
            .body
            .contains("rosmon_property_muted{property=\"short\"} 1")
    );
    send(&talker, 1, 200);
    browser.await_text("[data-property=short] .now", "failing");
    assert_eq!(
        (
            browser.texts("#gate button").len(),
            browser.texts("#feed .violated").len()
        ),
        (0, 0)
    );

    browser.press("Unmute short");
    browser.await_text("#feed", "200 letters");
    send(&talker, 1, 300);
    browser.await_text("#gate", "/talker from /chat, by short");
    browser.press("Release /talker");
    browser.press("Release");
    browser.await_text("#feed", "released");
    browser.await_no_text("#gate", "cut off");
    browser.assert_no_complaint();
}
