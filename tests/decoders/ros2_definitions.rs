//! ROS 2's definitions against what rosidl made of the same files.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use rosmon_bed::Ros2;
use rosmon_files::msg_files::find_ros2;
use rosmon_msg::{Definition, Encoding, InterfaceText, TypeName};
use serde_json::Value as Json;

fn share(ros: Ros2) -> PathBuf {
    ros.python().unwrap();
    ros.prefix().join("share")
}

/// Of each type that can be sent, as rosidl computed them.
fn installed_hashes(share: &Path) -> BTreeMap<String, String> {
    let below = |folder: &Path| {
        fs::read_dir(folder)
            .into_iter()
            .flatten()
            .map(|it| it.unwrap().path())
    };
    let folders =
        below(share).flat_map(|package| ["msg", "srv", "action"].map(|it| package.join(it)));
    let files = folders.flat_map(|folder| below(&folder));
    let mut hashes = BTreeMap::new();
    for file in files.filter(|it| it.extension() == Some("json".as_ref())) {
        let described: Json = serde_json::from_slice(&fs::read(file).unwrap()).unwrap();
        for entry in described["type_hashes"].as_array().unwrap() {
            let [name, hash] = ["type_name", "hash_string"].map(|key| entry[key].as_str().unwrap());
            let short = name.rsplit('/').next().unwrap();
            let is_part = short.contains('_')
                && !short.ends_with("_SendGoal")
                && !short.ends_with("_GetResult");
            if is_part || name.contains("/msg/") {
                hashes.insert(name.to_owned(), hash.to_owned());
            }
        }
    }
    assert!(hashes.len() > 200, "only {} types", hashes.len());
    hashes
}

#[test]
fn each_installed_type_has_rosidls_hash_from_either_language_and_from_its_own_text() {
    for share in [Ros2::Jazzy, Ros2::Kilted].map(share) {
        let read = |file: &str| fs::read_to_string(share.join(file)).ok();
        for (name, hash) in installed_hashes(&share) {
            let type_name = TypeName::parse(&name).unwrap();
            let from_idl = |it: &TypeName| read(&it.files()[1]).map(InterfaceText::Idl);
            // A few types have no other file than their IDL.
            let from_msg = |it: &TypeName| {
                read(&it.files()[0])
                    .map(InterfaceText::Msg)
                    .or_else(|| from_idl(it))
            };
            let from_msg = Definition::assemble_ros2(&type_name, from_msg).expect(&name);
            let from_idl = Definition::assemble_ros2(&type_name, from_idl).expect(&name);
            let text = from_msg.text();
            let again = Definition::parse_recorded(Encoding::Cdr, "ros2msg", &name, text, None);
            let again = again.expect(text);
            for definition in [&from_msg, &from_idl, &again] {
                assert_eq!(definition.type_hash(), hash, "{name}");
            }
            assert_eq!(again.text(), text);
            let constants = text.lines().take_while(|it| !it.starts_with('='));
            for (left, _) in constants.filter_map(|it| it.split_once('=')) {
                let constant = left.rsplit(' ').next().unwrap();
                assert_eq!(
                    from_idl.constant(constant),
                    from_msg.constant(constant),
                    "{name}"
                );
            }
        }
    }
}

#[test]
fn the_common_types_of_jazzy_are_built_in() {
    let mut hashes = installed_hashes(&share(Ros2::Jazzy));
    // The last came after the release that is built in.
    let left_out = ["test_msgs", "rmw_dds_common", "nav_msgs/msg/Goals"];
    hashes.retain(|name, _| !left_out.iter().any(|it| name.starts_with(it)));
    for (name, hash) in hashes {
        let found = find_ros2(&name, Some(&hash), &[], None).expect(&name);
        assert_eq!((found.type_name(), found.type_hash()), (&*name, &*hash));
    }
}
