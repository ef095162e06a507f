//! Writes one job's files.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant, UNIX_EPOCH};

use serde::Serialize;

use super::prune::{prune, size};
use super::raw_log::RawLog;
use super::stored::{
    ATTACHMENTS, BUNDLE, ENTRY, Ending, FOLDER, JobEntry, REPORT, SUPERSEDED, entries, entry, ids,
    job_folder, read,
};
use crate::model::{self, Operation};
use crate::os::cache::{self, JsonFile};
use crate::os::clock::now;
use crate::report::changes::Baseline;
use crate::report::failing_tests::StillFailing;
use crate::report::{Report, render};

/// For an app's stdout and stderr together.
pub const MAX_CONSOLE_BYTES: u64 = 16 << 20;
const BASELINE: &str = "baseline.json";
/// Beside the jobs: the highest number of a discarded one. A caller may hold that number, so it is not used again.
const LAST_DISCARDED: &str = "last-discarded";

/// Writes one job's files in the history.
#[derive(Debug)]
pub struct Recorder {
    entry: JobEntry,
    folder: PathBuf,
    /// A monotonic start time, unaffected by changes to the clock. A resumed job has none.
    began: Option<Instant>,
    _guard: FolderGuard,
}

#[derive(Debug)]
enum FolderGuard {
    Lock {
        _folder: File,
    },
    /// Used when the cache folder cannot be written. It is deleted with the recorder.
    Temporary {
        _folder: tempfile::TempDir,
    },
}

impl Recorder {
    pub fn begin(operation: Operation, project: &Path) -> io::Result<Self> {
        static LAST_ID: AtomicU64 = AtomicU64::new(0);
        let first_free = ids()
            .first()
            .copied()
            .unwrap_or(0)
            .max(last_discarded())
            .max(LAST_ID.load(Ordering::Relaxed))
            .saturating_add(1);
        let (id, folder, guard) = create_job_folder(first_free).or_else(|_| {
            let folder = cache::temporary_folder()?;
            io::Result::Ok((
                first_free,
                folder.path().to_owned(),
                FolderGuard::Temporary { _folder: folder },
            ))
        })?;
        LAST_ID.fetch_max(id, Ordering::Relaxed);
        let entry = JobEntry {
            id,
            operation,
            project: project.to_owned(),
            started: now(),
            ..JobEntry::default()
        };
        let recorder = Self { entry, folder, began: Some(Instant::now()), _guard: guard };
        recorder.store(ENTRY, &recorder.entry);
        Ok(recorder)
    }

    /// Leaves the job running for up to `limit`, for another process to [`resume`](Self::resume).
    pub fn detach(mut self, limit: Duration) {
        self.entry.detached_until = Some(now() + limit.as_secs_f64());
        self.store(ENTRY, &self.entry);
    }

    pub fn resume(id: u64) -> Option<Self> {
        let folder = job_folder(id).ok()?;
        let entry =
            entry(id).filter(|entry| entry.ending.is_none() && entry.detached_until.is_some())?;
        Some(Self { entry, began: None, _guard: lock(&folder).ok()?, folder })
    }

    pub fn entry(&self) -> &JobEntry {
        &self.entry
    }

    /// Whether the job outlives this process.
    pub fn is_stored(&self) -> bool {
        matches!(self._guard, FolderGuard::Lock { .. })
    }

    /// The folder for the job's own files, which count towards the history's size limit.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// A path for `-resultBundlePath` that does not exist yet.
    pub fn bundle_path(&self) -> PathBuf {
        self.folder.join(BUNDLE)
    }

    pub fn log_path(&self) -> PathBuf {
        self.folder.join("log.txt")
    }

    pub fn open_log(&self) -> RawLog {
        RawLog::open(&self.log_path())
    }

    pub fn step(&mut self, step: &str) {
        step.clone_into(&mut self.entry.step);
        self.store(ENTRY, &self.entry);
    }

    /// Sets the report's job number, and its duration, log and bundle where those are missing.
    pub fn identify(&mut self, report: &mut Report) {
        report.job = Some(self.entry.id);
        report.seconds.get_or_insert(self.seconds());
        let existing = |path: PathBuf| path.exists().then_some(path);
        report.log_path = report.log_path.take().or_else(|| existing(self.log_path()));
        report.bundle_path = report.bundle_path.take().or_else(|| existing(self.bundle_path()));
        self.entry.scheme.clone_from(&report.context.scheme);
    }

