//! Which app a job was about, for later calls and other processes.

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::history;
use crate::job::Job;
use crate::os::cache::JsonFile;

const IN_JOB: &str = "app.json";

/// An app in a simulator.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct AppRecord {
    pub udid: String,
    pub pid: i32,
    pub name: String,
    /// The `run` job that launched it, whose folder holds its console.
    pub launch_job: Option<u64>,
}

impl AppRecord {
    /// The app that `run` last launched on a simulator. It may have ended.
    pub fn last_launched(udid: &str) -> Option<Self> {
        last_launch(udid).load()
    }

    pub fn of_job(job: u64) -> Option<Self> {
        Self::in_folder(&history::job_folder(job).ok()?)
    }

    pub fn in_folder(job_folder: &Path) -> Option<Self> {
        JsonFile::at(job_folder.join(IN_JOB)).load()
    }

    /// Records the app that `job` has just launched.
    pub fn store_launch(job: &Job, udid: &str, pid: Option<i32>, name: &str) {
        let Some(pid) = pid else { return };
        let app =
            Self { udid: udid.to_owned(), pid, name: name.to_owned(), launch_job: Some(job.id) };
        app.store(&job.folder());
        let _ = last_launch(udid).store(&app);
    }

    pub fn forget_launch(&self) {
        last_launch(&self.udid).remove();
    }

    pub fn store(&self, job_folder: &Path) {
        let _ = JsonFile::at(job_folder.join(IN_JOB)).store(self);
    }
}

fn last_launch(udid: &str) -> JsonFile {
    JsonFile::new("ui-1", format!("{udid}.app.json"))
}
