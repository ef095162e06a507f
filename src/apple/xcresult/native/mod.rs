//! Reads a result bundle's own storage, from a folder or a zip, without Apple's tools.
//!
//! Apple does not document the format. Fields go by name, and unknown ones are ignored.
//! Everything here blocks, and nothing writes into a bundle.

mod attachments;
mod build_log;
mod console;
mod coverage;
mod files;
mod record;
mod run;
mod steps;
mod storage;
mod test_tree;

use std::path::Path;

use anyhow::Result;

pub use attachments::Attachment;
pub use build_log::{BuildTimings, Timing};
pub use files::{Damaged, enclosing_zip};
pub use run::RecordedRun;

pub use test_tree::FailureDetails;

use crate::model::Coverage;
use record::Record;
use storage::Storage;

pub struct Bundle {
    storage: Storage,
    root: Record,
}

impl Bundle {
    /// `path` is a bundle, a zip or folder that holds one, or `artifact.zip/Name.xcresult`.
    /// The error is [`Damaged`] when there is a bundle but no run can be read from it.
    pub fn open(path: &Path) -> Result<Self> {
        let mut storage = Storage::open(path)?;
        let root = storage.record(&storage.root_id.clone()).map_err(|error| {
            Damaged(format!("the result bundle's root record cannot be read: {error:#}"))
        })?;
        Ok(Self { storage, root })
    }

    /// Differs between any two bundles with different contents.
    pub fn id(&self) -> &str {
        &self.storage.root_id
    }

    /// What could not be read becomes a doubt in the evidence.
    pub fn run(&mut self) -> RecordedRun {
        run::read(&mut self.storage, self.root.root())
    }

    /// `None` when the run gathered none.
    pub fn coverage(&mut self, test_targets: &[String]) -> Result<Option<Coverage>> {
        coverage::read(&mut self.storage, self.root.root(), test_targets)
    }

    pub fn build_timings(&mut self) -> Result<BuildTimings> {
        build_log::timings(&mut self.storage, self.root.root())
    }

    /// What the test runners and the apps under test printed.
    pub fn console(&mut self) -> String {
        console::read(&mut self.storage, self.root.root())
    }

    /// Every attachment, with the full name of its test.
    pub fn attachments(&mut self) -> Result<Vec<(String, Attachment)>> {
        test_tree::attachments(&mut self.storage, self.root.root())
    }

    /// Copies an attachment to `to`, which is removed again if that fails.
    pub fn export(&mut self, attachment: &Attachment, to: &Path) -> Result<()> {
        let copied = self.storage.copy(&attachment.id, &mut fs_err::File::create(to)?);
        copied.inspect_err(|_| drop(std::fs::remove_file(to)))
    }
}
