//! The rules from evidence to verdict, the same for every backend. PASSED always rests on
//! something that was seen, never on the absence of a failure.

use std::collections::BTreeMap;

use super::types::{FailedTest, PassedTest, Report, SkipReason, TestSummary, Verdict};
use crate::model::{
    Doubt, Evidence, Expectation, Findings, JobContext, Operation, Outcome, TestCase, TestName,
    TestRun, TestStatus, distinct,
};
use crate::text;

/// How a run without failures falls short of what was asked.
enum Shortfall {
    /// No test ran, or a requested one did not.
    Missing(String),
    /// Tests were skipped or left unrun, which `allowSkipped` accepts.
    LeftOut(String),
}

pub fn judge(operation: Operation, context: JobContext, findings: Findings) -> Report {
    let Findings { mut evidence, expectation, mut attachments } = findings;
    let mut report = Report {
        operation: context.recorded.as_ref().map_or(operation, |recorded| recorded.operation),
        context,
        summary: attachments.summary,
        notes: attachments.notes,
        images: attachments.images,
        screen: attachments.screen,
        coverage: attachments.coverage,
        log_path: attachments.log_path,
        bundle_path: attachments.bundle_path,
        seconds: attachments.seconds,
        exit: attachments.exit,
        ..Report::default()
    };
    let (cancellation, is_partial) = (evidence.cancellation.take(), evidence.is_partial);
    apply_rules(&mut report, evidence, &expectation);
    for test in &mut report.failed_tests {
        test.notes = attachments.test_notes.remove(&test.identifier).unwrap_or_default();
    }
    if let Some(reason) = cancellation {
        (report.verdict, report.reasons) = (Verdict::Cancelled, vec![reason]);
    } else if is_partial {
        let note = "Only part of the output was seen, so there may be more failures.";
        report.notes.push(note.to_owned());
    } else if report.verdict == Verdict::Passed {
        report.notes.extend(attachments.notes_on_pass);
    }
    report
}

/// Fills in the causes and the verdict of a run that was not cancelled.
fn apply_rules(report: &mut Report, mut evidence: Evidence, expectation: &Expectation) {
    if evidence.outcome == Outcome::Succeeded {
        // Scripts and apps can print `error:` in a run that succeeds, so treat those lines as warnings.
        evidence.warnings.append(&mut evidence.errors);
        evidence.unlisted_warnings += std::mem::take(&mut evidence.unlisted_errors);
    }
    report.errors = distinct(evidence.errors);
    report.warnings = distinct(evidence.warnings);
    report.unlisted_errors = evidence.unlisted_errors;
    report.unlisted_warnings = evidence.unlisted_warnings;
    report.excerpts = evidence.excerpts;
    report.reasons = evidence.doubts.iter().map(Doubt::to_string).collect();
    if let Some(run) = &evidence.tests {
        report.failed_tests = run
            .cases
            .iter()
            .filter(|case| case.status.is_failure())
            .map(FailedTest::from)
            .collect();
        report.tests = Some(summarise(run));
    }

    let tests_failed = report.tests.as_ref().is_some_and(|tests| tests.counts.failed > 0);
    if evidence.outcome == Outcome::Failed || !report.errors.is_empty() || tests_failed {
        report.verdict = Verdict::Failed;
        return;
    }
    if report.operation == Operation::Test && report.reasons.is_empty() {
        match shortfall(&evidence.tests.unwrap_or_default(), &expectation.requested) {
            Some(Shortfall::Missing(reason)) => report.reasons.push(reason),
            Some(Shortfall::LeftOut(reason)) if !expectation.allow_skipped => {
                report.reasons.push(format!("{reason}; `allowSkipped` accepts that"));
                report.tests.get_or_insert_default().needs_allow_skipped = true;
            }
            Some(Shortfall::LeftOut(_)) | None => {}
        }
    }
    if evidence.outcome == Outcome::Unknown && report.reasons.is_empty() {
        report.reasons.push("it ended without saying whether it succeeded".to_owned());
    }
    report.verdict = if report.reasons.is_empty() { Verdict::Passed } else { Verdict::Unverified };
}

fn shortfall(run: &TestRun, requested: &[TestName]) -> Option<Shortfall> {
    let counts = run.counts();
    let missing: Vec<String> = run.unmet(requested).iter().map(TestName::to_string).collect();
    if counts.ran() == 0 {
        let asked = if missing.is_empty() {
            String::new()
        } else {
            format!(" (asked for {})", text::list(&missing, 5))
        };
        return Some(Shortfall::Missing(format!("no test ran{asked}")));
    }
    if !missing.is_empty() {
        let names = text::list(&missing, 5);
        return Some(Shortfall::Missing(format!("requested but did not run: {names}")));
    }
    let unrun = counts.not_run.saturating_sub(run.disabled);
    let left_out = match (counts.skipped, unrun) {
        (0, 0) => run.hidden_skips.clone()?,
        (0, unrun) => format!("{} left unrun and not disabled", text::count(unrun, "test")),
        (skipped, _) => format!("{} skipped", text::count(skipped, "test")),
    };
    Some(Shortfall::LeftOut(left_out))
}

