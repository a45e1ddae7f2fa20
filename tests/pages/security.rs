//! What the console refuses.

use std::fs;
use std::io::{Read, Write};
use std::os::unix::fs::{MetadataExt, symlink};

use rosmon_bed::{Process, Signal, Stream};
use serde_json::json;

use crate::replay::Replay;
use crate::served::{ADDRESS, ROSMON, Served, request};

const SLOW: &str = "Source: topic: cmd_vel  Property: ltl slow: [] cmd_vel.linear.x < 15";

#[test]
fn nothing_listens_unless_it_is_asked_to() {
    let replay = Replay::crossroads();
    let mut command = replay.host.command(ROSMON);
    let rosmon = Process::start("rosmon", command.args(["replay", "-", "rules.rosmon"])).unwrap();
    rosmon
        .tell(&fs::read_to_string(replay.host.home().join("drive.jsonl")).unwrap())
        .unwrap();
    rosmon.await_text(Stream::Stdout, "VIOLATION").unwrap();

    assert_eq!(replay.host.shell("ss -Hltn").unwrap(), "");
}

#[test]
fn the_api_needs_the_token_and_the_rest_does_not() {
    let replay = Replay::crossroads();
    let served = Served::replaying(&replay, "");
    let [host, right] = served.headers();
    let wrong = [String::new(), "0".repeat(32), served.token[..31].to_owned()];
    let wrong = wrong.map(|token| format!("Authorization: Bearer {token}"));

    assert_eq!(served.token.len(), 32);
    for line in [
        "GET /api/events",
        "GET /api/verdicts",
        "GET /api/graph",
        "GET /api/fields",
        "GET /api/properties",
        "GET /api/episodes",
        "GET /api/episodes/1",
        "GET /api/scenarios",
        "GET /api/scenarios/rules",
        "PUT /api/scenarios/rules",
        "DELETE /api/scenarios/rules",
        "POST /api/check",
        "POST /api/graph",
        "GET /api/nothing",
        &format!("GET /api/graph?token={}", served.token),
    ] {
        for offered in wrong.iter().map(String::as_str).chain(["Accept: */*"]) {
            let reply = served.send_with(line, &[host.clone(), offered.to_owned()], "");
            assert_eq!(reply.status, 401, "{line}, {offered}");
        }
    }
    assert_eq!(
        served
            .send_with("GET /api/graph", &[host.clone(), right], "")
            .status,
        200
    );
    for path in ["/", "/console.js", "/metrics", "/healthz"] {
        let reply = served.send_with(&format!("GET {path}"), std::slice::from_ref(&host), "");
        assert_eq!(reply.status, 200, "{path}");
        assert!(
            reply.head.contains("frame-ancestors 'none'") && !reply.body.contains(&served.token)
        );
    }
    assert_eq!(served.property("V3")["violations"], 13);
}

#[test]
fn a_token_can_come_from_a_file_and_is_then_not_printed() {
    let replay = Replay::crossroads();
    let write = |text| fs::write(replay.host.home().join("token"), text).unwrap();
    write("short\n");
    let refused = replay.run(&format!("--web {ADDRESS} --token-file token"));
    assert_eq!(refused.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&refused.stderr).contains("16 to 1024"));

    write("correct-horse-battery\n");
    let mut served = Served::replaying(&replay, "--token-file token");
    assert_eq!(served.send("GET /api/graph", "").status, 401);
    served.token = "correct-horse-battery".to_owned();
    served.get("/api/graph");
    let said = served.process.lines(Stream::Stderr).concat();
    assert!(
        !said.contains("horse") && !said.contains("not encrypted"),
        "{said}"
    );
}

#[test]
fn an_address_other_than_loopback_draws_a_warning() {
    let replay = Replay::crossroads();
    let rosmon = Process::start("rosmon", &mut replay.command("--web 0.0.0.0:9311")).unwrap();

    rosmon.await_text(Stream::Stderr, "not encrypted").unwrap();
}

#[test]
fn a_foreign_host_or_origin_is_refused_even_with_the_token() {
    let replay = Replay::crossroads();
    let served = Served::replaying(&replay, "--web-host rover.lab");
    let [_, token] = served.headers();

    for (headers, status) in [
        (&["Host: localhost:9311"][..], 200),
        (&["Host: [::1]:8000", "Origin: http://[::1]:8000"], 200),
        (&["Host: desk:9311"], 200),
        (&["Host: rover.lab", "Origin: https://rover.lab"], 200),
        (&[], 403),
        (
            &[
                "Host: other.example:9311",
                "Origin: http://other.example:9311",
            ],
            403,
        ),
        (&["Host: 127.0.0.1.other.example"], 403),
        (&["Host: other.example@localhost"], 403),
        (
            &["Host: localhost:9311", "Origin: http://other.example"],
            403,
        ),
        (
            &["Host: localhost:9311", "Origin: http://localhost:8000"],
            403,
        ),
        (&["Host: localhost:9311", "Origin: null"], 403),
    ] {
        let all: Vec<_> = headers
            .iter()
            .map(|it| it.to_string())
            .chain([token.clone()])
            .collect();
        for line in ["GET /api/properties", "GET /metrics", "GET /"] {
            assert_eq!(
                served.send_with(line, &all, "").status,
                status,
                "{line}, {headers:?}"
            );
        }
    }
}

