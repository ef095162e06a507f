//! Tells a build phase's writes in a mirror from an edit.
//!
//! Each call restores the mirror, so a build phase makes the same change in every job. A change that
//! the last job also made is therefore attributed to the build.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::content::{SourceScope, read};
use super::definitions::Definitions;
use super::queries::covered_by_job;
use super::snapshot::FOLDER;
use super::walk;
use crate::os::cache::{self, JsonFile};

/// For each file, a hash of what a job left in it, numbers aside. `None` if it was deleted.
type Outcomes = BTreeMap<PathBuf, Option<u64>>;

/// Those of the files `written` during a job on `project` that no build phase explains.
/// `original` gives a file's text from before the job, if it existed.
pub fn edited_in_mirror(
    project: &Path,
    scope: SourceScope,
    written: Vec<PathBuf>,
    original: impl Fn(&Path) -> Option<String>,
) -> Vec<PathBuf> {
    let record = JsonFile::new(FOLDER, cache::name_for((project, "mirror")));
    let last_job: Outcomes = record.load().unwrap_or_default();

    let (sources, mut others): (Vec<_>, Vec<_>) =
        written.into_iter().partition(|path| walk::is_source(path));
    others.retain(|path| walk::is_defining(path) && original(path).is_some());
    let mut edited = [covered_by_job(project, scope, sources), others].concat();
    let mut outcomes = Outcomes::new();
    if !edited.is_empty() {
        let definitions = Definitions::read(project);
        edited.retain(|path| {
            let [before, after] =
                [original(path), read(path)].map(|code| Some(definitions.digest(&code?)));
            let outcome = after.map(|digest| digest.without_numbers);
            outcomes.insert(path.clone(), outcome);
            let is_routine = before.zip(after).is_some_and(|(before, after)| {
                let may_be_stamped = walk::is_defining(path) || last_job.contains_key(path);
                before.meaning == after.meaning
                    || may_be_stamped && before.without_numbers == after.without_numbers
            });
            !is_routine && last_job.get(path) != Some(&outcome)
        });
    }
    // Losing the record costs at most one more UNVERIFIED.
    if outcomes != last_job {
        let _ = record.store(&outcomes);
    }
    edited
}
