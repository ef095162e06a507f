//! A report, as `--json` prints it and the history stores it.

use std::path::PathBuf;
use std::process::ExitStatus;

use serde::{Deserialize, Serialize};

use crate::model::{
    Coverage, Diagnostic, Excerpt, Failure, Image, JobContext, Operation, Runs, TestCase,
    TestCounts, TestStatus,
};
use crate::text::secrets;

/// The whole answer to one operation. This is what `--json` prints and what the history stores,
/// so fields may be added but never renamed.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Report {
    pub verdict: Verdict,
    pub operation: Operation,
    /// What was done, for the first line, where counts do not say it: the preview drawn, the app launched.
    pub summary: Option<String>,
    /// Why the verdict is not PASSED, beyond errors and failed tests. The first goes in the first line.
    pub reasons: Vec<String>,
    pub context: JobContext,
    pub job: Option<u64>,
    pub seconds: Option<f64>,
    pub errors: Vec<Diagnostic>,
    pub warnings: Vec<Diagnostic>,
    /// Counted in a log beyond the limit on how many are kept.
    pub unlisted_errors: usize,
    pub unlisted_warnings: usize,
    pub failed_tests: Vec<FailedTest>,
    pub tests: Option<TestSummary>,
    pub coverage: Option<Coverage>,
    pub changes: Option<Changes>,
    /// Whole sentences that are always shown.
    pub notes: Vec<String>,
    pub excerpts: Vec<Excerpt>,
    pub log_path: Option<PathBuf>,
    pub bundle_path: Option<PathBuf>,
    pub images: Vec<Image>,
    /// What the app shows, one line for each element.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub screen: Vec<String>,
    /// Leaves warnings out of the text, apart from their number.
    #[serde(skip)]
    pub suppress_warnings: bool,
    /// The exit status of the command that `exec` ran.
    #[serde(skip)]
    pub exit: Option<ExitStatus>,
}

impl Report {
    /// Hides secrets in what the report quotes. Names and paths stay, since later runs look them up.
    pub fn hide_secrets(&mut self) {
        let diagnostics = self.errors.iter_mut().chain(&mut self.warnings);
        let diagnostics =
            diagnostics.flat_map(|each| each.notes.iter_mut().chain([&mut each.message]));
        let tests = self.failed_tests.iter_mut().flat_map(|test| {
            let messages = test.failures.iter_mut().map(|failure| &mut failure.message);
            messages.chain(&mut test.output).chain(&mut test.notes)
        });
        let excerpts = self.excerpts.iter_mut().flat_map(|excerpt| &mut excerpt.lines);
        for text in diagnostics.chain(tests).chain(excerpts).chain(&mut self.reasons) {
            *text = secrets::hide(text);
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Passed,
    Failed,
    #[default]
    Unverified,
    Cancelled,
}

impl Verdict {
    pub fn word(self) -> &'static str {
        match self {
            Self::Passed => "PASSED",
            Self::Failed => "FAILED",
            Self::Unverified => "UNVERIFIED",
            Self::Cancelled => "CANCELLED",
        }
    }

    pub fn exit_status(self) -> u8 {
        match self {
            Self::Passed => 0,
            Self::Failed => 1,
            Self::Unverified | Self::Cancelled => 3,
        }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct FailedTest {
    pub identifier: String,
    pub crashed: bool,
    pub failures: Vec<Failure>,
    /// What it printed, where that can be told from other tests' output.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub output: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seconds: Option<f64>,
    /// How often it ran and failed, if it was repeated.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub runs: Option<Runs>,
    /// What its result bundle adds: the steps before the failure, a recording, a crash's frames.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
}

impl From<&TestCase> for FailedTest {
    fn from(case: &TestCase) -> Self {
        Self {
            identifier: case.full_name(),
            crashed: case.status == TestStatus::Crashed,
            failures: case.failures.clone(),
            output: case.output.clone(),
            seconds: case.seconds,
            runs: Some(case.runs).filter(|runs| runs.total > 1 && runs.failed > 0),
            ..Self::default()
        }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct PassedTest {
    pub identifier: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub display_name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seconds: Option<f64>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct SkipReason {
    /// Empty for the tests that gave none.
    pub reason: String,
    pub tests: Vec<String>,
}

/// The counts of a test run, with the names of the tests that did not fail.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct TestSummary {
    #[serde(flatten)]
    pub counts: TestCounts,
    pub disabled: usize,
    pub flaky_tests: Vec<String>,
    pub skipped_tests: Vec<String>,
    pub expected_failure_tests: Vec<String>,
    pub not_run_tests: Vec<String>,
    pub passed_tests: Vec<PassedTest>,
    /// The tests in progress when the run was cancelled or its process ended.
    pub unfinished_tests: Vec<String>,
    pub skip_reasons: Vec<SkipReason>,
    /// Whether only `allowSkipped` is lacking for a pass.
    pub needs_allow_skipped: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Changes {
    pub since_job: u64,
    pub new_errors: usize,
    pub fixed_errors: usize,
    pub new_warnings: usize,
    pub new_failures: usize,
    pub fixed_tests: usize,
}
