//! Xcode can return the picture of an earlier build, with no error. Only a change to the content of
//! the previewed file is known to make it build again. This module blocks.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::dependencies;
use super::render::{Cell, Problem};
use crate::model::relative_name;
use crate::os::{cache, file};
use crate::picture::Difference;
use crate::project::sources;
use crate::{history, text};

/// In a job's folder: the digest of the previewed file as that job found it.
const DIGEST_FILE: &str = "previewed-source";

pub struct Previewed {
    pub project: PathBuf,
    pub name: String,
    pub disk_path: Option<PathBuf>,
    /// The hash of the file's content, if it could be read.
    pub digest: Option<String>,
}

impl Previewed {
    /// Doubts the cells if sources were edited and no pixel changed. Good cells become baselines;
    /// a doubted one does not, so calling again cannot turn the same picture into a pass.
    pub fn check(&self, cells: &mut [Cell], job_folder: &Path) {
        if let Some(doubt) = self.doubt(cells) {
            for cell in cells.iter_mut() {
                cell.problem.get_or_insert_with(|| Problem::Doubt(doubt.clone()));
            }
        }
        let good = cells.iter().filter(|cell| cell.problem.is_none());
        good.filter_map(|cell| cell.snapshot.as_ref()).for_each(|each| each.make_baseline());
        if let Some(digest) = &self.digest {
            let _ = cache::write(&job_folder.join(DIGEST_FILE), digest.as_bytes());
        }
    }

    fn doubt(&self, cells: &[Cell]) -> Option<String> {
        let changes = || cells.iter().filter_map(|cell| cell.snapshot.as_ref()?.change.as_ref());
        let last_job = changes().map(|(job, _)| *job).max()?;
        // The cells share one build, so one new picture shows that it is a new build.
        if changes().any(|(job, change)| *job == last_job && !matches!(change, Difference::None)) {
            return None;
        }
        let earlier = file::read_to_string(history::job_folder(last_job).ok()?.join(DIGEST_FILE));
        if earlier.ok().zip(self.digest.as_ref()).is_some_and(|(earlier, now)| earlier != *now) {
            return None;
        }
        let started = Duration::try_from_secs_f64(history::entry(last_job)?.started).ok()?;
        let mut edited =
            sources::edited_since(&self.project, SystemTime::UNIX_EPOCH.checked_add(started)?);
        edited.retain(|path| path.canonicalize().ok() != self.disk_path);
        if let Some(previewed) = self.disk_path.as_ref().filter(|_| !edited.is_empty()) {
            let unrelated = dependencies::unrelated_files(&self.project, previewed);
            edited.retain(|path| !unrelated.contains(path));
        }
        let names = Vec::from_iter(edited.iter().map(|path| relative_name(path, &self.project)));
        (!names.is_empty()).then(|| {
            format!(
                "the picture may be stale: {} changed after job {last_job}, and no pixel did. Xcode can reuse an earlier build until the previewed file changes, so edit {} (a comment will do) and call again",
                text::list(&names, 3),
                self.name
            )
        })
    }
}
