//! The scheme and destination that Xcode selected by itself when xcproof opened a project.
//!
//! If the selection differs later, a person or agent chose it. The record is kept on disk, since the project
//! stays open after this process ends.

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::os::cache::{self, JsonFile};

/// The number is the format's version.
const FOLDER: &str = "opened-1";

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct AutomaticSelection {
    pub active_scheme: Option<String>,
    pub active_run_destination: Option<String>,
}

impl AutomaticSelection {
    pub fn load(project: &Path) -> Option<Self> {
        record(project).load()
    }

    /// A failed write is ignored: without the record, the current selection counts as deliberate.
    pub fn store(&self, project: &Path) {
        let _ = record(project).store(self);
    }

    pub fn forget(project: &Path) {
        record(project).remove();
    }

    pub fn has_scheme(&self, active: Option<&str>) -> bool {
        self.active_scheme.is_none() || self.active_scheme.as_deref() == active
    }
}

fn record(project: &Path) -> JsonFile {
    JsonFile::new(FOLDER, cache::name_for(project))
}
