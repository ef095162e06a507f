//! A report laid out as rows of a given width.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::jobs::one_line;
use crate::model::Diagnostic;
use crate::report::{Report, Verdict, render};
use crate::text;

/// A compiler can print a whole command line as one message.
const MAX_MESSAGE_BYTES: usize = 8_000;
const OUTPUT_LINES: usize = 20;

#[derive(Debug, Default)]
pub struct Rows {
    pub lines: Vec<Line<'static>>,
    /// In order of their first rows.
    pub items: Vec<Item>,
    width: usize,
}

/// The rows of one error, warning or test failure.
#[derive(Debug)]
pub struct Item {
    pub rows: std::ops::Range<usize>,
    pub location: Option<SourceLocation>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct SourceLocation {
    /// As the report has it, which may be a base name only.
    pub file: String,
    pub line: Option<u32>,
    pub column: Option<u32>,
    pub root: Option<PathBuf>,
}

impl Rows {
    pub fn new(width: usize) -> Self {
        Self { width, ..Self::default() }
    }

    /// Errors, failed tests and whatever else explains the verdict.
    pub fn causes(&mut self, report: &Report) {
        let root = render::root(report);
        self.diagnostics(&report.errors, root, Style::new().red());
        for test in &report.failed_tests {
            let ending = if test.crashed { "crashed" } else { "failed" };
            self.heading(&format!("{} {ending}", test.identifier));
            for failure in &test.failures {
                let first = self.lines.len();
                let file = failure.file.as_deref();
                if let Some(file) = file {
                    let line = failure.line.map(|line| format!(":{line}"));
                    let label = render::relative(file, root).to_owned() + &line.unwrap_or_default();
                    self.paragraph(Span::raw(""), &label, Style::new().red());
                }
                self.paragraph(Span::raw("  "), &failure.message, Style::new());
                self.end_item(first, location(file, failure.line, None, root));
            }
            for line in &test.output[test.output.len().saturating_sub(OUTPUT_LINES)..] {
                self.paragraph(Span::raw("│ "), line, Style::new().dim());
            }
        }
        for excerpt in &report.excerpts {
            self.heading(&excerpt.title);
            for line in &excerpt.lines {
                self.paragraph(Span::raw(""), line, Style::new());
            }
        }
        self.remarks(report);
    }

    pub fn warnings(&mut self, report: &Report) {
        let root = render::root(report);
        self.diagnostics(&report.warnings, root, Style::new().yellow());
        if report.warnings.is_empty() {
            self.remark("No warnings.");
        }
    }

    pub fn remark(&mut self, text: &str) {
        self.paragraph(Span::raw(""), text, Style::new());
    }

    fn remarks(&mut self, report: &Report) {
        // The headline holds the first reason, unless that is long or the verdict is FAILED.
        let is_in_headline = |reason: &str| {
            report.verdict != Verdict::Failed && render::headline(report).contains(reason)
        };
        let reasons = report.reasons.iter().filter(|reason| !is_in_headline(reason));
        let mut remarks: Vec<String> = reasons.chain(&report.notes).cloned().collect();
        if let Some(tests) = &report.tests {
            for (title, names) in [
                ("Still running when it stopped", &tests.unfinished_tests),
                ("Passed on retry", &tests.flaky_tests),
                ("Skipped", &tests.skipped_tests),
                ("Not run", &tests.not_run_tests),
            ] {
                let list = format!("{title}: {}.", text::list(names, 20));
                remarks.extend((!names.is_empty()).then_some(list));
            }
        }
        remarks.extend(report.coverage.as_ref().map(render::total_coverage));
        let images = report.images.iter();
        remarks.extend(images.map(|image| format!("{}: {}", image.label, image.path.display())));
        if !remarks.is_empty() {
            self.gap();
        }
        for remark in remarks {
            self.remark(&remark);
        }
    }