    /// The baseline of this project and scheme's last run, with the newest failing tests of any scheme.
    pub fn previous_baseline(&self) -> Baseline {
        let mut failing_tests = None;
        for other in entries().filter(|other| other.project == self.entry.project) {
            let is_own = other.scheme == self.entry.scheme;
            let stored = (is_own || failing_tests.is_none()).then(|| read(other.id, BASELINE));
            let Some(mut baseline): Option<Baseline> = stored.flatten() else { continue };
            let newest =
                failing_tests.take().unwrap_or_else(|| std::mem::take(&mut baseline.failing_tests));
            if is_own {
                baseline.failing_tests = newest;
                return baseline;
            }
            failing_tests = Some(newest);
        }
        let mut baseline = Baseline::default();
        baseline.failing_tests = failing_tests.unwrap_or_default();
        baseline
    }

    pub fn set_still_failing(&mut self, tests: Option<StillFailing>) {
        self.entry.still_failing = tests;
    }

    pub fn store_baseline(&self, baseline: &Baseline) {
        self.store(BASELINE, baseline);
    }

    /// Ends the job.
    pub fn store_report(&mut self, report: &Report) {
        let seconds = report.seconds.unwrap_or_default();
        self.store(REPORT, report);
        self.entry.ending =
            Some(Ending { verdict: report.verdict, headline: render::headline(report), seconds });
        // An app goes on printing after its job has ended.
        let reserved = if self.entry.operation == Operation::Run { MAX_CONSOLE_BYTES } else { 0 };
        let attachments = size(&self.folder.join(ATTACHMENTS));
        self.entry.bytes = size(&self.folder).saturating_sub(attachments) + reserved;
        if !self.store(ENTRY, &self.entry) && self.entry.operation.is_project_result() {
            let _ = self.supersede_last_job();
        }
        prune();
    }

    fn seconds(&self) -> f64 {
        let by_clock = || (now() - self.entry.started).max(0.0);
        self.began.map_or_else(by_clock, |began| began.elapsed().as_secs_f64())
    }

    /// Keeps the status line from showing an older verdict as the current one.
    fn supersede_last_job(&self) -> io::Result<()> {
        let ours = model::project_folder(&self.entry.project);
        let is_related = |other: &JobEntry| {
            let theirs = model::project_folder(&other.project);
            other.operation.is_project_result()
                && (ours.starts_with(theirs) || theirs.starts_with(ours))
        };
        let Some(last) = entries().find(is_related) else { return Ok(()) };
        File::open(job_folder(last.id)?.join(ENTRY))?.set_modified(UNIX_EPOCH + SUPERSEDED)
    }

    /// Forgets a job that could not start.
    pub fn discard(&self) {
        if self.is_stored() && self.entry.id > last_discarded() {
            let _ = JsonFile::new(FOLDER, LAST_DISCARDED).store(&self.entry.id);
        }
        let _ = fs::remove_dir_all(&self.folder);
    }

    /// Returns whether it was stored.
    fn store(&self, name: &str, value: &impl Serialize) -> bool {
        self.is_stored() && JsonFile::at(self.folder.join(name)).store(value).is_ok()
    }
}

/// Creates and locks the first free job folder from `id` on. Only one process can create a folder, so ids are
/// unique.
fn create_job_folder(mut id: u64) -> io::Result<(u64, PathBuf, FolderGuard)> {
    cache::create_private(&cache::folder(FOLDER)?)?;
    loop {
        let folder = job_folder(id)?;
        match cache::create_new_private(&folder) {
            Ok(()) => return Ok((id, folder.clone(), lock(&folder)?)),
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
                id = id.checked_add(1).ok_or(error)?
            }
            Err(error) => return Err(error),
        }
    }
}

fn last_discarded() -> u64 {
    JsonFile::new(FOLDER, LAST_DISCARDED).load().unwrap_or(0)
}

fn lock(folder: &Path) -> io::Result<FolderGuard> {
    let file = File::open(folder)?;
    file.lock()?;
    Ok(FolderGuard::Lock { _folder: file })
}
