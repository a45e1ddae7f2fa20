//! Definitions against genmsg.

use std::fs;
use std::sync::LazyLock;

use rosmon_msg::Definition;
use serde::Deserialize;

use crate::oracle::{python, records};

#[derive(Deserialize)]
struct Case {
    origin: String,
    #[serde(rename = "type")]
    type_name: String,
    text: String,
    md5: String,
    has_header: bool,
}

static CASES: LazyLock<Vec<Case>> = LazyLock::new(|| records(&mut python("definitions.py")));

#[test]
fn every_installed_type_and_odd_text_has_genmsgs_md5() {
    assert!(CASES.len() > 180, "only {} definitions", CASES.len());
    for case in CASES.iter() {
        let from_windows = format!("\u{feff}{}", case.text.replace('\n', "\r\n"));
        for text in [&case.text, &from_windows] {
            let definition = Definition::parse(&case.type_name, text).unwrap();
            assert_eq!(definition.md5(), case.md5, "{text}");
            assert_eq!(definition.has_header(), case.has_header, "{text}");
        }
    }
}

#[test]
fn every_msg_file_assembles_to_genmsgs_md5() {
    let load = |name: &str| {
        let (package, name) = name.split_once('/')?;
        fs::read_to_string(format!("/usr/share/{package}/msg/{name}.msg")).ok()
    };
    let files: Vec<_> = CASES.iter().filter(|case| case.origin == "file").collect();
    assert!(files.len() > 80, "only {} files", files.len());
    for case in files {
        let definition = Definition::assemble(&case.type_name, load).unwrap();
        assert_eq!(definition.md5(), case.md5, "{}", case.type_name);
    }
}
