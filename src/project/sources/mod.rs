//! Notices source files that are edited while a job runs, since its verdict may not describe them.
//!
//! Build phases write sources too, and the file system does not record who wrote a file. A change is
//! attributed to the build if only the formatting differs, if the file is generated, or if each job changes
//! only its numbers.

mod content;
mod definitions;
mod project_edits;
mod rewritten;
mod ungenerated;
mod walk;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use rayon::prelude::*;

use crate::model::{JobContext, project_folder};
use crate::os::{cache, file};
use content::Digest;
pub use content::{SourceScope, read};
use definitions::Definitions;
use project_edits::DefiningFiles;
pub use rewritten::edited_in_mirror;
pub use ungenerated::{Staleness, staleness};
use walk::Stamps;

/// Only this many of the newest files are read before a job, since those are the ones that build phases
/// rewrite.
const RECENT_FILES: usize = 200;
/// Holds, for each project, the files that changed during its last job. The number is the format's version.
const FOLDER: &str = "sources-1";

/// A project's sources as they were when a job began.
#[derive(Debug)]
pub struct Snapshot {
    project: PathBuf,
    definitions: Definitions,
    defining_files: DefiningFiles,
    stamps: Stamps,
    digests: BTreeMap<PathBuf, Digest>,
    written_during_last_job: Stamps,
}

/// What [`Snapshot::look`] has seen during a job.
#[derive(Debug, Default)]
pub struct Sightings {
    /// For each file that differed from the snapshot at the last look, its stamp and whether it was read.
    last: BTreeMap<PathBuf, (Option<walk::Stamp>, bool)>,
    /// The files that held other code for a while.
    edited: BTreeSet<PathBuf>,
}

impl Snapshot {
    pub fn take(project: &Path) -> Self {
        let defining_files = DefiningFiles::read(project);
        let definitions = Definitions::read(project);
        let stamps = walk::stamps(&definitions.roots);
        let stored = record_path(project).and_then(file::read).unwrap_or_default();
        let written_during_last_job: Stamps = serde_json::from_slice(&stored).unwrap_or_default();

        let mut by_age = Vec::from_iter(&stamps);
        by_age.sort_unstable_by_key(|&(path, stamp)| (Reverse(stamp.modified), path.as_os_str()));
        let recent = by_age.into_iter().take(RECENT_FILES).map(|(path, _)| path);
        let wanted = BTreeSet::from_iter(recent.chain(written_during_last_job.keys()));
        let digest = |path: &PathBuf| Some((path.clone(), definitions.digest(&read(path)?)));
        let digests = wanted.into_par_iter().filter_map(digest).collect();
        Self {
            project: project.to_owned(),
            definitions,
            defining_files,
            stamps,
            digests,
            written_during_last_job,
        }
    }

    /// Looks for edits that may be undone before the job ends. Only the files that were read need this, since
    /// any write to another counts. A file is read once two looks find the same stamp, so never half written.
    pub fn look(&self, seen: &mut Sightings) {
        let last = std::mem::take(&mut seen.last);
        for (path, before) in &self.digests {
            let stamp = walk::stamp(path);
            if stamp.as_ref() == self.stamps.get(path) {
                continue;
            }
            let was_read =
                last.get(path).filter(|(old, _)| *old == stamp).map(|&(_, was_read)| was_read);
            let differs = || {
                read(path)
                    .is_none_or(|code| self.definitions.digest(&code).meaning != before.meaning)
            };
            if was_read == Some(false) && differs() {
                seen.edited.insert(path.clone());
            }
            seen.last.insert(path.clone(), (stamp, was_read.is_some()));
        }
    }

    /// The files of a job in `scope` and `context` that someone has edited, added or deleted since.
    pub fn edited(
        &self,
        scope: SourceScope,
        context: &JobContext,
        seen: &Sightings,
    ) -> Vec<PathBuf> {
        [self.edited_sources(scope, seen), self.defining_files.edited(scope, context)].concat()
    }

