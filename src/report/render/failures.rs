//! Failed tests as text: in a reply as much as fits, and in `report` all of it.

use std::path::Path;

use indexmap::IndexMap;

use super::paths::{place, root, without_root};
use super::reader::Reader;
use crate::model::TestCase;
use crate::report::types::{FailedTest, Report};
use crate::text::{self, count, secrets};

/// The failed tests of a reply share this many bytes. Each share is clamped to `BYTES_PER_TEST`.
const SHARED_BYTES: usize = 2_600;
const BYTES_PER_TEST: (usize, usize) = (500, 1_200);
const MESSAGE_LINES: usize = 16;
const OUTPUT_LINES: usize = 8;
const MAX_NAMED_IN_GROUP: usize = 5;
/// An entry of `report` is no longer than this, so that a page can hold it.
const ENTRY_BYTES: usize = 7_000;
const INDENT: &str = "\n    ";

/// The indices of the tests that failed in the same way, in order of their first.
pub fn groups(tests: &[FailedTest]) -> Vec<Vec<usize>> {
    let mut groups: IndexMap<_, Vec<usize>> = IndexMap::new();
    for (index, test) in tests.iter().enumerate() {
        // A test without a message, or one that crashed or was repeated, is never grouped.
        let alone =
            (test.failures.is_empty() || test.crashed || test.runs.is_some()).then_some(index);
        groups.entry((&test.failures, &test.output, &test.notes, alone)).or_default().push(index);
    }
    groups.into_values().collect()
}

/// One of the `amount` groups of `tests`, cut to its share of a reply.
pub fn brief(
    tests: &[FailedTest],
    group: &[usize],
    amount: usize,
    report: &Report,
    reader: Reader,
) -> String {
    let mut tests = group.iter().map(|&index| &tests[index]);
    let Some(test) = tests.next() else { return String::new() };
    let room = (SHARED_BYTES / amount.max(1)).clamp(BYTES_PER_TEST.0, BYTES_PER_TEST.1);
    let messages = message_lines(test, root(report));
    let notes = Vec::from_iter(note_lines(test));
    let mut cut = Cut::default();
    let mut lines = cut.take(messages.iter(), MESSAGE_LINES, room);
    lines.extend(cut.take(notes.iter(), OUTPUT_LINES, room / 2));
    let output = cut.take(test.output.iter().rev(), OUTPUT_LINES, room / 3);
    lines.extend(output_lines(output.iter().rev()));
    if cut.lines > 0 || cut.has_shortened {
        let what =
            if cut.lines > 0 { count(cut.lines, "more line") } else { "cut short".to_owned() };
        let function = test.identifier.rsplit('/').next().unwrap_or_default();
        let function = String::from_iter(function.chars().take(80));
        let pointer = reader.pointer(&format!("section: \"tests\", filter: {function:?}"));
        lines.push(format!("… {what}. See {pointer}."));
    }
    let mut item = Vec::from_iter([heading(test)].into_iter().chain(lines)).join(INDENT);
    let others = Vec::from_iter(tests.map(|other| text::shorten(&other.identifier, 150)));
    if !others.is_empty() {
        item += &format!("\n{} failed the same way", text::list(&others, MAX_NAMED_IN_GROUP));
    }
    item
}

/// All that is known of a test, as one entry of `report`, or several if it is long.
pub fn whole(test: &FailedTest, root: Option<&Path>) -> Vec<String> {
    let mut entries = vec![heading(test) + &time(test.seconds)];
    let lines = message_lines(test, root).into_iter().chain(note_lines(test));
    for line in lines.chain(output_lines(test.output.iter())) {
        // A secret must be hidden before its line is split.
        let line = secrets::hide(&line);
        let mut rest = line.as_str();
        loop {
            let end = (0..=rest.len().min(ENTRY_BYTES / 2)).rfind(|&at| rest.is_char_boundary(at));
            let piece;
            (piece, rest) = rest.split_at(end.unwrap_or_default());
            match entries.last_mut().filter(|entry| entry.len() + piece.len() < ENTRY_BYTES) {
                Some(entry) => entry.extend([INDENT, piece]),
                None => entries.push(format!("{}, continued{INDENT}{piece}", heading(test))),
            }
            if rest.is_empty() {
                break;
            }
        }
    }
    entries
}

