//! A report as JUnit XML. CI systems read only that file, so any verdict but PASSED must appear in it as a
//! failure or error.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;
use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};

use super::failures;
use super::heading::headline;
use super::item::{Detail, diagnostic};
use super::paths::root;
use crate::report::types::{Report, Verdict};
use crate::text;

/// The suite of the case that stands for the run as a whole.
const OWN_SUITE: &str = "xcproof";

pub fn junit(report: &Report) -> Result<String> {
    let mut suites: BTreeMap<String, Vec<TestCase>> = BTreeMap::new();
    let mut add = |name: &str, status: TestCaseStatus, seconds: Option<f64>| {
        let (suite, name) = split_name(name);
        let mut case = TestCase::new(clean(name), status);
        case.set_classname(clean(&suite)).time = seconds.and_then(duration);
        suites.entry(suite).or_default().push(case);
    };
    for test in &report.failed_tests {
        let message = test.failures.first().map_or("failed", |failure| &failure.message);
        let details = failures::whole(test, root(report)).join("\n");
        add(&test.identifier, problem(NonSuccessKind::Failure, message, &details), test.seconds);
    }
    if let Some(tests) = &report.tests {
        for test in &tests.passed_tests {
            add(&test.identifier, TestCaseStatus::success(), test.seconds);
        }
        for name in tests.flaky_tests.iter().chain(&tests.expected_failure_tests) {
            add(name, TestCaseStatus::success(), None);
        }
        let skipped = tests.skip_reasons.iter().map(|group| (&*group.reason, &group.tests));
        for (reason, names) in skipped.chain([("not run", &tests.not_run_tests)]) {
            let mut status = TestCaseStatus::skipped();
            status.set_message(clean(reason));
            names.iter().for_each(|name| add(name, status.clone(), None));
        }
    }

    let is_explained = report.verdict == Verdict::Failed
        && !report.failed_tests.is_empty()
        && report.errors.is_empty();
    let whole = match report.verdict {
        Verdict::Passed => suites.is_empty().then(TestCaseStatus::success),
        _ if is_explained => None,
        _ => Some(problem(NonSuccessKind::Error, &headline(report), &causes(report))),
    };
    if let Some(status) = whole {
        let mut case = TestCase::new(report.operation.name(), status);
        case.set_classname(OWN_SUITE);
        suites.entry(OWN_SUITE.to_owned()).or_default().push(case);
    }

    let mut xml =
        quick_junit::Report::new(clean(report.context.scheme.as_deref().unwrap_or(OWN_SUITE)));
    xml.time = report.seconds.and_then(duration);
    for (name, cases) in suites {
        let mut suite = TestSuite::new(clean(&name));
        suite.add_test_cases(cases);
        xml.add_test_suite(suite);
    }
    Ok(xml.to_string()?)
}

/// `Target/Suite/test()` as `Target.Suite` and `test()`.
fn split_name(name: &str) -> (String, &str) {
    match name.rsplit_once('/') {
        Some((suite, name)) => (suite.replace('/', "."), name),
        None => ("Tests".to_owned(), name),
    }
}

fn causes(report: &Report) -> String {
    let errors =
        report.errors.iter().map(|error| diagnostic(error, "error", root(report), Detail::FULL));
    let excerpts = report.excerpts.iter().flat_map(|excerpt| excerpt.lines.iter().cloned());
    let lines: Vec<String> = report.reasons.iter().cloned().chain(errors).chain(excerpts).collect();
    lines.join("\n")
}

fn problem(kind: NonSuccessKind, message: &str, details: &str) -> TestCaseStatus {
    let mut status = TestCaseStatus::non_success(kind);
    status
        .set_message(clean(message.lines().next().unwrap_or_default()))
        .set_description(clean(details));
    status
}

fn duration(seconds: f64) -> Option<Duration> {
    Duration::try_from_secs_f64(seconds).ok()
}

/// Without secrets, and without the characters that XML forbids even when they are escaped.
fn clean(text: &str) -> String {
    text::sanitized(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}
