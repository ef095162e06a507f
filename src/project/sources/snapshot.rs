//! Notices source files that are edited while a job runs, since its verdict may not describe them.
//!
//! Build phases write sources too, and the file system does not record who wrote a file. A change is
//! attributed to the build if only the formatting differs, if the file is generated, or if each job changes
//! only its numbers.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::content::{Digest, SourceScope, read};
use super::definitions::Definitions;
use super::project_edits::DefiningFiles;
use super::walk::{self, Stamps};
use crate::model::JobContext;
use crate::os::cache::{self, JsonFile};

/// Only this many of the newest files are read before a job, since those are the ones that build phases
/// rewrite.
const RECENT_FILES: usize = 200;
/// Holds, for each project, the files that changed during its last job. The number is the format's version.
pub(super) const FOLDER: &str = "sources-1";

/// A project's sources as they were when a job began.
pub struct Snapshot {
    record: JsonFile,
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
        let record = JsonFile::new(FOLDER, cache::name_for(project));
        let written_during_last_job: Stamps = record.load().unwrap_or_default();

        let mut by_age = Vec::from_iter(&stamps);
        by_age.sort_unstable_by_key(|&(path, stamp)| (Reverse(stamp.modified), path.as_os_str()));
        let recent = by_age.into_iter().take(RECENT_FILES).map(|(path, _)| path);
        let wanted = BTreeSet::from_iter(recent.chain(written_during_last_job.keys()));
        let digest = |path: &PathBuf| Some((path.clone(), definitions.digest(&read(path)?)));
        let digests = wanted.into_par_iter().filter_map(digest).collect();
        Self { record, definitions, defining_files, stamps, digests, written_during_last_job }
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
        let paths = self.stamps.par_iter().map(|(path, _)| path);
        let deleted: Vec<&PathBuf> = paths.filter(|&path| !now.contains_key(path)).collect();
        let written: Stamps = now
            .into_par_iter()
            .filter(|(path, stamp)| self.stamps.get(path) != Some(stamp))
            .collect();
        let mut routine = written.clone();
        routine.retain(|path, _| !self.has_other_words(path));
        if routine != self.written_during_last_job {
            // Losing the record costs at most one more UNVERIFIED.
            let _ = self.record.store(&routine);
        }
        let changed = Vec::from_iter(written.keys().chain(deleted));
        if changed.is_empty() {
            return Vec::new();
        }
        let membership = self.definitions.membership(self.stamps.keys());
        let changed = changed.into_iter().filter(|path| membership.is_written_by_hand(path));
        walk::sorted(changed.filter(|path| self.is_edited(path, scope, seen)).cloned())
    }

    /// Such a change is a person's, so it must not excuse a write during the next job.
    fn has_other_words(&self, path: &Path) -> bool {
        let texts = self.digests.get(path).and_then(|before| Some((before, read(path)?)));
        texts.is_some_and(|(before, code)| {
            before.without_numbers != self.definitions.digest(&code).without_numbers
        })
    }

    fn is_edited(&self, path: &Path, scope: SourceScope, seen: &Sightings) -> bool {
        let Some(code) = read(path) else {
            return true;
        };
        if scope.excludes(&code) {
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
}