/// The first of the `total` failures of a run that is still going, as whole lines.
pub fn failures_so_far(cases: &[TestCase], total: usize, draft: &Report) -> String {
    let mut lines = String::new();
    for test in cases.iter().map(FailedTest::from) {
        let messages = message_lines(&test, root(draft));
        let shown = Cut::default().take(messages.iter(), 3, BYTES_PER_TEST.0);
        let more = (shown.len() < messages.len()).then(|| "…".to_owned());
        lines +=
            &Vec::from_iter([heading(&test)].into_iter().chain(shown).chain(more)).join(INDENT);
        lines.push('\n');
    }
    if total > cases.len() {
        lines += &format!("… {}.\n", count(total - cases.len(), "more failed test"));
    }
    text::sanitized(&lines)
}

/// ` (0.004 s)`, or nothing.
pub fn time(seconds: Option<f64>) -> String {
    seconds.map(|seconds| format!(" ({seconds:.3} s)")).unwrap_or_default()
}

/// What a reply leaves out of one test.
#[derive(Default)]
struct Cut {
    lines: usize,
    has_shortened: bool,
}

impl Cut {
    fn take<'a>(
        &mut self,
        lines: impl Iterator<Item = &'a String>,
        most: usize,
        mut room: usize,
    ) -> Vec<String> {
        let mut taken = Vec::new();
        for line in lines {
            if taken.len() == most || room == 0 {
                self.lines += 1;
                continue;
            }
            // The last line may exceed the room a little, so that it is long enough to be useful.
            let shown = text::shorten(line, room.max(120));
            self.has_shortened |= shown.len() < line.len();
            room = room.saturating_sub(shown.len() + INDENT.len());
            taken.push(shown.into_owned());
        }
        taken
    }
}

fn heading(test: &FailedTest) -> String {
    let ending = if test.crashed { "crashed" } else { "failed" };
    let runs = test.runs.map(|runs| format!(" {} of {}", runs.failed, runs.total));
    format!("{} {ending}{}", text::shorten(&test.identifier, 400), runs.unwrap_or_default())
}

/// Failures that differ only in the test's arguments are shown once, with all their arguments.
fn message_lines(test: &FailedTest, root: Option<&Path>) -> Vec<String> {
    let mut groups: IndexMap<_, Vec<&str>> = IndexMap::new();
    for failure in &test.failures {
        let (message, arguments) = failure.split_arguments();
        groups
            .entry((failure.file.as_deref(), failure.line, message))
            .or_default()
            .extend(arguments);
    }
    let mut lines = Vec::new();
    for ((file, line, message), arguments) in groups {
        let mut rest = message.lines();
        let place = place(file, line, None, root);
        lines.push(format!("{place}{}", rest.next().unwrap_or_default()));
        lines.extend(match arguments.len() {
            0 => None,
            1 => Some(format!("  arguments: {}", arguments[0])),
            cases => Some(format!("  arguments of {cases} cases: {}", arguments.join("; "))),
        });
        lines.extend(rest.map(|line| match line.starts_with("at /") {
            // This is a frame of a stack.
            true => format!("  {}", without_root(line, root)),
            false if line.is_empty() => String::new(),
            false => format!("  {line}"),
        }));
    }
    lines
}

fn note_lines(test: &FailedTest) -> impl Iterator<Item = String> {
    test.notes.iter().flat_map(|note| note.lines()).map(|note| format!("  {note}"))
}

fn output_lines<'a>(
    output: impl ExactSizeIterator<Item = &'a String>,
) -> impl Iterator<Item = String> {
    let title = (output.len() > 0).then(|| "output:".to_owned());
    title.into_iter().chain(output.map(|line| format!("  {line}")))
}
