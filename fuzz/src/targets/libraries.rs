//! A file that a process has mapped under the name of Fast DDS's library.

use std::fs;
use std::process::Command;

use anyhow::{Result, ensure};
use rosmon_ros2_source::probe::library::Library;

const SOURCE: &str = "
namespace eprosima::fastdds::rtps {
struct CacheChange_t;
struct StatefulWriter { void unsent_change_added_to_history(CacheChange_t*); };
struct StatelessWriter { void unsent_change_added_to_history(CacheChange_t*); };
void StatefulWriter::unsent_change_added_to_history(CacheChange_t*) {}
void StatelessWriter::unsent_change_added_to_history(CacheChange_t*) {}
}";

/// A library with just the functions that are probed. On x86-64 they start with `endbr64`, as Ubuntu's do.
pub fn seed() -> Result<Vec<u8>> {
    let folder = tempfile::tempdir()?;
    fs::write(folder.path().join("writers.cpp"), SOURCE)?;
    let status = Command::new("g++")
        .args(["-std=c++17", "-shared", "-nostdlib", "-s", "writers.cpp"])
        .args([
            "-Wl,-soname,libfastdds.so.3.2,-z,noseparate-code",
            "-o",
            "library",
        ])
        .args(cfg!(target_arch = "x86_64").then_some("-fcf-protection"))
        .current_dir(folder.path())
        .status()?;
    ensure!(status.success(), "g++ has failed");
    Ok(fs::read(folder.path().join("library"))?)
}

pub fn run(input: &[u8]) {
    if let Ok(library) = Library::read(input) {
        assert!(library.offsets.iter().all(|it| *it <= input.len() as u64));
    }
}

#[test]
#[cfg(target_arch = "x86_64")]
fn a_function_is_probed_at_the_push_past_its_endbr64() {
    let file = seed().unwrap();
    let library = Library::read(&file[..]).unwrap();

    assert_eq!((library.version, library.offsets.len()), ((3, 2), 2));
    for offset in library.offsets {
        assert_eq!(
            file[offset as usize - 4..][..5],
            [0xf3, 0x0f, 0x1e, 0xfa, 0x55]
        );
    }
}
