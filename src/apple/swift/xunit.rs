//! The files of `swift test --xunit-output`. They have each test's full name, which the log lacks, but only
//! the log has the locations of failures.

use std::collections::{HashMap, HashSet, VecDeque};
use std::path::{Path, PathBuf};

use roxmltree::Node;

use crate::model::{Failure, TestCase, TestRun, TestStatus, bare};

/// The file of XCTest, which is written only with `--parallel`, and that of Swift Testing.
pub fn files(output: &Path) -> [PathBuf; 2] {
    let mut name = output.file_stem().unwrap_or_default().to_owned();
    name.push("-swift-testing");
    if let Some(extension) = output.extension() {
        name.push(".");
        name.push(extension);
    }
    [output.to_owned(), output.with_file_name(name)]
}

/// Swift Testing opens the document before its first test and closes it after its last.
pub fn is_cut_short(xml: &str) -> bool {
    xml.contains("<testsuites>") && !xml.contains("</testsuites>")
}

/// `None` for a file that is no XML.
pub fn parse(xml: &str) -> Option<Vec<TestCase>> {
    // A failure's message can hold control codes, which XML forbids.
    let xml = crate::text::printable(xml);
    let document = roxmltree::Document::parse(&xml).ok()?;
    let cases = document.descendants().filter(|node| node.has_tag_name("testcase"));
    Some(cases.filter_map(case).collect())
}

fn case(node: Node) -> Option<TestCase> {
    let mut path = node.attribute("classname")?.split('.');
    let target = path.next()?.to_owned();
    let name = node.attribute("name")?;
    let identifier: Vec<&str> = path.chain([name]).collect();
    // Every other source writes an XCTest method with its parentheses.
    let parentheses = if name.ends_with(')') { "" } else { "()" };
    let mut case = TestCase {
        target: Some(target),
        identifier: identifier.join("/") + parentheses,
        status: TestStatus::Passed,
        seconds: node.attribute("time").and_then(|time| time.parse().ok()),
        ..TestCase::default()
    };
    for child in node.children() {
        case.status = match child.tag_name().name() {
            "failure" | "error" => TestStatus::Failed,
            "skipped" => TestStatus::Skipped,
            _ => continue,
        };
        let message = child.attribute("message").or(child.text());
        case.failures.extend(message.map(Failure::unlocated));
    }
    Some(case)
}

/// Merges the tests `listed` in the xUnit files with those of the log.
pub fn combine(mut listed: Vec<TestCase>, logged: TestRun) -> TestRun {
    let (totals, unfinished) = (logged.counts(), logged.unfinished);
    let mut by_name: HashMap<String, VecDeque<usize>> = HashMap::new();
    for (index, case) in listed.iter().enumerate() {
        let whole = bare(&case.identifier);
        for name in [whole.rsplit('/').next().unwrap_or(whole), whole] {
            by_name.entry(name.to_owned()).or_default().push_back(index);
        }
    }
    let mut is_claimed = vec![false; listed.len()];
    let mut unmatched = Vec::new();
    for case in logged.cases {
        let found = by_name.get_mut(bare(&case.identifier)).and_then(|namesakes| {
            let is_match = |&index: &usize| !is_claimed[index] && is_same(&listed[index], &case);
            namesakes.remove(namesakes.iter().position(is_match)?)
        });
        match found {
            Some(index) => {
                is_claimed[index] = true;
                absorb(&mut listed[index], case);
            }
            None => unmatched.push(case),
        }
    }

    // The unmatched tests of the log are either in no file, or logged under a display name.
    let mut unmatched_by_kind: HashMap<Kind, Vec<usize>> = HashMap::new();
    for index in (0..listed.len()).filter(|&index| !is_claimed[index]) {
        unmatched_by_kind.entry(kind(&listed[index])).or_default().push(index);
    }
    for case in unmatched {
        let Some(candidates) = unmatched_by_kind
            .get_mut(&kind(&case))
            .filter(|candidates| case.has_short_name() && !candidates.is_empty())
        else {
            listed.push(case);
            continue;
        };
        if kind(&case) == Kind::Failed
            && let Some(found) =
                candidates.iter().position(|&index| has_same_message(&listed[index], &case))
        {
            absorb(&mut listed[candidates.swap_remove(found)], case);
        }
    }
    let mut run = TestRun { unfinished, ..TestRun::with_totals(listed, totals) };
    // An expected failure that matched no listed test is already counted as a pass.
    run.unnamed.expected_failures = 0;
    run
}

#[derive(PartialEq, Eq, Hash)]
enum Kind {
    Good,
    Failed,
    Skipped,
}

fn kind(case: &TestCase) -> Kind {
    match case.status {
        TestStatus::Failed | TestStatus::Crashed => Kind::Failed,
        TestStatus::Skipped | TestStatus::NotRun => Kind::Skipped,
        _ => Kind::Good,
    }
}

