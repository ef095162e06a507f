//! What one source knows of a run. Logs, result bundles and the bridge all produce this.

use std::path::PathBuf;

use super::attachments::Excerpt;
use super::diagnostic::{Diagnostic, merge_lists};
use super::doubt::Doubt;
use super::test_run::TestRun;

#[derive(Clone, Debug, Default)]
pub struct Evidence {
    pub outcome: Outcome,
    pub errors: Vec<Diagnostic>,
    pub warnings: Vec<Diagnostic>,
    /// Errors that a source counted but did not keep, because of its limit.
    pub unlisted_errors: usize,
    pub unlisted_warnings: usize,
    /// Whether only part of the log was seen. An error that is absent then does not count as fixed.
    pub is_partial: bool,
    /// Whether the build included the test targets.
    pub has_built_tests: bool,
    pub tests: Option<TestRun>,
    pub doubts: Vec<Doubt>,
    /// Why the run was stopped, if it was. It completes "CANCELLED build: …".
    pub cancellation: Option<String>,
    pub excerpts: Vec<Excerpt>,
    /// Sources that changed during the run, whose lines may not be those that were compiled.
    pub edited_files: Vec<PathBuf>,
}

/// How the tool says that it ended, by a banner, an exit status or Xcode's result. When sources differ, the
/// later variant wins.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outcome {
    #[default]
    Unknown,
    Succeeded,
    Failed,
}

impl Evidence {
    pub fn doubtful(doubt: impl Into<Doubt>) -> Self {
        Self { doubts: vec![doubt.into()], ..Self::default() }
    }

    pub fn failed(message: impl Into<String>) -> Self {
        Self {
            outcome: Outcome::Failed,
            errors: vec![Diagnostic::unlocated(message)],
            ..Self::default()
        }
    }

    pub fn doubt(&mut self, doubt: impl Into<Doubt>) {
        self.doubts.push(doubt.into());
    }

    pub fn has_run_tests(&self) -> bool {
        self.tests.as_ref().is_some_and(|run| run.counts().ran() > 0)
    }

    pub fn has_failed_tests(&self) -> bool {
        self.tests.as_ref().is_some_and(|run| run.counts().failed > 0)
    }

    /// Adds what a secondary source knows. Repeated diagnostics are dropped when the run is judged.
    pub fn merge(&mut self, other: Self) {
        self.outcome = self.outcome.max(other.outcome);
        self.unlisted_errors = merge_lists(
            (&mut self.errors, self.unlisted_errors),
            (other.errors, other.unlisted_errors),
        );
        self.unlisted_warnings = merge_lists(
            (&mut self.warnings, self.unlisted_warnings),
            (other.warnings, other.unlisted_warnings),
        );
        self.doubts.extend(other.doubts);
        self.excerpts.extend(other.excerpts);
        match (&mut self.tests, other.tests) {
            (Some(tests), Some(other)) => tests.merge(other),
            (tests @ None, other) => *tests = other,
            (Some(_), None) => {}
        }
    }
}