    fn diagnostics(&mut self, diagnostics: &[Diagnostic], root: Option<&Path>, style: Style) {
        // Files keep their order, since the first error is often the cause of the rest.
        let mut by_file: IndexMap<_, Vec<&Diagnostic>> = IndexMap::new();
        for diagnostic in diagnostics {
            by_file.entry(diagnostic.file.as_deref()).or_default().push(diagnostic);
        }
        for (file, group) in by_file {
            self.heading(file.map_or("No file", |file| render::relative(file, root)));
            let labels: Vec<String> = group.iter().map(|each| position(each)).collect();
            let widest = labels.iter().map(String::len).max().unwrap_or(0);
            for (diagnostic, label) in group.into_iter().zip(labels) {
                let first = self.lines.len();
                let label = Span::styled(format!("{label:widest$}"), style);
                let new = if diagnostic.new { "[new] " } else { "" };
                let message = format!("{new}{}", diagnostic.message);
                self.paragraph(label, &message, Style::new());
                let indent = " ".repeat(widest);
                if let Some(source) = &diagnostic.source {
                    let source = format!("  {indent}│ {}", one_line(source.trim()));
                    self.lines.push(clip(&source, self.width).dim().into());
                }
                for note in &diagnostic.notes {
                    let note = render::without_root(note, root);
                    self.paragraph(Span::raw(indent.clone()), &note, Style::new().dim());
                }
                let Diagnostic { line, column, .. } = *diagnostic;
                self.end_item(first, location(file, line, column, root));
            }
        }
    }

    fn heading(&mut self, title: &str) {
        self.gap();
        let rows = wrap(title, self.width);
        self.lines.extend(rows.into_iter().map(|row| Line::from(row.bold())));
    }

    fn gap(&mut self) {
        if !self.lines.is_empty() {
            self.lines.push(Line::default());
        }
    }

    /// Wrapped text that hangs beside `label`. The first span of each row is the cursor's gutter.
    fn paragraph(&mut self, label: Span<'static>, text: &str, style: Style) {
        let indent = " ".repeat(label.width());
        let mut label = Some(label);
        for row in wrap(text, self.width.saturating_sub(indent.len() + 2)) {
            let label = label.take().unwrap_or_else(|| Span::raw(indent.clone()));
            let spans = vec![Span::raw("  "), label, Span::styled(row, style)];
            self.lines.push(spans.into());
        }
    }

    fn end_item(&mut self, first: usize, location: Option<SourceLocation>) {
        let rows = first..self.lines.len();
        self.items.push(Item { rows, location });
    }
}

fn location(
    file: Option<&str>,
    line: Option<u32>,
    column: Option<u32>,
    root: Option<&Path>,
) -> Option<SourceLocation> {
    Some(SourceLocation { file: file?.to_owned(), line, column, root: root.map(Path::to_owned) })
}

fn position(diagnostic: &Diagnostic) -> String {
    match (diagnostic.line, diagnostic.column) {
        (Some(line), Some(column)) => format!("{line}:{column} "),
        (Some(line), None) => format!("{line} "),
        (None, _) => String::new(),
    }
}

/// Printable rows of at most `width` columns, broken at spaces where there are any. Never empty.
pub fn wrap(text: &str, width: usize) -> Vec<String> {
    let text = text::printable(&text::shorten(text, MAX_MESSAGE_BYTES)).replace('\t', "  ");
    textwrap::wrap(text.trim_end(), width.max(2)).into_iter().map(String::from).collect()
}

/// Cuts `text` to `width` columns, marking the cut.
pub fn clip(text: &str, width: usize) -> String {
    match overflow(text, width.saturating_sub(1)).filter(|_| text.width() > width) {
        Some(end) => format!("{}…", text.split_at(end).0),
        None => text.to_owned(),
    }
}

/// Where the first character beyond `width` columns begins.
fn overflow(text: &str, width: usize) -> Option<usize> {
    let mut used = 0;
    let mut characters = text.char_indices();
    let beyond = characters.find(|(_, character)| {
        used += character.width().unwrap_or(0);
        used > width
    });
    beyond.map(|(index, _)| index)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wrapping_counts_columns_and_drops_control_codes() {
        assert_eq!(wrap("ab cd \x1b[2Jef", 5), ["ab cd", "ef"]);
        assert_eq!(wrap("型が違います", 5), ["型が", "違い", "ます"]);
        assert_eq!(wrap("", 0), [""]);
        assert_eq!(clip("型が違います", 6), "型が…");
        assert_eq!(clip("abc", 3), "abc");
    }
}
