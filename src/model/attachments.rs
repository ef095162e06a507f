//! What a report shows beside its verdict and causes.

use std::collections::HashMap;
use std::path::PathBuf;
use std::process::ExitStatus;

use serde::{Deserialize, Serialize};

use super::coverage::Coverage;

/// None of these changes a verdict.
#[derive(Clone, Debug, Default)]
pub struct Attachments {
    /// What was done, for the first line, where counts do not say it.
    pub summary: Option<String>,
    /// Whole sentences that are always shown.
    pub notes: Vec<String>,
    /// Sentences on what the evidence cannot show, which matter only to a pass.
    pub notes_on_pass: Vec<String>,
    /// Lines for beneath a failed test, by its full name.
    pub test_notes: HashMap<String, Vec<String>>,
    pub images: Vec<Image>,
    /// What the app shows, one line for each element.
    pub screen: Vec<String>,
    pub coverage: Option<Coverage>,
    /// Set only when the log is not the job's own.
    pub log_path: Option<PathBuf>,
    pub bundle_path: Option<PathBuf>,
    /// Set only when the work was timed outside the job.
    pub seconds: Option<f64>,
    /// The exit status of a command that ran to its end.
    pub exit: Option<ExitStatus>,
}

/// Lines quoted from elsewhere: the end of a log, a console, a command's output.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Excerpt {
    pub title: String,
    pub lines: Vec<String>,
}

/// A picture that goes with a result.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Image {
    /// What it shows, such as `Snapshot`.
    pub label: String,
    /// The full-size original.
    pub path: PathBuf,
    #[serde(skip)]
    pub media_type: &'static str,
    /// A copy within the limits of clients. The history does not keep it.
    #[serde(skip)]
    pub bytes: Vec<u8>,
}

/// The reply of a tool that is no job and has no verdict.
#[derive(Debug, Default)]
pub struct Answer {
    pub text: String,
    pub images: Vec<Image>,
    pub is_error: bool,
}

impl From<String> for Answer {
    fn from(text: String) -> Self {
        Self { text, ..Self::default() }
    }
}
