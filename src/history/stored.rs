//! Reads the stored jobs.

use std::fs::{self, File};
use std::io;
use std::path::PathBuf;
use std::time::{Duration, UNIX_EPOCH};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::model::Operation;
use crate::os::cache::{self, JsonFile};
use crate::os::clock::now;
use crate::report::failing_tests::StillFailing;
use crate::report::{Report, Verdict};

/// The number is the format's version.
pub const FOLDER: &str = "history-1";

pub const BUNDLE: &str = "result.xcresult";
/// `report` adds to this folder after the job has ended, so it is measured at each pruning.
pub const ATTACHMENTS: &str = "attachments";
pub const ENTRY: &str = "job.json";
pub const REPORT: &str = "report.json";
/// When a job's entry has this modification time, a later job could not be stored. A time is used as the mark
/// because setting it needs no free disk space.
pub const SUPERSEDED: Duration = Duration::from_secs(1_000);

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
    pub(super) bytes: u64,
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

fn is_locked(id: u64) -> bool {
    job_folder(id).and_then(File::open).is_ok_and(|folder| folder.try_lock_shared().is_err())
}

pub fn job_folder(id: u64) -> io::Result<PathBuf> {
    Ok(cache::folder(FOLDER)?.join(id.to_string()))
}

pub fn read<T: DeserializeOwned>(id: u64, name: &str) -> Option<T> {
    JsonFile::at(job_folder(id).ok()?.join(name)).load()
}
