//! Every job's report and raw log, in the user's cache folder.
//!
//! A job is a numbered folder. Its process holds a lock on that folder while it runs, so a reader
//! can tell a running job from one whose process died. Failing to store never fails a job.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant, UNIX_EPOCH};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::model::{self, Operation};
use crate::os::cache::{self, JsonFile};
use crate::os::clock::now;
use crate::report::changes::Baseline;
use crate::report::failing_tests::StillFailing;
use crate::report::{Report, Verdict, render};
use crate::text::secrets::EnvironmentLines;

/// The number is the format's version.
const FOLDER: &str = "history-1";
const MAX_JOBS: usize = 200;
const MAX_BYTES: u64 = 2 << 30;
/// For an app's stdout and stderr together.
pub const MAX_CONSOLE_BYTES: u64 = 16 << 20;
const MAX_LOG_BYTES: u64 = 256 << 20;

pub const BUNDLE: &str = "result.xcresult";
/// `report` adds to this folder after the job has ended, so it is measured at each pruning.
pub const ATTACHMENTS: &str = "attachments";
const ENTRY: &str = "job.json";
/// A longer line of a log is stored in pieces.
const MAX_HELD_BYTES: usize = 1 << 20;
const REPORT: &str = "report.json";
const BASELINE: &str = "baseline.json";
/// Beside the jobs: the highest number of a discarded one. A caller may hold that number, so it is not used again.
const LAST_DISCARDED: &str = "last-discarded";
/// When a job's entry has this modification time, a later job could not be stored. A time is used as the mark
/// because setting it needs no free disk space.
const SUPERSEDED: Duration = Duration::from_secs(1_000);

/// A job's summary, stored apart from its report so that listing jobs is quick.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct JobEntry {
    pub id: u64,
    pub operation: Operation,
    /// The project, or the folder that a command ran in.
    pub project: PathBuf,
    pub scheme: Option<String>,
    /// Unix seconds.
    pub started: f64,
    pub step: String,
    pub ending: Option<Ending>,
    /// The project's tests that were still failing when the job ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub still_failing: Option<StillFailing>,
    /// Until this time the job counts as running, although no xcproof process holds its lock.
    pub detached_until: Option<f64>,
    bytes: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Ending {
    pub verdict: Verdict,
    /// The report's first line.
    pub headline: String,
    pub seconds: f64,
}

#[derive(Clone, Debug, PartialEq)]
pub enum State {
    Running,
    /// Its process died before a verdict.
    Interrupted,
    /// It passed, but a later job could not be stored.
    Superseded,
    Ended(Ending),
}

/// The stored jobs, newest first, each read when it is reached.
pub fn entries() -> impl Iterator<Item = JobEntry> {
    ids().into_iter().filter_map(entry)
}

/// The numbers of the stored jobs, newest first.
pub fn ids() -> Vec<u64> {
    let folders = cache::folder(FOLDER).and_then(fs::read_dir).into_iter().flatten();
    let mut ids: Vec<u64> =
        folders.filter_map(|folder| folder.ok()?.file_name().to_str()?.parse().ok()).collect();
    ids.sort_unstable_by(|a, b| b.cmp(a));
    ids
}

pub fn entry(id: u64) -> Option<JobEntry> {
    read(id, ENTRY)
}

pub fn report(id: u64) -> Option<Report> {
    read(id, REPORT)
}

impl JobEntry {
    /// Whether a later job of this project ended without leaving a record.
    fn is_superseded(&self) -> bool {
        let modified = job_folder(self.id).and_then(|job| job.join(ENTRY).metadata()?.modified());
        modified.is_ok_and(|time| time == UNIX_EPOCH + SUPERSEDED)
    }

    pub fn state(&self) -> State {
        if let Some(ending) = &self.ending {
            let is_outdated = ending.verdict == Verdict::Passed && self.is_superseded();
            return if is_outdated { State::Superseded } else { State::Ended(ending.clone()) };
        }
        if self.detached_until.is_some_and(|until| now() < until) || is_locked(self.id) {
            return State::Running;
        }
        // It may have ended since this entry was read.
        entry(self.id).and_then(|entry| entry.ending).map_or(State::Interrupted, State::Ended)
    }
}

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
        let file = File::options().create(true).append(true).mode(0o600).open(self.log_path()).ok();
        RawLog { file, room: MAX_LOG_BYTES, unended: Vec::new(), environment: Default::default() }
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

/// A job's log, without secrets. It stops at its limit or when the disk is full, and the job goes on.
#[derive(Debug)]
pub struct RawLog {
    file: Option<File>,
    room: u64,
    /// The start of a line is held back, since a secret may span two chunks.
    unended: Vec<u8>,
    environment: EnvironmentLines,
}

impl Drop for RawLog {
    fn drop(&mut self) {
        self.write_lines(self.unended.len());
    }
}

impl RawLog {
    pub fn append(&mut self, chunk: &[u8]) {
        let held = self.unended.len();
        self.unended.extend_from_slice(chunk);
        match memchr::memrchr(b'\n', chunk) {
            Some(last) => self.write_lines(held + last + 1),
            None if held > MAX_HELD_BYTES => self.write_lines(self.unended.len()),
            None => {}
        }
    }

    /// Returns whether the whole log was stored.
    pub fn close(mut self) -> bool {
        self.write_lines(self.unended.len());
        self.file.is_some()
    }

    fn write_lines(&mut self, length: usize) {
        let mut hidden = Vec::with_capacity(length);
        for line in self.unended[..length].split_inclusive(|&byte| byte == b'\n') {
            let (text, ending) = line.split_at(line.trim_ascii_end().len());
            hidden.extend_from_slice(&self.environment.hide(text));
            hidden.extend_from_slice(ending);
        }
        self.unended.drain(..length);
        self.write(&hidden);
    }

    fn write(&mut self, chunk: &[u8]) {
        let Some(file) = &mut self.file else { return };
        let room = self.room.checked_sub(chunk.len() as u64);
        if room.is_none() {
            let _ = writeln!(file, "\n[the log is kept up to {} MB]", MAX_LOG_BYTES >> 20);
        }
        match room.filter(|_| file.write_all(chunk).is_ok()) {
            Some(room) => self.room = room,
            None => self.file = None,
        }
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

fn is_locked(id: u64) -> bool {
    job_folder(id).and_then(File::open).is_ok_and(|folder| folder.try_lock_shared().is_err())
}

/// Deletes the oldest jobs beyond the bounds, but never the newest or a running one.
fn prune() {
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

fn size(folder: &Path) -> u64 {
    let files = walkdir::WalkDir::new(folder).into_iter().flatten();
    files.filter_map(|file| file.metadata().ok()).map(|file| file.len()).sum()
}

pub fn job_folder(id: u64) -> io::Result<PathBuf> {
    Ok(cache::folder(FOLDER)?.join(id.to_string()))
}

fn read<T: DeserializeOwned>(id: u64, name: &str) -> Option<T> {
    JsonFile::at(job_folder(id).ok()?.join(name)).load()
}