    fn edited_sources(&self, scope: SourceScope, seen: &Sightings) -> Vec<PathBuf> {
        let now = walk::stamps(&self.definitions.roots);
        let deleted: Vec<&PathBuf> = self
            .stamps
            .par_iter()
            .map(|(path, _)| path)
            .filter(|&it| !now.contains_key(it))
            .collect();
        let written: Stamps = now
            .into_par_iter()
            .filter(|(path, stamp)| self.stamps.get(path) != Some(stamp))
            .collect();
        if written != self.written_during_last_job {
            self.store(&written);
        }
        let changed = Vec::from_iter(written.keys().chain(deleted));
        if changed.is_empty() {
            return Vec::new();
        }
        let membership = self.definitions.membership(self.stamps.keys());
        let changed = changed.into_iter().filter(|path| membership.is_written_by_hand(path));
        walk::sorted(changed.filter(|path| self.is_edited(path, scope, seen)).cloned())
    }

    fn is_edited(&self, path: &Path, scope: SourceScope, seen: &Sightings) -> bool {
        let Some(code) = read(path) else {
            return true;
        };
        if content::is_generated(&code) || scope == SourceScope::Product && content::is_test(&code)
        {
            return false;
        }
        let (Some(before), after) = (self.digests.get(path), self.definitions.digest(&code)) else {
            return true;
        };
        let only_jobs_write_it = self.written_during_last_job.get(path) == self.stamps.get(path);
        let is_restamped = only_jobs_write_it && before.without_numbers == after.without_numbers;
        // A build phase that fills in a key and later takes it out does so in every job.
        let is_undone = seen.edited.contains(path) && !only_jobs_write_it;
        before.meaning != after.meaning && !is_restamped || is_undone
    }

    /// Losing the record costs at most one more UNVERIFIED.
    fn store(&self, written: &Stamps) {
        if let (Ok(path), Ok(json)) = (record_path(&self.project), serde_json::to_vec(written)) {
            let _ = cache::write(&path, &json);
        }
    }
}

/// The hand-written sources of `project`, tests aside, that were written after `since`.
pub fn edited_since(project: &Path, since: SystemTime) -> Vec<PathBuf> {
    let definitions = Definitions::read(project);
    let stamps = walk::stamps(&definitions.roots);
    let mut edited = Vec::from_iter(stamps.keys().filter(|&path| stamps[path].modified > since));
    if !edited.is_empty() {
        let membership = definitions.membership(stamps.keys());
        let is_exempt = |code: String| content::is_generated(&code) || content::is_test(&code);
        edited.retain(|path| {
            membership.is_written_by_hand(path) && !read(path).is_some_and(is_exempt)
        });
    }
    walk::sorted(edited.into_iter().cloned())
}

/// The source files in the folders of `project`, but for those of its dependencies.
/// `extensions` are separated by spaces.
pub fn files(project: &Path, extensions: &str) -> Vec<PathBuf> {
    let files = walk::sources(&Definitions::read(project).roots).into_iter();
    walk::sorted(files.filter(|path| walk::has_extension(path, extensions)))
}

/// Those of the `changed` files that a job on `project` compiled, or would have.
pub fn covered_by_job(
    project: &Path,
    scope: SourceScope,
    mut changed: Vec<PathBuf>,
) -> Vec<PathBuf> {
    if changed.is_empty() {
        return changed;
    }
    let definitions = Definitions::read(project);
    let mut roots = definitions.roots.clone();
    if roots.is_empty() {
        // The project is generated on another machine.
        roots.push(project_folder(project).to_owned());
    }
    let present: HashSet<PathBuf> = walk::sources(&roots).into_iter().collect();
    let is_exempt = |code: String| {
        content::is_generated(&code) || scope == SourceScope::Product && content::is_test(&code)
    };
    let membership = definitions.membership(present.iter());
    changed.retain(|path| membership.is_written_by_hand(path) || walk::is_defining(path));
    changed.retain(|path| match path.exists() {
        _ if walk::has_extension(path, "xctestplan") && scope == SourceScope::Product => false,
        _ if walk::is_defining(path) => roots.iter().any(|root| path.starts_with(root)),
        true => present.contains(path) && !read(path).is_some_and(is_exempt),
        false => walk::is_source(path) && roots.iter().any(|root| path.starts_with(root)),
    });
    changed
}

/// The reason to doubt a job during which the listed files were edited.
pub fn edited_during_job(names: &str) -> String {
    format!(
        "{names} changed while the job ran, so its result is not about the code as it is now; call again"
    )
}

fn record_path(project: &Path) -> io::Result<PathBuf> {
    Ok(cache::folder(FOLDER)?.join(cache::name_for(project)))
}
