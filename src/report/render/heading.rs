//! The first two lines of a report: the verdict, and what it is about.

use crate::model::{Operation, Via};
use crate::report::types::{Report, TestSummary, Verdict};
use crate::text::{self, count};

/// `FAILED build: 2 errors, 14 warnings (1 error new, 3 fixed since job 6)`.
pub fn headline(report: &Report) -> String {
    let mut parts: Vec<String> = Vec::new();
    if report.verdict != Verdict::Failed {
        parts.extend(report.reasons.first().map(|reason| first_line(reason)));
    }
    parts.extend(report.summary.as_deref().map(first_line));
    let errors = report.errors.len() + report.unlisted_errors;
    // The summary of a crash or a failed step has named its one error.
    let is_named = errors == 1
        && report.summary.is_some()
        && matches!(report.operation, Operation::Run | Operation::Ui);
    let errors = if is_named { 0 } else { errors };
    let warnings = report.warnings.len() + report.unlisted_warnings;
    let mut counts = vec![(errors, count(errors, "error"))];
    counts.extend(report.tests.iter().flat_map(|tests| test_counts(tests, unrun_words(report))));
    counts.push((warnings, count(warnings, "warning")));
    let counts: Vec<String> =
        counts.into_iter().filter(|(amount, _)| *amount > 0).map(|(_, text)| text).collect();
    parts.extend((!counts.is_empty()).then(|| counts.join(", ")));

    let mut line = format!("{} {}", report.verdict.word(), report.operation.name());
    if !parts.is_empty() {
        line = format!("{line}: {}", parts.join("; "));
    }
    if let Some(changes) = &report.changes {
        let new = [
            (changes.new_errors.min(errors), "error"),
            (changes.new_failures, "failure"),
            (changes.new_warnings, "warning"),
        ];
        let mut told: Vec<String> = new
            .iter()
            .filter(|(amount, _)| *amount > 0)
            .map(|&(amount, noun)| format!("{} new", count(amount, noun)))
            .collect();
        let fixed = changes.fixed_errors + changes.fixed_tests;
        told.extend((fixed > 0).then(|| format!("{fixed} fixed")));
        if !told.is_empty() {
            line = format!("{line} ({} since job {})", told.join(", "), changes.since_job);
        }
    }
    text::printable(&line).into_owned()
}

/// The project, scheme, destination, backend, time and job, as far as they are known.
pub fn context_line(report: &Report) -> String {
    let context = &report.context;
    let is_active_scheme = context.scheme.is_none()
        && context.via == Some(Via::Xcode)
        && report.operation != Operation::Ui;
    let room = if report.verdict == Verdict::Passed { 120 } else { 300 };
    let recorded = context.recorded.as_ref();
    let project = recorded.map_or(&context.project, |recorded| &recorded.project);
    let parts = [
        recorded.map(|recorded| match &recorded.time {
            Some(time) => format!("Recorded {time}"),
            None => "Recorded earlier".to_owned(),
        }),
        project.as_ref().map(|project| project.display().to_string()),
        context.scheme.as_ref().map(|scheme| format!("scheme {scheme}")),
        is_active_scheme.then(|| "Xcode's active scheme".to_owned()),
        context.plan.as_ref().map(|plan| format!("plan {plan}")),
        context.destination.clone(),
        context.configuration.clone(),
        (!context.extra_args.is_empty())
            .then(|| format!("with {}", text::shorten(&context.extra_args.join(" "), room))),
        context.via.as_ref().map(|via| match &context.via_reason {
            Some(reason) => format!("via {via} ({})", first_line(reason)),
            None => format!("via {via}"),
        }),
        report
            .seconds
            .filter(|_| recorded.is_none_or(|run| run.bundle_id.is_some()))
            .map(text::duration),
        report.job.map(|job| format!("job {job}")),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(" · ")
}

/// After a process died, the tests that were still to come never ran.
pub(super) fn unrun_words(report: &Report) -> &'static str {
    let has_unfinished = report.tests.iter().any(|tests| !tests.unfinished_tests.is_empty());
    let has_died = has_unfinished || report.failed_tests.iter().any(|test| test.crashed);
    if has_died { "never ran" } else { "not run" }
}

fn test_counts(tests: &TestSummary, unrun_words: &str) -> [(usize, String); 6] {
    let counts = tests.counts;
    let unrun = counts.not_run.saturating_sub(tests.disabled);
    [
        (counts.failed, format!("{} failed", counts.failed)),
        (counts.passed, format!("{} passed", counts.passed)),
        (counts.expected_failures, count(counts.expected_failures, "expected failure")),
        (counts.skipped, format!("{} skipped", counts.skipped)),
        (unrun, format!("{unrun} {unrun_words}")),
        (tests.disabled, format!("{} disabled", tests.disabled)),
    ]
}

pub(super) fn first_line(text: &str) -> String {
    text::shorten(text.lines().next().unwrap_or_default(), 300).into_owned()
}
