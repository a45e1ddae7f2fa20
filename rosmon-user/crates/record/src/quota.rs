//! Which evidence stays when its folder is full: the graver, and among equals the newer.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::time::SystemTime;

use rosmon_output::{FileId, Folder, Outputs, id_of};
use rosmon_spec::Severity;

use super::journal::{EVIDENCE_SUFFIX, Rank};
use super::reader::{Header, read_header};

struct EvidenceFile {
    /// `None` for a file that can't be read.
    rank: Option<Rank>,
    /// It orders the files that were written before there were ranks.
    modified: Option<SystemTime>,
    name: OsString,
    size: u64,
    is_input: bool,
}

pub struct Quota {
    bytes: u64,
    outputs: Outputs,
    /// Each file's header is read once.
    ranks: HashMap<(OsString, FileId), Option<Rank>>,
}

fn rank_of(folder: &Folder, name: &OsStr) -> Option<Rank> {
    let Header::Whole(begin) = read_header(folder.read(name).ok()?) else {
        return None;
    };
    Some(begin.rank.unwrap_or(Rank {
        severity: Severity::Warning,
        sequence: 0,
    }))
}

impl Quota {
    pub fn new(bytes: u64, outputs: Outputs) -> Self {
        let ranks = HashMap::new();
        Self {
            bytes,
            outputs,
            ranks,
        }
    }

    /// The first to go comes first.
    fn list(&mut self, folder: &Folder) -> Vec<EvidenceFile> {
        let mut known = std::mem::take(&mut self.ranks);
        let files = folder.files().unwrap_or_default().into_iter();
        let own = files.filter(|(name, _)| {
            name.as_encoded_bytes()
                .ends_with(EVIDENCE_SUFFIX.as_bytes())
        });
        let mut kept = Vec::from_iter(own.map(|(name, metadata)| {
            let key = (name.clone(), id_of(&metadata));
            let rank = known
                .remove(&key)
                .flatten()
                .or_else(|| rank_of(folder, &name));
            self.ranks.insert(key, rank);
            EvidenceFile {
                rank,
                modified: metadata.modified().ok(),
                name,
                size: metadata.len(),
                is_input: self.outputs.is_input(&metadata),
            }
        }));
        kept.sort_by_key(|it| (it.rank, it.modified));
        kept
    }

    /// The sequence continues from the folder's files, so a wrong clock can't upset it.
    pub fn next_rank(&mut self, severity: Severity, folder: &Folder) -> Rank {
        let sequences = self.list(folder).into_iter().filter_map(|it| it.rank);
        let latest = sequences.map(|it| it.sequence).max().unwrap_or(0);
        let sequence = latest.saturating_add(1);
        Rank { severity, sequence }
    }

    /// Deletes from the lowest rank up, but never the highest or an input, and nothing from the `open` file's up.
    pub fn enforce(&mut self, folder: &Folder, open: Option<Rank>) {
        let mut kept = self.list(folder);
        let mut total: u64 = kept.iter().map(|it| it.size).sum();
        kept.pop();
        kept.retain(|it| !it.is_input && (open.is_none() || it.rank < open));
        for file in kept {
            if total > self.bytes && folder.remove(&file.name).is_ok() {
                total -= file.size;
            }
        }
    }
}
