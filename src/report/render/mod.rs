//! A report as text: the verdict, the context, then causes for as long as there is room.

mod failures;
mod footer;
pub mod github;
mod heading;
mod item;
mod junit;
mod paths;
mod reader;

use super::types::{Report, Verdict};
use crate::model::{Excerpt, Operation};
use crate::text::{self, count};
pub use failures::{failures_so_far, time, whole as whole_failure};
use footer::footer;
pub use heading::{context_line, headline};
pub use item::{Detail, diagnostic, file_coverage, total_coverage};
pub use junit::junit;
pub use paths::{relative, root, without_root};
pub use reader::Reader;

/// No reply is longer, in bytes and therefore in characters.
pub const MAX_REPLY: usize = 10_000;
const PASS_BUDGET: usize = 600;
const FAILURE_BUDGET: usize = 3_900;
/// Kept free for the line that says what was left out.
const POINTER_BYTES: usize = 90;

pub fn text(report: &Report, reader: Reader) -> String {
    let root = root(report);
    let mut page = Page { text: headline(report), reader };
    // An agent reads many screens in a row, and each would repeat this line.
    if (report.operation, report.verdict) != (Operation::Ui, Verdict::Passed) {
        page.line(&context_line(report));
    }
    let heading_bytes = page.text.len();
    // A pass names fewer tests and files until it fits. They are still counted.
    let footer = match report.verdict {
        Verdict::Passed => (1..=3)
            .rev()
            .map(|most| footer(report, reader, most))
            .find(|footer| page.text.len() + 2 + footer.len() < PASS_BUDGET)
            .unwrap_or_else(|| footer(report, reader, 0)),
        _ => footer(report, reader, 5),
    };
    let budget = match (report.operation, report.verdict) {
        (Operation::Exec, _) => MAX_REPLY - 200,
        _ => FAILURE_BUDGET,
    };
    let budget = budget.saturating_sub(footer.len());

    if !(report.errors.is_empty() && report.failed_tests.is_empty() && report.excerpts.is_empty()) {
        page.text.push('\n');
    }
    // Later parts keep a share of the room, so that no kind of cause crowds out another.
    let share = |parts_after: usize| budget.saturating_sub(parts_after * budget / 4);
    let has_excerpts = usize::from(!report.excerpts.is_empty());
    page.fill_with_errors(
        report,
        share(usize::from(!report.failed_tests.is_empty()) + has_excerpts),
    );
    page.fill_with_tests(report, share(has_excerpts));
    for (index, quoted) in report.excerpts.iter().enumerate() {
        let later: usize = report.excerpts[index + 1..]
            .iter()
            .flat_map(|later| &later.lines)
            .map(|line| line.len() + 1)
            .sum();
        let room = budget.saturating_sub(page.text.len());
        page.line(&excerpt(quoted, room - later.min(room / 2)));
    }
    if !footer.is_empty() {
        page.text.push_str("\n\n");
        page.text.push_str(&footer);
    }
    if report.errors.is_empty() && !report.suppress_warnings {
        let budget = if report.verdict == Verdict::Passed { PASS_BUDGET } else { FAILURE_BUDGET };
        for warning in report.warnings.iter().filter(|warning| warning.new).take(3) {
            let line = format!("New: {}", diagnostic(warning, "warning", root, Detail::ONE_LINE));
            if page.text.len() + line.len() + 1 < budget {
                page.line(&line);
            }
        }
    }
    if !report.screen.is_empty() {
        page.text.extend((page.text.len() > heading_bytes).then_some('\n'));
        page.line(&report.screen.join("\n"));
    }
    text::shorten(&text::sanitized(&page.text), MAX_REPLY).into_owned()
}

struct Page {
    text: String,
    reader: Reader,
}

impl Page {
    fn line(&mut self, line: &str) {
        if !line.is_empty() {
            self.text.push('\n');
            self.text.push_str(line);
        }
    }

    /// Adds errors while they fit, but at least one, and counts the rest.
    fn fill_with_errors(&mut self, report: &Report, budget: usize) {
        for (shown, error) in report.errors.iter().enumerate() {
            let item = diagnostic(error, "error", root(report), Detail::BRIEF);
            if shown > 0 && !self.has_room(&item, budget) {
                return self.point_to(
                    &count(report.errors.len() - shown, "more error"),
                    "errors",
                    shown,
                );
            }
            self.line(&text::shorten_middle(&item, 2_000));
        }
    }

