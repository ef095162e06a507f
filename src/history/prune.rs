//! Keeps the history within its limits.

use std::fs;
use std::path::Path;

use super::stored::{ATTACHMENTS, JobEntry, State, entry, ids, job_folder};

const MAX_JOBS: usize = 200;
const MAX_BYTES: u64 = 2 << 30;

/// Deletes the oldest jobs beyond the bounds, but never the newest or a running one.
pub fn prune() {
    let mut bytes = 0u64;
    for (index, id) in ids().into_iter().enumerate() {
        let Ok(folder) = job_folder(id) else { return };
        let entry = entry(id).unwrap_or_default();
        if entry.ending.is_none() && (JobEntry { id, ..entry.clone() }).state() == State::Running {
            continue;
        }
        bytes = bytes.saturating_add(match entry.ending {
            Some(_) => entry.bytes.saturating_add(size(&folder.join(ATTACHMENTS))),
            None => size(&folder),
        });
        if index > 0 && (index >= MAX_JOBS || bytes > MAX_BYTES) {
            let _ = fs::remove_dir_all(folder);
        }
    }
}

pub fn size(folder: &Path) -> u64 {
    let files = walkdir::WalkDir::new(folder).into_iter().flatten();
    files.filter_map(|file| file.metadata().ok()).map(|file| file.len()).sum()
}
