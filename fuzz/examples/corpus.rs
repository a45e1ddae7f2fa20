//! `corpus seed FOLDER [RECORDING]...` writes each target's seeds to FOLDER/TARGET.
//! `corpus replay FOLDER` runs the inputs there without a fuzzer, as Valgrind needs.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use rosmon_fuzz::seeds::Seeds;
use rosmon_fuzz::targets;

fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args_os().skip(1).map(PathBuf::from).collect();
    match &arguments[..] {
        [verb, folder, recordings @ ..] if verb == "seed" => seed(folder, recordings),
        [verb, folder] if verb == "replay" => replay(folder),
        _ => bail!("usage: corpus seed FOLDER [RECORDING]... | corpus replay FOLDER"),
    }
}

fn seed(folder: &Path, recordings: &[PathBuf]) -> Result<()> {
    for (target, seeds) in Seeds::of(recordings)?.0 {
        fs::create_dir_all(folder.join(target))?;
        for (number, seed) in seeds.iter().enumerate() {
            fs::write(folder.join(target).join(number.to_string()), seed)?;
        }
        println!("{target}: {} seeds", seeds.len());
    }
    Ok(())
}

fn replay(folder: &Path) -> Result<()> {
    for (name, target) in targets::ALL {
        let mut count = 0;
        for entry in fs::read_dir(folder.join(name))? {
            target(&fs::read(entry?.path())?);
            count += 1;
        }
        ensure!(count > 0, "{name} has no inputs");
        println!("{name}: {count} inputs");
    }
    Ok(())
}
