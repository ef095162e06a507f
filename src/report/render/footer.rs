//! The end of a report: notes, named tests, coverage, images and warnings.

use std::collections::HashMap;

use super::heading::{first_line, unrun_words};
use super::item::{file_coverage, total_coverage};
use super::paths::{relative, root};
use super::reader::Reader;
use crate::model::Via;
use crate::report::types::{Report, SkipReason, Verdict};
use crate::text;

const SKIP_REASON_BYTES: usize = 2_400;
const ACCEPT_SKIPS: &str = "To accept skips for good, put `allowSkipped: true` under `sessionDefaults:` \
    in the project's config file (.xcproof/config.yaml unless it has another).";

/// The text after the causes, with at most `most` names in each list. It is never cut to make room for
/// causes.
pub fn footer(report: &Report, reader: Reader, most: usize) -> String {
    let root = root(report);
    let pointer = |section: &str| reader.pointer(&format!("section: {section:?}"));
    // A headline holds the first line of the first reason, unless the verdict is FAILED.
    let reasons = report.reasons.iter().enumerate().filter_map(|(index, reason)| {
        let (first, rest) = reason.split_once('\n').unwrap_or((reason, ""));
        let is_in_headline =
            index == 0 && report.verdict != Verdict::Failed && first_line(reason) == first;
        Some(if is_in_headline { rest } else { reason }).filter(|note| !note.is_empty())
    });
    let mut lines =
        Vec::from_iter(reasons.take(4).map(|note| format!("Note: {}", text::shorten(note, 700))));
    if let Some(tests) = &report.tests {
        let unrun = if tests.counts.not_run > tests.disabled {
            tests.not_run_tests.as_slice()
        } else {
            &[]
        };
        // If skips keep the run from passing, show each skip reason.
        let has_reasons = report.verdict == Verdict::Unverified && !tests.skip_reasons.is_empty();
        if has_reasons {
            lines.extend(skip_reasons(&tests.skip_reasons, &pointer("tests")));
        }
        let unrun_title = if unrun_words(report) == "never ran" { "Never ran" } else { "Not run" };
        for (title, names) in [
            ("Still running when it stopped", tests.unfinished_tests.as_slice()),
            ("Passed on retry", tests.flaky_tests.as_slice()),
            ("Skipped", if has_reasons { &[] } else { &tests.skipped_tests }),
            (unrun_title, unrun),
        ] {
            match (names.len(), most) {
                (0, _) => {}
                (amount, 0) => lines.push(format!("{title}: {amount}, in {}.", pointer("tests"))),
                _ => lines
                    .push(format!("{title}: {}.", text::shorten(&text::list(names, most), 600))),
            }
        }
        // Not for a saved log, which has no job and is read without the config file.
        if tests.needs_allow_skipped
            && report.verdict == Verdict::Unverified
            && report.job.is_some()
        {
            lines.push(ACCEPT_SKIPS.to_owned());
        }
    }
    if let Some(coverage) = report.coverage.as_ref().filter(|all| all.executable_lines > 0) {
        // `inspect` did not ask for coverage, so it gets only the total.
        let most = if report.context.recorded.is_some() { 0 } else { most.min(3) };
        let least: Vec<String> =
            coverage.files.iter().take(most).map(|file| file_coverage(file, root)).collect();
        lines.push(
            total_coverage(coverage)
                + &if least.is_empty() {
                    String::new()
                } else {
                    format!(" Least covered: {}.", least.join(", "))
                },
        );
    }
    lines.extend(report.notes.iter().map(|note| text::shorten(note, 1_500).into_owned()));
    lines.extend(
        report.images.iter().map(|image| format!("{}: {}", image.label, image.path.display())),
    );
    if !report.warnings.is_empty() && !report.suppress_warnings {
        lines.push(match most {
            0 => format!("See the warnings with {}.", pointer("warnings")),
            _ => format!(
                "Warnings: {}. See them with {}.",
                text::list(&warnings_by_file(report), most),
                pointer("warnings")
            ),
        });
    }
    if report.verdict != Verdict::Passed && needs_log(report, reader) {
        lines.extend(report.log_path.as_ref().map(|path| format!("Log: {}", path.display())));
    }
    lines.join("\n")
}

/// An agent that has the causes needs no log, which `report` can search. The log of its own command is
/// always named, since the report stands in for that output.
fn needs_log(report: &Report, reader: Reader) -> bool {
    let has_causes =
        !report.failed_tests.is_empty() || report.errors.iter().any(|error| error.line.is_some());
    let is_our_command =
        report.context.via == Some(Via::Xcode) || report.context.via_reason.is_some();
    !(reader == Reader::Mcp && has_causes && is_our_command)
}

/// A line for each reason, with the first of its tests.
fn skip_reasons(reasons: &[SkipReason], pointer: &str) -> Vec<String> {
    let (mut lines, mut bytes) = (Vec::new(), 0);
    for SkipReason { reason, tests } in reasons {
        if bytes > SKIP_REASON_BYTES {
            lines.push(format!(
                "… {}. See {pointer}.",
                text::count(reasons.len() - lines.len(), "more reason")
            ));
            break;
        }
        let names = text::list(tests, if reasons.len() > 5 { 1 } else { 3 });
        let reason = if reason.is_empty() { "no reason given" } else { reason };
        let line =
            format!("Skipped: {} ({}).", text::shorten(&names, 400), text::shorten(reason, 300));
        bytes += line.len();
        lines.push(line);
    }
    lines
}

fn warnings_by_file(report: &Report) -> Vec<String> {
    let mut counts: HashMap<Option<&str>, usize> = HashMap::new();
    for warning in &report.warnings {
        *counts.entry(warning.file.as_deref()).or_default() += 1;
    }
    let mut counts: Vec<(Option<&str>, usize)> = counts.into_iter().collect();
    counts.sort_unstable_by(|a, b| b.1.cmp(&a.1).then(a.0.cmp(&b.0)));
    let describe = |(file, amount): (Option<&str>, usize)| {
        let Some(file) = file.map(|file| relative(file, root(report))) else {
            return format!("{amount} without a file");
        };
        let name = if file.len() > 48 { file.rsplit('/').next().unwrap_or(file) } else { file };
        format!("{} {amount}", text::shorten(name, 60))
    };
    counts.into_iter().map(describe).collect()
}
