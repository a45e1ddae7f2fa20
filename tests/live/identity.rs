//! Who made a call. rosmon is stopped meanwhile, so each caller is gone before it looks.

use std::fs;
use std::path::Path;
use std::process::Command;

use rosmon_bed::{Graph, Host, Process, Ros, Signal, Stream, in_checkout, output_of};
use serde_json::{Value, json};

use crate::rig::{Library, Puppet, ROSMON, Robot};

const HASTY_CALL: &str = "tests/nodes/hasty_call.sh";

/// `rosmon events` on the calls to the master.
struct Calls(Process);

impl Calls {
    fn start(host: &Host) -> Self {
        let mut rosmon = host.command(ROSMON);
        rosmon.args(["events", "--type", "master_call"]);
        let rosmon = Process::start("rosmon", &mut rosmon).unwrap();
        rosmon.await_text(Stream::Stderr, "rosmon: ready").unwrap();
        Self(rosmon)
    }

    fn while_stopped<T>(&mut self, act: impl FnOnce() -> T) -> T {
        self.0.signal(Signal::STOP).unwrap();
        let outcome = act();
        self.0.signal(Signal::CONT).unwrap();
        outcome
    }

    /// The actor of the first call of a method under a caller id.
    #[track_caller]
    fn actor(&self, node: &str, method: &str) -> Value {
        let is_it = |line: &str| event(line)["node"] == node && event(line)["method"] == method;
        let mut actor = event(&self.0.await_lines(Stream::Stdout, 1, is_it).unwrap()[0]);
        let is_actors = |key: &str| ["peer", "pid", "exe", "script", "user"].contains(&key);
        actor
            .as_object_mut()
            .unwrap()
            .retain(|key, _| is_actors(key));
        actor
    }

    #[track_caller]
    fn hasty(&self, node: &str) -> Value {
        self.actor(node, "getSystemState")
    }

    /// Of every call so far, each once.
    fn executables(&self) -> Vec<String> {
        let lines = self.0.lines(Stream::Stdout);
        let exe = |line: &String| event(line)["exe"].as_str().unwrap().to_owned();
        let mut executables: Vec<_> = lines.iter().map(exe).collect();
        executables.dedup();
        executables
    }
}

fn event(line: &str) -> Value {
    serde_json::from_str::<Value>(line).unwrap()["node_event"].take()
}

fn real(path: impl AsRef<Path>) -> String {
    fs::canonicalize(path).unwrap().display().to_string()
}

/// Has a bash make one call as `node`, and returns the process id that it says it had.
fn call_hastily(bash: &mut Command, node: &str, rest: &[&str]) -> u32 {
    let said = output_of(bash.arg(node).args(rest)).unwrap();
    let first = said.lines().next().unwrap();
    first["called as ".len()..].parse().unwrap()
}

fn running_the_script(host: &Host, bash: impl AsRef<Path>) -> Command {
    let mut bash = host.command(bash.as_ref());
    bash.arg(in_checkout(HASTY_CALL));
    bash
}

fn by_bash(pid: u32, peer: &str) -> Value {
    let script = in_checkout(HASTY_CALL);
    json!({"peer": peer, "pid": pid, "exe": real("/bin/bash"), "script": script, "user": "root"})
}

#[test]
fn a_caller_that_is_long_gone_is_named_with_its_script_and_user() {
    let robot = Robot::start();
    let (host, here) = (&robot.host, ["127.0.0.1"]);
    let mut calls = Calls::start(host);
    // The path crosses two mounts, and the program is deleted while it runs.
    let deep = format!("{}/deep", real(host.home()));
    let tool = format!("{deep}/er/and deeper/tool");
    host.shell(&format!(
        "for folder in {deep} {deep}/er; do mkdir $folder; mount -t tmpfs none $folder; done
         mkdir '{deep}/er/and deeper'; cp /bin/bash '{tool}'"
    ))
    .unwrap();
    let code = fs::read_to_string(in_checkout(HASTY_CALL)).unwrap();

    let (script, program, deleted, nobody, nameless) = calls.while_stopped(|| {
        let as_user = |uid: &str, node| {
            let mut bash = host.command("setpriv");
            bash.args(["--reuid", uid, "bash", "-c", &code, "bash"]);
            call_hastily(&mut bash, node, &here)
        };
        let mut vanishing = host.command(&tool);
        vanishing.args(["-c", &format!("rm '{tool}'\n{code}"), "tool"]);
        (
            call_hastily(&mut running_the_script(host, "bash"), "/script", &here),
            call_hastily(&mut running_the_script(host, &tool), "/program", &here),
            call_hastily(&mut vanishing, "/deleted", &here),
            as_user("nobody", "/nobody"),
            as_user("54321", "/nameless"),
        )
    });

    assert_eq!(calls.hasty("/script"), by_bash(script, "127.0.0.1"));

    let by_tool = |pid, exe| json!({"peer": "127.0.0.1", "pid": pid, "exe": exe, "user": "root"});
    assert_eq!(calls.hasty("/program"), by_tool(program, tool.clone()));
    assert_eq!(
        calls.hasty("/deleted"),
        by_tool(deleted, tool + " (deleted)")
    );
    for (node, pid, user) in [
        ("/nobody", nobody, "nobody"),
        ("/nameless", nameless, "54321"),
    ] {
        let exe = real("/bin/bash");
        let expected =
            json!({"peer": "127.0.0.1", "pid": pid, "exe": exe, "script": "-c", "user": user});
        assert_eq!(calls.hasty(node), expected);
    }
}

