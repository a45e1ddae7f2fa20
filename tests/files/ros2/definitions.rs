//! ROS 2 bags whose definitions are absent or wrong, and the search in a node's install.

use std::fs;
use std::os::unix::fs::symlink;

use rosmon_bed::{Domain, Host, Process, Ros2, Stream};
use rosmon_event::Pid;
use rosmon_files::msg_files::find_ros2;

use super::folder_with;
use crate::rig::{Finished, Folder};

const RULE: &str = "specs/speed_limit.rosmon --json";
const TWIST: &str = "geometry_msgs/Vector3 linear\ngeometry_msgs/Vector3 angular\n";

fn edited(bag: &str, statements: &str) -> Folder {
    let folder = folder_with(&[bag]);
    let file = bag.rsplit('/').next().unwrap();
    folder.write("edit.sql", statements);
    let edit = "import sqlite3; sqlite3.connect('r.db3').executescript(open('edit.sql').read())";
    let run = folder.shell(&format!("mv {file} r.db3; /usr/bin/python3 -c \"{edit}\""));
    assert_eq!(run.status, 0, "{run:?}");
    folder
}

fn replay(folder: &Folder, flags: &str) -> Finished {
    folder.shell(&format!("rosmon replay r.db3 {RULE} {flags}"))
}

#[test]
fn an_own_type_in_an_old_bag_needs_a_file_that_its_messages_fit() {
    let folder = edited(
        "schema_3.db3",
        "UPDATE topics SET type = 'own/msg/Go' WHERE name = '/cmd_vel'",
    );
    folder.write(
        "ws/src/own/msg/Go.msg",
        format!("\u{feff}{}", TWIST.replace('\n', "\r\n")),
    );
    folder.write("stale/own/msg/Go.msg", "geometry_msgs/Vector3 linear");
    folder.write("install/share/own/msg/Go.msg", TWIST);

    let without = replay(&folder, "");
    without.assert_statuses(&["blind"]);
    without.assert_says("own/msg/Go.msg was not found");
    let stale = replay(&folder, "--msg-path stale");
    stale.assert_statuses(&["blind"]);
    stale.assert_says("fits no definition of own/msg/Go");
    replay(&folder, "--msg-path stale --msg-path ws").assert_statuses(&["ok"]);
    let sourced = format!("export AMENT_PREFIX_PATH=$PWD/install; rosmon replay r.db3 {RULE}");
    folder.shell(&sourced).assert_statuses(&["ok"]);
}

#[test]
fn a_definition_that_fails_its_hash_gives_way_to_one_that_has_it() {
    let swap = "UPDATE message_definitions SET encoded_message_definition = 'float64[5] rest\nVector3 linear'";
    let bag = "sqlite_none/sqlite_none.db3";
    replay(&edited(bag, swap), "").assert_statuses(&["ok"]);

    let unknown = edited(
        bag,
        "UPDATE topics SET type_description_hash = 'RIHS01_' || hex(zeroblob(32))",
    );
    let run = replay(&unknown, "");
    run.assert_statuses(&["blind"]);
    run.assert_says("does not match its type hash");
}

#[test]
fn each_message_of_an_old_bag_is_read_by_the_layout_that_it_fits() {
    // The header, the radiation type, and four floats of which the last is 2. Iron added a variance.
    let humble =
        "00010000 00000000 00000000 02000000 6100 00 00 00000000 00000000 00000000 00000040";
    let rows = [humble.to_owned(), format!("{humble} 0000003f")]
        .map(|it| format!("(NULL, 1, 5, x'{}')", it.replace(' ', "")));
    let folder = edited(
        "schema_3.db3",
        &format!(
            "DELETE FROM messages; UPDATE topics SET name = '/sonar', type = 'sensor_msgs/msg/Range' WHERE id = 1;
             INSERT INTO messages VALUES {}",
            rows.join(",")
        ),
    );
    let read = folder.events("r.db3").records();
    let pairs = [0, 1].map(|index| {
        ["range", "variance"].map(|key| read[index]["message"]["/sonar"][key].as_f64())
    });
    assert_eq!(pairs, [[Some(2.0), None], [Some(2.0), Some(0.5)]]);
}

#[test]
fn a_nodes_own_install_is_found_by_the_libraries_that_it_has_loaded() {
    let host = Host::boot("installed").unwrap();
    let mut python = Domain::on(&host, Ros2::Jazzy).command(Ros2::Jazzy.python().unwrap());
    python.args(["-c", "import test_msgs.msg as m; m.Empty.__import_type_support__(); print('up', flush=True); input()"]);
    let node = Process::start("node", &mut python).unwrap();
    node.await_text(Stream::Stdout, "up").unwrap();
    let find = |hash, pid| find_ros2("test_msgs/msg/Nested", hash, &[], pid);
    let pid = Some(Pid(node.id()));

    assert!(find(None, None).unwrap_err().contains("--msg-path"));
    assert!(
        find(None, pid)
            .unwrap()
            .text()
            .contains("MSG: test_msgs/BasicTypes")
    );
    assert!(
        find(Some("RIHS01_00"), pid)
            .unwrap_err()
            .contains("matches its type hash")
    );
}

#[test]
fn no_error_quotes_a_file_that_a_node_chose() {
    let folder = Folder::empty();
    folder
        .write("share/own/msg/Bad.msg", "password")
        .write("secret", "int8 password");
    symlink(
        folder.path("secret"),
        folder.path("share/own/msg/Linked.msg"),
    )
    .unwrap();
    fs::create_dir(folder.path("share/own/msg/Folder.msg")).unwrap();
    let mut shell = std::process::Command::new("sh");
    shell
        .args(["-c", "echo up; read _"])
        .env("AMENT_PREFIX_PATH", folder.path(""));
    let node = Process::start("node", &mut shell).unwrap();
    node.await_text(Stream::Stdout, "up").unwrap();

    for (name, cause) in [
        ("Bad", "malformed"),
        ("Linked", "not found"),
        ("Folder", "not found"),
    ] {
        let error =
            find_ros2(&format!("own/msg/{name}"), None, &[], Some(Pid(node.id()))).unwrap_err();
        assert!(
            error.contains(cause) && !error.contains("password"),
            "{error}"
        );
    }
}
