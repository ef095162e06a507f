//! One test and how it ended.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::diagnostic::Diagnostic;
use super::test_name::{TestName, bare, same_target, suffixes};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct TestCase {
    pub target: Option<String>,
    /// `Suite/test()`, without the target.
    pub identifier: String,
    /// The name that Swift Testing shows instead, if any.
    pub display_name: Option<String>,
    pub status: TestStatus,
    /// For a skipped test, the reason.
    pub failures: Vec<Failure>,
    /// What a failed test printed, where that can be told from other tests' output.
    pub output: Vec<String>,
    pub seconds: Option<f64>,
    pub runs: Runs,
}

/// How often a repeated test ran. Both are 0 where the source does not say.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Runs {
    pub total: u32,
    pub failed: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum TestStatus {
    Passed,
    /// Failed, then passed on a retry.
    Flaky,
    ExpectedFailure,
    Skipped,
    Failed,
    Crashed,
    #[default]
    NotRun,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Failure {
    pub file: Option<String>,
    pub line: Option<u32>,
    pub message: String,
}

impl From<Failure> for Diagnostic {
    fn from(Failure { file, line, message }: Failure) -> Self {
        Self { file, line, ..Self::unlocated(message) }
    }
}

impl Failure {
    /// Starts the line of a message that gives the arguments of a parameterised test.
    pub const ARGUMENTS: &str = "\narguments: ";

    pub fn unlocated(message: impl Into<String>) -> Self {
        Self { message: message.into(), ..Self::default() }
    }

    /// The message without the line of [`Self::ARGUMENTS`], and the arguments.
    pub fn split_arguments(&self) -> (String, Option<&str>) {
        let Some((before, rest)) = self.message.rsplit_once(Self::ARGUMENTS) else {
            return (self.message.clone(), None);
        };
        let (arguments, after) = rest.split_at(rest.find('\n').unwrap_or(rest.len()));
        (format!("{before}{after}"), Some(arguments))
    }
}

impl TestStatus {
    pub fn is_failure(self) -> bool {
        matches!(self, Self::Failed | Self::Crashed)
    }

    pub fn ran(self) -> bool {
        !matches!(self, Self::Skipped | Self::NotRun)
    }
}

impl TestCase {
    /// `Target/Suite/test()`, which can be passed back to run it.
    pub fn full_name(&self) -> String {
        match &self.target {
            Some(target) => format!("{target}/{}", self.identifier),
            None => self.identifier.clone(),
        }
    }

    /// Whether a log gave it a name that only Swift Testing uses: a display name, or a function without its suite.
    pub fn has_short_name(&self) -> bool {
        self.display_name.is_some() || !self.identifier.contains('/')
    }

    /// Adds what another source knows of the same test.
    pub fn absorb(&mut self, other: &mut Self) {
        if other.status.is_failure()
            && !matches!(self.status, TestStatus::Flaky | TestStatus::Crashed)
        {
            self.status = other.status;
        }
        if self.failures.is_empty() {
            self.failures = std::mem::take(&mut other.failures);
        }
        if self.output.is_empty() {
            self.output = std::mem::take(&mut other.output);
        }
        if self.status == TestStatus::Crashed && other.status == TestStatus::Crashed {
            // Only a log has the frames of a crash.
            let has_frames = |failure: &&Failure| failure.message.contains("\nat ");
            if !self.failures.iter().any(|failure| has_frames(&failure)) {
                self.failures.extend(other.failures.iter().filter(has_frames).cloned());
            }
        }
        // Up to Xcode 26 a bundle gives only the file's name.
        let paths = other.failures.iter().rev().filter_map(|failure| failure.file.as_deref());
        let paths: HashMap<&str, &str> =
            paths.flat_map(|path| suffixes(path).map(move |suffix| (suffix, path))).collect();
        if paths.is_empty() {
            return;
        }
        for file in self.failures.iter_mut().filter_map(|failure| failure.file.as_mut()) {
            if let Some(&path) = paths.get(file.as_str()) {
                path.clone_into(file);
            }
        }
    }
}

impl TestName {
    pub fn covers(&self, case: &TestCase) -> bool {
        let rest = bare(&case.identifier).strip_prefix(bare(&self.identifier));
        // A function named without parentheses may have parameters.
        let has_parameters = |rest: &str| rest.starts_with('(') && !self.identifier.ends_with(')');
        let is_within = self.identifier.is_empty()
            || rest.is_some_and(|rest| {
                rest.is_empty() || rest.starts_with('/') || has_parameters(rest)
            });
        is_within && case.target.as_ref().is_none_or(|target| same_target(target, &self.target))
    }
}