/// The log names an XCTest method with its class, and a Swift Testing function alone.
fn is_same(listed: &TestCase, logged: &TestCase) -> bool {
    if logged.identifier.contains('/') || logged.target.is_some() {
        return bare(&listed.identifier) == bare(&logged.identifier)
            && (logged.target.is_none() || logged.target == listed.target);
    }
    kind(listed) == kind(logged)
        && (kind(listed) != Kind::Failed || has_same_message(listed, logged))
}

fn has_same_message(listed: &TestCase, logged: &TestCase) -> bool {
    let logged_line = logged.failures.iter().filter_map(|failure| failure.message.lines().next());
    let mut pairs = logged_line.flat_map(|logged_line| {
        listed.failures.iter().map(move |failure| (logged_line, &failure.message))
    });
    pairs.any(|(logged_line, message)| {
        message.contains(logged_line) || logged_line.contains(message.as_str())
    })
}

fn absorb(listed: &mut TestCase, mut logged: TestCase) {
    if listed.status.is_failure() {
        logged.failures.iter_mut().for_each(|failure| restore_comment(failure, &listed.failures));
    }
    if !listed.status.is_failure() || logged.status.is_failure() {
        listed.status = logged.status;
    }
    if !logged.failures.is_empty() {
        listed.failures = logged.failures;
    }
    listed.display_name = logged.display_name;
    listed.output = logged.output;
}

/// Restores a failure's comment from the xUnit file, which has `text: comment` whole. The log drops the
/// comment's blank lines, and parallel tests can separate it from its failure.
fn restore_comment(logged: &mut Failure, listed: &[Failure]) {
    let mut lines = logged.message.lines();
    let first = lines.next().unwrap_or_default();
    let mut comments =
        listed.iter().filter_map(|whole| whole.message.strip_prefix(first)?.strip_prefix(": "));
    let Some(comment) = comments.next() else { return };
    if comments.all(|other| other == comment) {
        let known: HashSet<&str> = comment.lines().map(str::trim).collect();
        // The file joins several comments into one line.
        let others = lines.filter(|line| !known.contains(line.trim()) && !is_part(line, comment));
        logged.message = Vec::from_iter([first, comment].into_iter().chain(others)).join("\n");
    }
}

fn is_part(line: &str, comment: &str) -> bool {
    comment.lines().next().is_some_and(|first| first.contains(line.trim()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tests_that_share_a_name_are_combined_in_linear_time() {
        let skipped = |suite: usize| TestCase {
            identifier: format!("S{suite}/testA()"),
            status: TestStatus::Skipped,
            ..TestCase::default()
        };
        let cases: Vec<TestCase> = (0..60_000).map(skipped).collect();
        let function_alone = TestCase { identifier: "testA()".to_owned(), ..skipped(0) };
        for logged in [cases.clone(), vec![function_alone; 60_000]] {
            let logged = TestRun { cases: logged, ..TestRun::default() };
            assert_eq!(combine(cases.clone(), logged).counts().skipped, 60_000);
        }
    }

    #[test]
    fn logged_failures_find_their_full_names() {
        let xml = r#"<testsuites><testsuite>
            <testcase classname="T.One" name="same()"/>
            <testcase classname="T.Two" name="same()"><failure message="3 == 4"/></testcase>
            <testcase classname="T.Outer.Inner" name="bad()"><failure message="1 == 2: why"/></testcase>
            <testcase classname="T" name="shown()"/>
        </testsuite></testsuites>"#;
        let log = "Test Case 'Cart.testAdd' started at 10:00
Test Case 'Cart.testAdd' passed (0.0 seconds)
✔ Test same() passed after 0.001 seconds.
✘ Test same() recorded an issue at A.swift:15:1: 3 == 4
✘ Test same() failed after 0.001 seconds with 1 issue.
✘ Test \"Bad\" recorded an issue at A.swift:3:1: 1 == 2
✘ Test \"Bad\" failed after 0.001 seconds with 1 issue.
✔ Test \"Shown\" passed after 0.001 seconds.
";
        let logged = crate::log::parse(log.as_bytes()).evidence.tests.unwrap();
        let run = combine(parse(xml).unwrap(), logged);
        assert_eq!((run.counts().passed, run.counts().failed), (3, 2));
        let failures: Vec<_> = (run.cases.iter().filter(|case| case.status.is_failure()))
            .map(|case| {
                (case.full_name(), case.failures[0].line, case.failures[0].message.as_str())
            })
            .collect();
        assert_eq!(
            failures,
            [
                ("T/Two/same()".to_owned(), Some(15), "3 == 4"),
                ("T/Outer/Inner/bad()".to_owned(), Some(3), "1 == 2\nwhy"),
            ]
        );
    }
}
