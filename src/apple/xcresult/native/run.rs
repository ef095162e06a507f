//! The actions of a bundle as evidence: how each ended, its issues and its tests.

use std::collections::{HashMap, HashSet};

use chrono::{DateTime, FixedOffset};

use super::record::{Record, Value};
use super::storage::Storage;
use super::test_tree::{self, FailureDetails, Tests};
use super::{build_log, console};
use crate::apple::crash_report::CrashReport;
use crate::apple::xcresult::build_results::issue_at;
use crate::model::{
    Diagnostic, Evidence, Failure, JobContext, Operation, Outcome, TestCase, TestRun, TestStatus,
    device_title,
};
use crate::{log, text};

/// How many of a run's errors are searched for the words of another.
const COMPARED_ERRORS: usize = 20;

#[derive(Debug, Default)]
pub struct RecordedRun {
    pub evidence: Evidence,
    /// `Build` or `Test`.
    pub operation: Operation,
    /// The project's path is that of the machine that made the bundle.
    pub context: JobContext,
    pub started: Option<DateTime<FixedOffset>>,
    pub seconds: Option<f64>,
    /// Counts retries, arguments, plan configurations and devices.
    pub test_runs: usize,
    pub failure_details: Vec<FailureDetails>,
}

pub fn read(storage: &mut Storage, root: Value) -> RecordedRun {
    let actions: Vec<Value> = root.list("actions").collect();
    let mut evidence = Evidence::default();
    let (trees, problem) = test_tree::load(storage, root);
    let mut tests =
        test_tree::read(storage, &trees).unwrap_or_else(|error| Tests::doubtful(error.to_string()));
    evidence.doubts.extend(problem.into_iter().chain(tests.doubt.take()).map(Into::into));
    drop(trees);

    let mut was_cancelled = false;
    for result in
        actions.iter().flat_map(|action| [action.get("buildResult"), action.get("actionResult")])
    {
        let status = result.text("status");
        match &*status {
            "succeeded" => evidence.outcome = evidence.outcome.max(Outcome::Succeeded),
            "failed" | "failedToStart" => evidence.outcome = Outcome::Failed,
            "cancelled" => was_cancelled = true,
            "notRequested" => {}
            _ => evidence.doubt(format!(
                "an action ended as `{}`, which xcproof does not know",
                text::shorten(&status, 40)
            )),
        }
        add_issues(&mut evidence, result.get("issues"), status == "succeeded");
    }
    if actions.is_empty() {
        add_issues(&mut evidence, root.get("issues"), false);
        evidence.doubt("the result bundle records no build and no test run");
    } else if actions.iter().all(|action| action.text("title").starts_with("Clean")) {
        evidence.doubt("the result bundle records only a clean, and no build");
    }
    add_listed_failures(&mut tests, &actions, !evidence.doubts.is_empty());
    add_errors_outside_tests(&mut evidence.errors, tests.errors);
    log::drop_wrappers(&mut evidence.errors);
    build_log::explain_failures(storage, &actions, &mut evidence);
    explain_crashes(storage, root, &tests.cases, &mut tests.details, &mut evidence);

    let has_failed_test = tests.cases.iter().any(|case| case.status.is_failure());
    let has_failed = evidence.outcome == Outcome::Failed
        || evidence.errors.iter().any(|error| error.line.is_some())
        || has_failed_test;
    if !evidence.errors.is_empty() {
        evidence.outcome = Outcome::Failed;
    } else if has_failed && !has_failed_test && evidence.excerpts.is_empty() {
        evidence.doubt("Xcode marked the run as failed, but recorded no error and no failed test");
    }
    if was_cancelled && !has_failed {
        evidence.cancellation = Some("the run was stopped before it ended".to_owned());
    } else if was_cancelled && !tests.cases.is_empty() {
        evidence.doubt("the run was cancelled, so some tests may not have run");
    }
    let context = context(storage, root);
    if storage.is_altered {
        evidence.doubt("the result bundle is damaged: a record does not match its checksum");
    }
    let is_test = actions.iter().any(|action| {
        let result = action.get("actionResult");
        result.get("testsRef").exists()
            || action.text("schemeCommandName") == "Test" && result.text("status") != "notRequested"
    });
    evidence.tests = is_test.then(|| TestRun { cases: tests.cases, ..TestRun::default() });
    let started = actions.iter().filter_map(|action| action.date("startedTime")).min();
    let ended = actions.iter().filter_map(|action| action.date("endedTime")).max();
    RecordedRun {
        evidence,
        operation: if is_test { Operation::Test } else { Operation::Build },
        context,
        started,
        seconds: started
            .zip(ended)
            .map(|(started, ended)| (ended - started).as_seconds_f64().max(0.0)),
        test_runs: tests.runs,
        failure_details: tests.details,
    }
}

