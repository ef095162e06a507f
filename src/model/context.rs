//! What a job ran on, and through which tool.

use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::operation::Operation;

/// What a verdict is about. Anything unknown is left out.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct JobContext {
    pub project: Option<PathBuf>,
    pub scheme: Option<String>,
    pub plan: Option<String>,
    pub destination: Option<String>,
    pub configuration: Option<String>,
    pub extra_args: Vec<String>,
    pub via: Option<Via>,
    /// Why that backend, when it is not the bridge.
    pub via_reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub recorded: Option<Recorded>,
    /// As a test call's own argument spelt it, so that `onlyFailed` can ask for the same.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub asked_destination: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub asked_configuration: Option<String>,
}

/// Whose run it was and when, for one that `inspect` read.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Recorded {
    pub operation: Operation,
    /// The project's path on the machine that ran it.
    pub project: Option<PathBuf>,
    /// When it began, on that machine's clock.
    pub time: Option<String>,
    /// Shows whether the bundle at a path is still the one that was read.
    pub bundle_id: Option<String>,
}

/// What did the work.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Via {
    Xcode,
    #[serde(rename = "xcodebuild")]
    Xcodebuild,
    #[serde(rename = "swift")]
    Swift,
    #[serde(rename = "AXe")]
    Axe,
}

impl fmt::Display for Via {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