    /// As [`Self::fill_with_errors`]. Tests that failed in the same way form one item.
    fn fill_with_tests(&mut self, report: &Report, budget: usize) {
        let tests = &report.failed_tests;
        let groups = failures::groups(tests);
        for (shown, group) in groups.iter().enumerate() {
            let item = failures::brief(tests, group, groups.len(), report, self.reader);
            if shown > 0 && !self.has_room(&item, budget) {
                let left = groups[shown..].iter().map(Vec::len).sum();
                let entries = |test| failures::whole(test, root(report)).len();
                let offset = tests[..group[0]].iter().map(entries).sum();
                return self.point_to(&count(left, "more failed test"), "tests", offset);
            }
            self.line(&item);
        }
    }

    fn has_room(&self, item: &str, budget: usize) -> bool {
        self.text.len() + item.len() + POINTER_BYTES <= budget
    }

    fn point_to(&mut self, rest: &str, section: &str, offset: usize) {
        let pointer = self.reader.pointer(&format!("section: {section:?}, offset: {offset}"));
        self.line(&format!("… {rest}. See {pointer}."));
    }
}

/// Quotes as many lines as fit, taken alternately from the end and from the start.
fn excerpt(excerpt: &Excerpt, room: usize) -> String {
    let bytes_per_line = (room / excerpt.lines.len().max(1)).max(400);
    let mut lines = excerpt.lines.iter().map(|line| text::shorten(line, bytes_per_line));
    let (mut head, mut tail) = (vec![format!("{}:", excerpt.title).into()], Vec::new());
    let mut used = excerpt.title.len() + POINTER_BYTES;
    let mut left = excerpt.lines.len();
    loop {
        let from_end = tail.len() < head.len();
        let Some(line) = (if from_end { lines.next_back() } else { lines.next() }) else {
            break;
        };
        used += line.len() + 1;
        if used > room && !tail.is_empty() {
            head.push(format!("… {} left out …", count(left, "line")).into());
            break;
        }
        if from_end {
            tail.push(line)
        } else {
            head.push(line)
        }
        left -= 1;
    }
    head.extend(tail.into_iter().rev());
    head.join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Diagnostic;
    use crate::model::JobContext;
    use crate::report::types::TestSummary;

    fn report(verdict: Verdict, errors: u32, warnings: u32) -> Report {
        let at = |line: u32| Diagnostic {
            file: Some(format!("/src/Shop/Views/Cart{}.swift", line % 40)),
            line: Some(line),
            column: Some(17),
            source: Some("    Text(totl)".into()),
            new: true,
            ..Diagnostic::unlocated("cannot find '\x1b[2Jtotl' in scope")
        };
        let context = JobContext {
            project: Some("/src/Shop/Shop.xcodeproj".into()),
            scheme: Some("Shop".into()),
            ..JobContext::default()
        };
        Report {
            verdict,
            context,
            errors: (1..=errors).map(at).collect(),
            warnings: (1..=warnings).map(at).collect(),
            ..Report::default()
        }
    }

    #[test]
    fn a_failure_reads_like_compiler_output() {
        insta::assert_snapshot!(text(&report(Verdict::Failed, 1, 2), Reader::Mcp), @r#"
        FAILED build: 1 error, 2 warnings
        /src/Shop/Shop.xcodeproj · scheme Shop

        Views/Cart1.swift:1:17: error: cannot find 'totl' in scope
            1 |     Text(totl)

        Warnings: Views/Cart1.swift 1, Views/Cart2.swift 1. See them with report(section: "warnings").
        "#);
    }

    #[test]
    fn replies_keep_their_budgets() {
        assert!(text(&report(Verdict::Passed, 0, 2_000), Reader::Mcp).len() < 600);
        assert!(text(&report(Verdict::Failed, 3, 2_000), Reader::Mcp).len() < 2_000);
        let long = text(&report(Verdict::Failed, 500, 2_000), Reader::Mcp);
        let shown = long.matches(": error: ").count();
        assert!(long.len() < 4_000);
        assert!(long.contains(&format!(
            "{} more errors. See report(section: \"errors\", offset: {shown})",
            500 - shown
        )));
    }

    #[test]
    fn a_pass_with_long_names_keeps_its_budget_and_still_counts_them() {
        let mut pass = report(Verdict::Passed, 0, 50);
        let names = vec![format!("ShopTests/Checkout/test{}()", "VeryLong".repeat(25)); 4];
        pass.tests = Some(TestSummary {
            flaky_tests: names.clone(),
            skipped_tests: names,
            ..TestSummary::default()
        });
        let reply = text(&pass, Reader::Mcp);
        assert!(reply.len() < 600 && reply.contains("Passed on retry: 4, in report("), "{reply}");
    }

    #[test]
    fn a_long_excerpt_keeps_both_ends_and_counts_the_rest() {
        let lines = (1..=100).map(|number| format!("line {number}")).collect();
        let quoted = excerpt(&Excerpt { title: "Output".into(), lines }, 132);
        assert_eq!(quoted, "Output:\nline 1\nline 2\n… 96 lines left out …\nline 99\nline 100");
    }
}
