//! What Apple's build, test and context tools return. Only what every Xcode sends is required.

use serde::Deserialize;

use crate::model::{
    Diagnostic, Evidence, Failure, Outcome, TestCase, TestCounts, TestRun, TestStatus,
};

/// `BuildProject`.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Build {
    pub build_result: String,
    #[serde(default)]
    pub errors: Vec<Issue>,
    pub full_log_path: Option<String>,
}

/// `GetBuildLog`.
#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct BuildLog {
    pub build_is_running: bool,
    pub build_result: String,
    pub build_log_entries: Vec<BuildLogEntry>,
    pub full_log_path: Option<String>,
    pub truncated: bool,
}

#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct BuildLogEntry {
    pub emitted_issues: Vec<Issue>,
}

/// `XcodeListNavigatorIssues`.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct NavigatorIssues {
    pub issues: Vec<Issue>,
}

/// An error or warning, under either set of names that Apple's tools use for one.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Issue {
    #[serde(alias = "classification")]
    severity: String,
    #[serde(alias = "filePath")]
    path: Option<String>,
    #[serde(alias = "lineNumber")]
    line: Option<i64>,
    message: String,
    vitality: Option<String>,
}

/// `RunAllTests` and `RunSomeTests`.
#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TestResults {
    pub counts: TestCounts,
    #[serde(default)]
    results: Vec<TestRow>,
    summary: Option<String>,
    message: Option<String>,
    pub scheme_name: Option<String>,
    pub active_test_plan_name: Option<String>,
    pub xcresult_bundle_path: Option<String>,
    pub full_console_logs_path: Option<String>,
    pub full_summary_path: Option<String>,
}

/// `GetTestList`.
#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct TestList {
    pub counts: TestListCounts,
    pub tests: Vec<TestRow>,
    pub scheme_name: Option<String>,
    pub active_test_plan_name: Option<String>,
    pub full_test_list_path: Option<String>,
    pub truncated: bool,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct TestListCounts {
    pub disabled: usize,
    pub total: usize,
}

#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct TestRow {
    target_name: Option<String>,
    identifier: String,
    state: String,
    pub is_enabled: Option<bool>,
    error_messages: Vec<String>,
    /// The name of `errorMessages` up to Xcode 26.4.
    errors: Vec<String>,
}

/// `XcodeListSchemes`.
#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Schemes {
    pub active_scheme_name: Option<String>,
    pub schemes: Vec<Scheme>,
    pub full_scheme_list_path: Option<String>,
    pub truncated: bool,
}

#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Scheme {
    pub name: String,
    disambiguated_name: Option<String>,
    pub is_active: bool,
}

/// `XcodeListTestPlans`.
#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Plans {
    pub scheme_name: Option<String>,
    pub active_test_plan_name: Option<String>,
    pub test_plans: Vec<Plan>,
    pub truncated: bool,
}

#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Plan {
    pub name: String,
    /// Set only when several plans share the name.
    pub path: Option<String>,
    pub is_active: bool,
}

/// `XcodeListRunDestinations`.
#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Destinations {
    pub active_scheme_name: Option<String>,
    pub active_destination_display_title: Option<String>,
    pub destinations: Vec<RunDestination>,
    pub full_run_destination_list_path: Option<String>,
    pub truncated: bool,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct RunDestination {
    pub display_title: String,
    pub os_version: Option<String>,
    pub platform_identifier: Option<String>,
    pub is_eligible: Option<bool>,
    pub ineligibility_message: Option<String>,
    pub is_generic_device: bool,
    pub is_simulator: bool,
}

/// Reads Xcode's `buildResult` sentence. Anything but a clear success or failure is `Unknown`.
pub fn outcome(build_result: &str) -> Outcome {
    let sentence = build_result.to_lowercase();
    let words: Vec<&str> = sentence.split(|c: char| !c.is_alphanumeric()).collect();
    let has_any = |wanted: &[&str]| words.iter().any(|word| wanted.contains(word));
    if has_any(&["failed"]) {
        Outcome::Failed
    } else if has_any(&["succeeded", "successfully"])
        && !has_any(&["not", "t", "cancelled", "canceled", "stopped"])
    {
        Outcome::Succeeded
    } else {
        Outcome::Unknown
    }
}

