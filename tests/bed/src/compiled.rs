//! One-file nodes, compiled once for each source and set of flags.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::in_target;
use crate::process::output_of;

pub const WARNINGS: [&str; 3] = ["-Wall", "-Wextra", "-Werror"];

/// `compiler` is a whole command line for `source`, but for its output.
pub fn compile(source: &Path, compiler: &mut Command) -> Result<PathBuf> {
    let mut inputs = DefaultHasher::new();
    let flags = compiler.get_args().filter(|it| *it != source);
    (
        fs::read(source)?,
        compiler.get_program(),
        Vec::from_iter(flags),
    )
        .hash(&mut inputs);
    let folder = in_target(&format!("nodes/{:016x}", inputs.finish()));
    let program = folder.join(source.file_stem().context("a source needs a name")?);

    fs::create_dir_all(&folder)?;
    // Tests ask for the same node at the same time.
    let lock = File::create(folder.join("lock"))?;
    lock.lock()?;
    if !program.exists() {
        let unfinished = folder.join("unfinished");
        output_of(compiler.arg("-o").arg(&unfinished))?;
        fs::rename(unfinished, &program)?;
    }
    Ok(program)
}

/// With the distribution's own Fast DDS.
pub fn on_fast_dds(source: &Path, mut compiler: Command) -> Result<PathBuf> {
    compiler.arg("-std=c++17").args(WARNINGS).arg(source);
    compile(source, compiler.args(["-lfastrtps", "-lfastcdr"]))
}