#[test]
fn a_bad_scenario_or_one_with_exec_leaves_the_running_and_the_saved_one_in_place() {
    let replay = Replay::crossroads();
    let served = Served::replaying(&replay, "--scenario-dir .");
    let path = replay.host.home().join("rules.rosmon");
    let original = fs::read_to_string(&path).unwrap();

    for (scenario, status, complaint) in [
        (
            format!("{SLOW}\n@violation: exec [\"touch\", \"ran\"]"),
            400,
            "has an `exec`",
        ),
        (
            format!("{SLOW}\nViolation: EXEC [\"touch\", \"ran\"]"),
            400,
            "has an `exec`",
        ),
        (
            format!("{SLOW}\n@blind: publish \"/a\" std_msgs/Bool {{}}"),
            400,
            "has a `publish`",
        ),
        (
            format!("{SLOW}\n@recovered: call \"/a\" std_srvs/Empty {{}}"),
            400,
            "has a `call`",
        ),
        (format!("{SLOW}\n@violation: cut"), 400, "has a `cut`"),
        (
            format!("{SLOW}\nGate: topic: /a publish: none"),
            400,
            "has a `Gate:`",
        ),
        (format!("{SLOW} and and"), 400, "line 1"),
        (
            format!("{SLOW}\n#{}", "x".repeat(1 << 20)),
            413,
            "at most 1048576 bytes",
        ),
    ] {
        let reply = served.send("PUT /api/scenarios/rules?save=true", &scenario);
        assert_eq!(reply.status, status, "{}", reply.body);
        assert!(reply.body.contains(complaint), "{}", reply.body);
    }

    assert_eq!(served.get("/api/scenarios/rules").body, original);
    assert_eq!(fs::read_to_string(&path).unwrap(), original);
    assert_eq!(served.property("V3")["violations"], 13);
    assert!(!replay.host.home().join("ran").exists());
}

#[test]
fn no_name_or_link_leads_out_of_the_folder_and_a_save_replaces_the_file_whole() {
    let replay = Replay::crossroads();
    let (folder, outside) = (
        replay.host.home().join("kept"),
        replay.host.home().join("secret.rosmon"),
    );
    fs::create_dir(&folder).unwrap();
    fs::write(&outside, "secret").unwrap();
    symlink(&outside, folder.join("link.rosmon")).unwrap();
    let served = Served::replaying(&replay, "--scenario-dir kept");

    let absolute = outside.display().to_string().replace('/', "%2F");
    for name in [
        "..%2Fsecret",
        "../secret",
        "a%2F..%2F..%2Fsecret",
        &absolute,
        "..",
        ".hidden",
        "a%00",
        "a%0Ab",
    ] {
        for line in ["GET {}", "PUT {}?save=true", "DELETE {}?file=true"] {
            let line = line.replace("{}", &format!("/api/scenarios/{name}"));
            assert!(
                [400, 404].contains(&served.send(&line, SLOW).status),
                "{line}"
            );
        }
    }
    assert_eq!(served.send("GET /api/scenarios/link", "").status, 404);
    served.put("link?save=true&start=false", SLOW);
    assert_eq!(fs::read_to_string(&outside).unwrap(), "secret");

    // Whoever has the old file open goes on reading all of it.
    let mut old = fs::File::open(folder.join("link.rosmon")).unwrap();
    served.put("link?save=true&start=false", &SLOW.replace("15", "9"));
    let mut text = String::new();
    old.read_to_string(&mut text).unwrap();
    assert_eq!((text.as_str(), old.metadata().unwrap().nlink()), (SLOW, 0));
    assert_eq!(
        served.get("/api/scenarios/link").body,
        SLOW.replace("15", "9")
    );
    let listed = json!([
        {"name": "link", "running": false, "saved": true},
        {"name": "rules", "running": true, "saved": false},
    ]);
    assert_eq!(served.get("/api/scenarios").json()["scenarios"], listed);
    assert_eq!(
        served
            .send("DELETE /api/scenarios/link?file=true", "")
            .status,
        200
    );
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
}

#[test]
fn heads_and_streams_are_capped() {
    let replay = Replay::crossroads();
    let served = Served::replaying(&replay, "");
    let [host, token] = served.headers();
    let long = [host, token, format!("Cookie: {}", "x".repeat(64 << 10))];
    assert_eq!(served.send_with("GET /api/graph", &long, "").status, 431);

    let open_stream = |_| {
        let (mut stream, mut status) = (served.connect(), [0; 12]);
        let asking = request("GET /api/events?cursor=now", &served.headers(), "");
        stream.write_all(asking.as_bytes()).unwrap();
        stream.read_exact(&mut status).unwrap();
        assert!(status.ends_with(b"200"));
        stream
    };
    let _streams: Vec<_> = (0..32).map(open_stream).collect();
    assert!(
        served
            .send("GET /api/events", "")
            .body
            .contains("32 streams")
    );
}

