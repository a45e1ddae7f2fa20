//! What the packages take from the binary. `cargo xtask test-kernels` tries the packages themselves.

use std::fs;
use std::process::Command;

use tempfile::TempDir;

use crate::rosmon::Folder;

#[test]
fn bash_completes_a_flag() {
    let script = Folder::new("", "").run("completions bash").stdout;
    let ask = r#"COMP_WORDS=(rosmon run --ring); COMP_CWORD=2; _rosmon rosmon --ring run
                 echo "${COMPREPLY[@]}""#;

    let mut bash = Command::new("bash");
    let answer = bash.arg("-c").arg(script + ask).output().unwrap();

    assert_eq!(String::from_utf8_lossy(&answer.stdout), "--ring-size\n");
}

#[test]
fn each_command_has_a_man_page_with_its_flags() {
    let folder = TempDir::new().unwrap();

    let run = Folder::new("", "").run(&format!("man-pages {}", folder.path().display()));

    assert_eq!(run.status, 0, "{}", run.stderr);
    for (page, text) in [
        ("rosmon.1", r"rosmon\-replay(1)"),
        ("rosmon-run.1", r"\-\-ring\-size"),
        ("rosmon-replay.1", r"\-\-junit"),
    ] {
        let roff = fs::read_to_string(folder.path().join(page)).unwrap();
        assert!(roff.contains(text), "{page} lacks {text}:\n{roff}");
    }
}