fn add_issues(evidence: &mut Evidence, issues: Value, has_succeeded: bool) {
    // A script can print `error:` in a build that Xcode calls good.
    let errors = if has_succeeded { &mut evidence.warnings } else { &mut evidence.errors };
    errors.extend(issues.list("errorSummaries").map(issue));
    for kind in ["warningSummaries", "analyzerWarningSummaries", "testWarningSummaries"] {
        evidence.warnings.extend(issues.list(kind).map(issue));
    }
}

fn issue(summary: Value) -> Diagnostic {
    let url = summary.get("documentLocationInCreatingWorkspace").text("url");
    issue_at(&url, summary.text("message").into_owned())
}

/// Adds the failures that the actions list and the tree of tests does not explain.
fn add_listed_failures(tests: &mut Tests, actions: &[Value], is_tree_incomplete: bool) {
    let mut unexplained: HashMap<String, usize> = HashMap::new();
    for (index, case) in tests.cases.iter().enumerate() {
        if case.status.is_failure() && case.failures.is_empty() {
            unexplained.insert(case.identifier.replace('/', "."), index);
        }
    }
    let has_failed_run = !tests.messages.is_empty() || !unexplained.is_empty();
    for result in actions.iter().map(|action| action.get("actionResult")) {
        // The list keeps failures that passed on retry, which only the tree tells apart.
        let may_be_retried = is_tree_incomplete && result.text("status") == "succeeded";
        for summary in result.get("issues").list("testFailureSummaries") {
            let issue = issue(summary);
            if tests.messages.contains(&issue.message) && summary.get("testCaseName").exists() {
                continue;
            }
            let Some(name) = summary.string("testCaseName") else {
                tests.errors.extend((!tests.messages.contains(&issue.message)).then_some(issue));
                continue;
            };
            if !unexplained.contains_key(&name) && (has_failed_run || may_be_retried) {
                continue;
            }
            let index = *unexplained.entry(name).or_insert_with_key(|name| {
                let identifier = name.replacen('.', "/", 1);
                tests.cases.push(TestCase {
                    identifier,
                    status: TestStatus::Failed,
                    ..TestCase::default()
                });
                tests.cases.len() - 1
            });
            let Diagnostic { file, line, message, .. } = issue;
            tests.cases[index].failures.push(Failure { file, line, message });
        }
    }
}

/// An action's own errors often quote these: `Shop encountered an error (…)`.
fn add_errors_outside_tests(errors: &mut Vec<Diagnostic>, mut outside: Vec<Diagnostic>) {
    let quoting: Vec<_> = errors
        .iter()
        .take(COMPARED_ERRORS)
        .map(|error| text::shorten(&error.message, 8_000))
        .collect();
    outside.retain(|new| !quoting.iter().any(|message| message.contains(&new.message)));
    errors.append(&mut outside);
}

/// Adds the frames of a crash report that is attached to a test, and the cause that the console gives.
fn explain_crashes(
    storage: &mut Storage,
    root: Value,
    cases: &[TestCase],
    details: &mut [FailureDetails],
    evidence: &mut Evidence,
) {
    for details in details {
        let case = &cases[details.case];
        let mut reports = details
            .crash_reports
            .iter()
            .filter_map(|attachment| CrashReport::parse(&storage.bytes(&attachment.id).ok()?).ok());
        // The system can attach the report of any process that died during the test.
        let is_own = |report: &CrashReport| {
            report.hosts_tests
                || case.failures.iter().any(|failure| report.is_named_in(&failure.message))
        };
        details.crash = reports.find(is_own).as_ref().map(CrashReport::error);
    }
    let has_runner_died =
        evidence.errors.iter().any(|error| error.message.contains(" encountered an error"));
    if has_runner_died || cases.iter().any(|case| case.status == TestStatus::Crashed) {
        evidence.excerpts.extend(log::crash_cause(console::read(storage, root).as_bytes()));
    }
}

fn context(storage: &mut Storage, root: Value) -> JobContext {
    let record = root.reference("metadataRef").and_then(|id| storage.record(&id).ok());
    let metadata = record.as_ref().map(Record::root).unwrap_or_default();
    let all = |name: &dyn Fn(Value) -> Option<String>| {
        let mut seen = HashSet::new();
        let names = root.list("actions").filter_map(name).filter(|name| seen.insert(name.clone()));
        let names = text::list(&names.collect::<Vec<_>>(), 3);
        (!names.is_empty()).then(|| text::shorten(&names, 200).into_owned())
    };
    let scheme = metadata.get("schemeIdentifier").string("entityName");
    let scheme = scheme.map(|scheme| text::shorten(&scheme, 200).into_owned());
    let project = metadata.string("creatingWorkspaceFilePath").filter(|path| path.len() <= 1_024);
    JobContext {
        project: project.map(Into::into),
        // A scheme without a plan records its own name as the plan's.
        plan: all(&|action| action.string("testPlanName"))
            .filter(|plan| Some(plan) != scheme.as_ref()),
        scheme,
        destination: all(&|action| {
            let destination = action.get("runDestination");
            let version = destination.get("targetDeviceRecord").string("operatingSystemVersion");
            Some(device_title(&destination.string("displayName")?, version.as_deref()))
        }),
        ..JobContext::default()
    }
}