#[test]
fn strangers_crowd_out_neither_a_scrape_nor_a_client_with_the_token() {
    let replay = Replay::crossroads();
    let served = Served::replaying(&replay, "");
    let [host, _] = served.headers();

    let stranger = |number: usize| {
        let mut stream = served.connect();
        let begun = [
            "",
            "GET /metr",
            "POST /api/check HTTP/1.1\r\nContent-Length: 9\r\n\r\n",
        ];
        stream.write_all(begun[number % 3].as_bytes()).unwrap();
        stream
    };
    let _strangers: Vec<_> = (0..400).map(stranger).collect();

    for path in ["/metrics", "/healthz"] {
        let reply = served.send_with(&format!("GET {path}"), std::slice::from_ref(&host), "");
        assert_eq!(reply.status, 200, "{path}");
    }
    served.get("/api/graph");
}

#[test]
fn a_token_is_printed_only_on_a_terminal_and_else_lies_in_a_private_file() {
    let replay = Replay::crossroads();
    let mut served = Served::replaying(&replay, "");
    let files = || {
        replay
            .host
            .shell("find . -name '*token*' -printf %m")
            .unwrap()
    };

    assert_eq!(files(), "600");
    served.process.signal(Signal::TERM).unwrap();
    served.process.await_exit().unwrap();
    let said = [Stream::Stdout, Stream::Stderr].map(|it| served.process.lines(it).concat());
    assert!(!said.concat().contains(&served.token));
    assert_eq!(files(), "");

    let line = format!("{ROSMON} replay drive.jsonl rules.rosmon --web {ADDRESS}");
    let mut script = replay.host.command("script");
    let terminal = Process::start("script", script.args(["-qfc", &line, "/dev/null"])).unwrap();
    terminal.await_text(Stream::Stdout, "/#token=").unwrap();
    assert_eq!(files(), "");
}

#[test]
fn each_change_through_the_api_gives_a_record() {
    let replay = Replay::crossroads();
    fs::create_dir(replay.host.home().join("saved")).unwrap();
    let served = Served::live(&replay.host, &["rules.rosmon", "--scenario-dir", "saved"]);

    served.put("slow", SLOW);
    served.put("slow?save=true", SLOW);
    served.send("PUT /api/scenarios/slow", "Property: ltl: [] (");
    served.send("DELETE /api/scenarios/rules", "");
    served.send("DELETE /api/scenarios/slow?file=true", "");

    let is_change = |line: &str| line.contains(r#""type":"change""#);
    let lines = served
        .process
        .await_lines(Stream::Stdout, 6, is_change)
        .unwrap();
    let told = lines.iter().map(|line| {
        let record: serde_json::Value = serde_json::from_str(line).unwrap();
        assert!(record["peer"].as_str().unwrap().starts_with("127.0.0.1:"));
        format!("{} {}", record["action"], record["scenario"]).replace('"', "")
    });
    assert_eq!(
        Vec::from_iter(told).join(", "),
        "started slow, saved slow, started slow, stopped rules, removed slow, stopped slow"
    );
}

#[test]
fn a_console_keeps_only_the_capabilities_that_its_saves_need() {
    use rustix::thread::CapabilitySet as Set;

    const USER: u32 = 1234;
    let replay = Replay::crossroads();
    for (sudo_user, mode, needed) in [
        (None, 755, Set::CHOWN),
        (Some(USER), 755, Set::CHOWN),
        (Some(USER), 1777, Set::CHOWN | Set::FOWNER),
    ] {
        let folder = format!("rm -rf saved; install -d -m {mode} -o {USER} saved");
        replay.host.shell(&folder).unwrap();
        let mut command = replay.host.command(ROSMON);
        command.args(["run", "--json", "--scenario-dir=saved"]);
        command
            .env_remove("SUDO_UID")
            .envs(sudo_user.map(|it| ("SUDO_UID", it.to_string())));
        let served = Served::start(&replay.host, command);
        served
            .process
            .await_text(Stream::Stdout, "\"ready\"")
            .unwrap();

        let status = fs::read_to_string(format!("/proc/{}/status", served.process.id())).unwrap();
        let held = status.lines().find_map(|it| it.strip_prefix("CapPrm:\t"));
        let held = Set::from_bits_retain(u64::from_str_radix(held.unwrap(), 16).unwrap());
        assert_eq!(held & (Set::CHOWN | Set::FOWNER), needed);
        for text in [SLOW, &SLOW.replace("15", "9")] {
            served.put("slow?save=true&start=false", text);
            let path = replay.host.home().join("saved/slow.rosmon");
            assert_eq!(fs::read_to_string(&path).unwrap(), text);
            assert_eq!(fs::metadata(path).unwrap().uid(), sudo_user.unwrap_or(0));
        }
        assert_eq!(
            served
                .send("DELETE /api/scenarios/slow?file=true", "")
                .status,
            200
        );
    }
}
