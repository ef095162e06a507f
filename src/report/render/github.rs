//! A report for GitHub Actions: annotations on the code, and the step's summary.

use std::path::Path;

use super::heading::headline;
use super::paths::{relative, root};
use crate::model::Diagnostic;
use crate::report::types::{Report, Verdict};
use crate::text;

/// GitHub shows no more than this many errors, and as many warnings, for one step.
const MAX_ANNOTATIONS: usize = 10;
const MAX_MESSAGE_BYTES: usize = 4_000;

/// Workflow commands, one a line. GitHub finds a file by its path relative to `workspace`.
pub fn annotations(report: &Report, workspace: Option<&Path>) -> String {
    let root = root(report);
    let command = |level: &str, title: Option<&str>, diagnostic: &Diagnostic| {
        let file = diagnostic.file.as_ref().map(|file| root.unwrap_or(Path::new("")).join(file));
        let file = file.map(|file| relative(&file.to_string_lossy(), workspace).to_owned());
        let properties = [
            ("file", file),
            ("line", diagnostic.line.map(|line| line.to_string())),
            ("col", diagnostic.column.map(|column| column.to_string())),
            ("title", title.map(str::to_owned)),
        ];
        let properties: Vec<String> = properties
            .into_iter()
            .filter_map(|(name, value)| Some(format!("{name}={}", escape_property(&value?))))
            .collect();
        let space = if properties.is_empty() { "" } else { " " };
        let lines = [std::slice::from_ref(&diagnostic.message), &diagnostic.notes].concat();
        format!("::{level}{space}{}::{}\n", properties.join(","), escape(&lines.join("\n")))
    };
    let errors = report.errors.iter().map(|error| command("error", None, error));
    let tests = report.failed_tests.iter().map(|test| {
        let located = test.failures.iter().find(|failure| failure.file.is_some());
        let mut place =
            Diagnostic::from(located.or(test.failures.first()).cloned().unwrap_or_default());
        if place.message.is_empty() {
            place.message = "failed".to_owned();
        }
        command("error", Some(&test.identifier), &place)
    });
    let mut commands: Vec<String> = errors.chain(tests).take(MAX_ANNOTATIONS).collect();
    if commands.is_empty() && report.verdict != Verdict::Passed {
        commands.push(command("error", None, &Diagnostic::unlocated(headline(report))));
    }
    let warnings = report.warnings.iter().filter(|_| !report.suppress_warnings);
    commands.extend(warnings.take(MAX_ANNOTATIONS).map(|each| command("warning", None, each)));
    commands.concat()
}

/// Markdown. All recorded text is inside a fence that it cannot close.
pub fn summary(report: &Report, text: &str) -> String {
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run.max(2) + 1);
    format!(
        "### {} {}\n\n{fence}text\n{text}\n{fence}\n\n",
        report.verdict.word(),
        report.operation.name()
    )
}

/// Defuses workflow commands, so that a test's message cannot control the runner. The runner obeys
/// `::command::` at the start of a line, and `##[command]` anywhere.
pub fn without_commands(text: &str) -> String {
    let lines = text.split('\n').map(|line| match line.trim_start().strip_prefix("::") {
        Some(_) => line.replacen("::", ": :", 1),
        None => line.to_owned(),
    });
    lines.collect::<Vec<_>>().join("\n").replace("##[", "## [")
}

fn escape(message: &str) -> String {
    text::shorten(&text::sanitized(message), MAX_MESSAGE_BYTES)
        .replace('%', "%25")
        .replace('\n', "%0A")
}

fn escape_property(value: &str) -> String {
    escape(value).replace(':', "%3A").replace(',', "%2C")
}