#[test]
fn a_node_is_named_by_its_last_call_on_a_connection_older_than_rosmon() {
    let robot = Robot::start();
    let mut nodes =
        [(Library::Rospy, "/python"), (Library::Roscpp, "/cpp")].map(|(library, name)| {
            let node = Puppet::start(&robot.graph(), library, name);
            node.order("advertise String /chatter plain");
            node
        });
    let mut calls = Calls::start(&robot.host);
    let mut expected = nodes.each_ref().map(|node| {
        let pid = node.process.id();
        let exe = real(format!("/proc/{pid}/exe"));
        json!({"peer": "127.0.0.1", "pid": pid, "exe": exe, "user": "root"})
    });
    expected[0]["script"] = json!(in_checkout("tests/nodes/puppet.py"));

    calls.while_stopped(|| nodes.iter_mut().for_each(Puppet::exit_cleanly));

    let actors = nodes.map(|node| calls.actor(&node.name, "unregisterPublisher"));
    assert_eq!(actors, expected);
}

#[test]
fn a_caller_on_another_host_is_known_by_its_address_alone() {
    let robot = Robot::without_master();
    let laptop = Host::boot("laptop").unwrap();
    robot.host.cable("10.7.0.1", &laptop, "10.7.0.2").unwrap();
    let graph = Robot::graph_at(&robot.host, "10.7.0.1", "10.7.0.1");
    let _master = graph.start_master().unwrap();
    let calls = Calls::start(&robot.host);

    let [_, local] = [(&laptop, "/far"), (&robot.host, "/near")].map(|(host, node)| {
        call_hastily(&mut running_the_script(host, "bash"), node, &["10.7.0.1"])
    });

    assert_eq!(calls.hasty("/far"), json!({"peer": "10.7.0.2"}));
    assert_eq!(calls.hasty("/near"), by_bash(local, "10.7.0.1"));
}

#[test]
fn in_a_container_process_ids_are_the_containers_own_or_unknown() {
    let _turn = Robot::without_master();
    let container = Host::container("box").unwrap();
    let _master = Graph::on(&container, &Ros::find().unwrap())
        .start_master()
        .unwrap();
    let calls = Calls::start(&container);
    let mut visitor = Command::new("nsenter");
    visitor.arg(format!("--net=/proc/{}/ns/net", container.id()));
    visitor.arg("bash").arg(in_checkout(HASTY_CALL));

    let inside = call_hastily(
        &mut running_the_script(&container, "bash"),
        "/inside",
        &["127.0.0.1"],
    );
    call_hastily(&mut visitor, "/outside", &["127.0.0.1"]);

    let mut expected = by_bash(inside, "127.0.0.1");
    assert_eq!(calls.hasty("/inside"), expected);
    expected["pid"] = Value::Null;
    assert_eq!(calls.hasty("/outside"), expected);
}

/// rosmon's own questions to the master give no events, and everyone else's do.
#[test]
fn only_rosmons_own_executable_or_an_exact_copy_counts_as_rosmon() {
    let robot = Robot::start();
    let host = &robot.host;
    let [copy, altered, namesake] = [
        ("copy", ROSMON),
        ("altered", ROSMON),
        ("namesake", "/bin/bash"),
    ]
    .map(|(folder, original)| {
        host.shell(&format!("mkdir {folder}; cp {original} {folder}/rosmon"))
            .unwrap();
        real(host.home().join(folder).join("rosmon"))
    });
    // An ELF file ends in its table of sections, which plays no part in running it.
    let last = fs::metadata(&altered).unwrap().len() - 1;
    host.shell(&format!(
        "printf x | dd of={altered} bs=1 seek={last} conv=notrunc"
    ))
    .unwrap();
    // Like Btrfs, overlayfs reports other device numbers than the kernel records.
    let overlay = r#"cd "$HOME"; mkdir empty overlay; mount -t tmpfs tmpfs empty
        mount -t overlay -o lowerdir=copy:empty,xino=off overlay overlay"#;
    host.shell(overlay).unwrap();
    let in_overlay = format!("{}/overlay/rosmon", host.home().display());
    let mut calls = Calls::start(host);

    calls.while_stopped(|| {
        for rosmon in [ROSMON, &copy, &in_overlay, &altered] {
            let briefly = ["events", "--duration", "0.01", "--ring-size", "4"];
            output_of(host.command(rosmon).args(briefly)).unwrap();
        }
        call_hastily(
            &mut running_the_script(host, &namesake),
            "/rosmon",
            &["127.0.0.1"],
        );
    });
    // By the time that rosmon looks, this one does run rosmon.
    let mut turncoat = running_the_script(host, "bash");
    turncoat.args([
        "/turncoat",
        "127.0.0.1",
        ROSMON,
        "events",
        "--ring-size",
        "4",
    ]);
    let _turncoat = calls.while_stopped(|| {
        let turncoat = Process::start("turncoat", &mut turncoat).unwrap();
        turncoat
            .await_text(Stream::Stderr, "rosmon: ready")
            .unwrap();
        turncoat
    });

    calls.hasty("/turncoat");
    assert_eq!(calls.executables(), [altered, namesake, real("/bin/bash")]);
}