fn summarise(run: &TestRun) -> TestSummary {
    let named = |status: TestStatus| -> Vec<String> {
        let name = |case: &TestCase| match case.failures.first() {
            Some(reason) if status == TestStatus::Skipped && !reason.message.is_empty() => {
                format!("{} ({})", case.full_name(), reason.message)
            }
            _ => case.full_name(),
        };
        run.cases.iter().filter(|case| case.status == status).map(name).collect()
    };
    let counts = run.counts();
    TestSummary {
        counts,
        disabled: run.disabled.min(counts.not_run),
        flaky_tests: named(TestStatus::Flaky),
        skipped_tests: named(TestStatus::Skipped),
        expected_failure_tests: named(TestStatus::ExpectedFailure),
        not_run_tests: named(TestStatus::NotRun),
        passed_tests: (run.cases.iter().filter(|case| case.status == TestStatus::Passed))
            .map(|case| PassedTest {
                identifier: case.full_name(),
                display_name: case.display_name.clone().filter(|name| *name != case.identifier),
                seconds: case.seconds,
            })
            .collect(),
        unfinished_tests: run.unfinished.iter().map(TestCase::full_name).collect(),
        skip_reasons: skip_reasons(run),
        needs_allow_skipped: false,
    }
}

fn skip_reasons(run: &TestRun) -> Vec<SkipReason> {
    let mut tests: BTreeMap<&str, Vec<String>> = BTreeMap::new();
    for case in run.cases.iter().filter(|case| case.status == TestStatus::Skipped) {
        let reason = case.failures.first().map_or("", |reason| &reason.message);
        tests.entry(reason).or_default().push(case.full_name());
    }
    tests
        .into_iter()
        .map(|(reason, tests)| SkipReason { reason: reason.to_owned(), tests })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::TestStatus::*;
    use super::*;

    fn verdict(
        outcome: Outcome,
        statuses: &[TestStatus],
        disabled: usize,
        requested: &[&str],
        allow_skipped: bool,
    ) -> Verdict {
        let cases = statuses.iter().enumerate().map(|(index, &status)| TestCase {
            target: Some("T".into()),
            identifier: format!("S/t{index}()"),
            status,
            ..TestCase::default()
        });
        let tests = Some(TestRun { cases: cases.collect(), disabled, ..TestRun::default() });
        let requested = requested.iter().map(|test| test.parse().unwrap()).collect();
        let mut report = Report { operation: Operation::Test, ..Report::default() };
        apply_rules(
            &mut report,
            Evidence { outcome, tests, ..Evidence::default() },
            &Expectation { requested, allow_skipped },
        );
        report.verdict
    }

    #[test]
    fn a_failure_beats_the_word_of_success() {
        assert_eq!(verdict(Outcome::Succeeded, &[Passed, Crashed], 0, &[], true), Verdict::Failed);
        assert_eq!(verdict(Outcome::Failed, &[Passed], 0, &[], true), Verdict::Failed);
    }

    #[test]
    fn missing_evidence_is_never_a_pass() {
        assert_eq!(verdict(Outcome::Unknown, &[Passed], 0, &[], true), Verdict::Unverified);
        assert_eq!(verdict(Outcome::Succeeded, &[], 0, &[], true), Verdict::Unverified);
        assert_eq!(verdict(Outcome::Succeeded, &[Skipped], 0, &[], true), Verdict::Unverified);
        assert_eq!(
            verdict(Outcome::Succeeded, &[Passed, Skipped], 0, &["T/S/t1()"], true),
            Verdict::Unverified
        );
        assert_eq!(
            verdict(Outcome::Succeeded, &[Passed, Skipped], 0, &[], false),
            Verdict::Unverified
        );
        assert_eq!(
            verdict(Outcome::Succeeded, &[Passed, NotRun, NotRun], 1, &[], false),
            Verdict::Unverified
        );
    }

    #[test]
    fn the_words_of_a_doubt_do_not_ask_for_allow_skipped() {
        let evidence = Evidence {
            tests: Some(TestRun::default()),
            ..Evidence::doubtful("a; `allowSkipped` accepts that")
        };
        let report = judge(Operation::Test, JobContext::default(), evidence.into());
        assert!(!report.tests.unwrap().needs_allow_skipped);
    }

    #[test]
    fn healthy_runs_pass() {
        assert_eq!(
            verdict(Outcome::Succeeded, &[Flaky, ExpectedFailure, NotRun], 1, &["T/S"], false),
            Verdict::Passed
        );
        assert_eq!(
            verdict(Outcome::Succeeded, &[Passed, Skipped, NotRun], 0, &[], true),
            Verdict::Passed
        );
    }
}