/// Sorts issues into errors and warnings, leaving out remarks and stale issues from an earlier build.
pub fn issues(issues: impl IntoIterator<Item = Issue>) -> Evidence {
    let mut evidence = Evidence::default();
    for issue in issues.into_iter().filter(|issue| issue.vitality.as_deref() != Some("stale")) {
        let severity = issue.severity.to_lowercase();
        let list = if severity.contains("warning") {
            &mut evidence.warnings
        } else if severity.contains("error") {
            &mut evidence.errors
        } else {
            continue;
        };
        let file = issue.path.filter(|path| !path.is_empty());
        // Xcode 26 always sends a line, even for an issue that has none.
        let line = issue
            .line
            .and_then(|line| u32::try_from(line).ok())
            .filter(|&line| line > 0 && file.is_some());
        list.push(Diagnostic { file, line, ..Diagnostic::unlocated(issue.message) });
    }
    evidence
}

impl TestResults {
    /// Xcode's summary, if it says that the run was cut short. The real wording is unknown, so several words
    /// match.
    pub fn interruption(&self) -> Option<&str> {
        let is_stop = |word: &str| {
            ["cancelled", "canceled", "aborted"]
                .contains(&word.trim_end_matches(['.', ',', ':', ';']))
        };
        let mut sentences = self.summary.iter().chain(&self.message);
        sentences
            .find(|said| said.to_lowercase().split_whitespace().any(is_stop))
            .map(String::as_str)
    }

    pub fn run(&self) -> TestRun {
        // A row whose state is not recognised is dropped. The totals still count it.
        let cases = self
            .results
            .iter()
            .filter_map(|row| Some(TestCase { status: row.status()?, ..row.case() }));
        TestRun::with_totals(cases.collect(), self.counts)
    }
}

impl TestRow {
    pub fn case(&self) -> TestCase {
        let failures = self
            .error_messages
            .iter()
            .chain(&self.errors)
            .map(|message| failure(message, &self.identifier));
        TestCase {
            target: self.target_name.clone(),
            identifier: self.identifier.clone(),
            failures: failures.collect(),
            ..TestCase::default()
        }
    }

    fn status(&self) -> Option<TestStatus> {
        let state = self.state.to_lowercase();
        let has_crashed = || {
            self.error_messages
                .iter()
                .chain(&self.errors)
                .any(|message| message.contains("crashed with signal"))
        };
        Some(match state.as_str() {
            "passed" => TestStatus::Passed,
            "failed" if has_crashed() => TestStatus::Crashed,
            "failed" => TestStatus::Failed,
            _ if is_unrun(&state) => TestStatus::NotRun,
            _ if state.starts_with("expected") => TestStatus::ExpectedFailure,
            _ if state.starts_with("skip") => TestStatus::Skipped,
            _ => return None,
        })
    }
}

/// Whether a test's `state` is Xcode's word for one that did not run.
pub fn is_unrun(state: &str) -> bool {
    state.eq_ignore_ascii_case("no result")
}

impl Scheme {
    /// The name that selects this scheme and no other.
    pub fn handle(&self) -> &str {
        self.disambiguated_name.as_deref().unwrap_or(&self.name)
    }
}

impl Plan {
    pub fn handle(&self) -> &str {
        self.path.as_deref().unwrap_or(&self.name)
    }
}

/// Splits `<navigator path>:<line> <identifier>: <text>`.
fn failure(message: &str, identifier: &str) -> Failure {
    let located = message.split_once(&format!(" {identifier}: ")).and_then(|(place, text)| {
        let (file, line) = place.rsplit_once(':')?;
        Some(Failure {
            file: Some(file.to_owned()),
            line: Some(line.parse().ok()?),
            message: text.to_owned(),
        })
    });
    located.unwrap_or_else(|| Failure::unlocated(message))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_plain_word_of_success_is_one() {
        assert_eq!(outcome("The project built successfully."), Outcome::Succeeded);
        assert_eq!(outcome("The build succeeded"), Outcome::Succeeded);
        assert_eq!(outcome("The build failed; errors are summarized."), Outcome::Failed);
        for unclear in [
            "",
            "The build was cancelled.",
            "It did not finish successfully",
            "It didn't end successfully",
            "Ended unsuccessfully",
        ] {
            assert_eq!(outcome(unclear), Outcome::Unknown, "{unclear}");
        }
    }

    #[test]
    fn a_test_message_gives_up_its_place() {
        let split = failure("My App/A: B.swift:5 S/t(a:): x: 1 S/t(a:): y", "S/t(a:)");
        assert_eq!(
            (split.file.as_deref(), split.line, split.message.as_str()),
            (Some("My App/A: B.swift"), Some(5), "x: 1 S/t(a:): y")
        );
        assert_eq!(failure("Test crashed with signal trap.", "S/t()").file, None);
    }
}
