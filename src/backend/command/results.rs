//! Where a command saves the result bundle or xUnit file that we ask it for.

use std::path::PathBuf;

use tempfile::TempDir;

use crate::history;
use crate::job::Job;
use crate::os::cache;
use crate::os::disk::free_bytes;

/// The result bundle of a UI test run can be this large.
const AMPLE_BYTES: u64 = 1 << 30;

/// The job's folder, or a temporary one when the cache's volume is short of room and `TMPDIR` has more.
pub struct ResultsFolder {
    path: PathBuf,
    _temporary: Option<TempDir>,
}

impl ResultsFolder {
    pub fn new(job: &Job) -> Self {
        let own = job.folder();
        let is_short = free_bytes(&own).is_some_and(|free| {
            // Require twice the space, so that `TMPDIR` on the same volume never qualifies.
            free < AMPLE_BYTES && free_bytes(&std::env::temp_dir()) > Some(free * 2)
        });
        let temporary = is_short.then(|| cache::temporary_folder().ok()).flatten();
        if temporary.is_some() {
            job.note("The volume of xcproof's cache is nearly full, so this job's result files are not kept.");
        }
        Self {
            path: temporary.as_ref().map_or(own, |folder| folder.path().to_owned()),
            _temporary: temporary,
        }
    }

    pub fn bundle(&self) -> PathBuf {
        self.path.join(history::BUNDLE)
    }

    pub fn xunit(&self) -> PathBuf {
        self.path.join("xunit.xml")
    }
}
