//! What one line of XCTest or Swift Testing says.

use super::message::{Message, Place, Severity, bounded};
use super::test_output::start_of_glued_path;
use crate::model::{Failure, TestStatus};
use crate::text;

const MAX_NAME_BYTES: usize = 500;

#[derive(Debug, PartialEq)]
pub enum Event<'a> {
    /// XCTest's `Test Suite 'name' started`.
    SuiteStarted(&'a str),
    SuiteEnded {
        name: &'a str,
        has_failed: bool,
    },
    /// xcpretty shows where a bundle starts, and only the totals where it ends.
    BundleStarted,
    /// XCTest's totals, which follow the end of each suite.
    Executed(Totals),
    /// Part of fastlane's totals, which include the tests that xcpretty leaves out.
    Tabled(Totals),
    /// Swift Testing's first line.
    RunStarted,
    RunEnded(Totals),
    /// A suite of Swift Testing. The log does not say which tests are in it.
    Suite {
        name: Name,
        is_skipped: bool,
    },
    Started {
        name: Name,
        is_repeat: bool,
    },
    Issue(Option<Name>, Failure),
    KnownIssue(Name),
    SkipReason(Name, &'a str),
    Ended {
        name: Name,
        status: TestStatus,
        is_parallel: bool,
        seconds: Option<f64>,
    },
    /// `[2/9] Testing …`, which is all that `swift test --parallel` prints of a pass.
    Progress {
        done: usize,
        total: usize,
    },
    /// The test process died and `xcodebuild` starts another, naming the test if it can.
    Restarted(Option<Name>),
    /// A line that belongs to the tests and changes nothing.
    Ignored,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Totals {
    pub tests: usize,
    pub skipped: usize,
    /// Counts assertions, of which one test can fail several.
    pub failures: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Name {
    pub target: Option<String>,
    pub identifier: String,
    pub kind: NameKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum NameKind {
    /// `Suite/test()`, which means one test.
    Full,
    /// `test()`, which several suites can have.
    Function,
    Display,
}

impl Name {
    /// `-[Module.Suite test]`, `Suite.test`, `Suite.test()` or `Suite/test(a:)`.
    pub fn qualified(text: &str) -> Self {
        let method =
            text.strip_prefix("-[").and_then(|rest| rest.strip_suffix(']')?.split_once(' '));
        let (target, identifier) = match method {
            Some((class, test)) => match class.split_once('.') {
                Some((module, suite)) => (Some(module), format!("{suite}/{test}()")),
                None => (None, format!("{class}/{test}")),
            },
            None => {
                let (path, arguments) = text.split_once('(').unwrap_or((text, ")"));
                (None, format!("{}({arguments}", path.replace('.', "/")))
            }
        };
        let short = |text: &str| text::shorten(text, MAX_NAME_BYTES).into_owned();
        Self { target: target.map(short), identifier: short(&identifier), kind: NameKind::Full }
    }

    /// `test()` or `"Display name"`.
    pub fn bare(text: &str) -> Self {
        let display = text.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
        Self {
            target: None,
            identifier: text::shorten(display.unwrap_or(text), MAX_NAME_BYTES).into_owned(),
            kind: display.map_or(NameKind::Function, |_| NameKind::Display),
        }
    }
}

/// Reads a line that starts as a test framework's does, perhaps with a symbol.
pub fn parse(body: &str) -> Option<Event<'_>> {
    let words = without_symbol(body);
    let has_symbol = words.len() < body.len();
    match words.as_bytes().first()? {
        b'T' => {
            let rest = words.strip_prefix("Test ")?;
            xctest(rest).or_else(|| run(rest)).or_else(|| has_symbol.then(|| swift_test(rest))?)
        }
        b'S' if has_symbol => swift_suite(words.strip_prefix("Suite ")?),
        b'P' if has_symbol => words.starts_with("Passing ").then_some(Event::Ignored),
        b'E' => executed(words.strip_prefix("Executed ")?),
        b'R' => {
            let rest = words.strip_prefix("Restarting after unexpected exit")?;
            let test = rest.split_once(" in ").and_then(|(_, test)| test.split_once(';'));
            Some(Event::Restarted(test.map(|(test, _)| Name::qualified(test))))
        }
        b'[' => {
            let (done, total) = words[1..].split_once("] Testing ")?.0.split_once('/')?;
            Some(Event::Progress { done: done.parse().ok()?, total: total.parse().ok()? })
        }
        _ => None,
    }
}

/// Whether `text` is the first line of a test framework, cut short.
pub fn is_cut_opening(text: &str) -> bool {
    let words = without_symbol(text);
    let is_symbol = text.starts_with(['◇', '\u{fffd}']) || text.starts_with(|c| c >= '\u{100000}');
    (is_symbol || !words.is_empty())
        && [
            "Test run started",
            "Test Suite 'All tests' started ",
            "Test Suite 'Selected tests' started ",
        ]
        .iter()
        .any(|opening| opening.starts_with(words))
}

/// The symbols differ by version and platform, and say less than the words.
fn without_symbol(body: &str) -> &str {
    body.trim_start_matches(|c: char| !c.is_ascii() && !c.is_alphabetic() || c == ' ')
}

/// Reads the lines that only occur among tests, where a test's own output can come first. Returns
/// that output too.
pub fn parse_within(body: &str) -> Option<(&str, Event<'_>)> {
    if let Some((before, rest)) = body.split_once(": Expected failure in ") {
        let name = rest.split_inclusive(']').next().filter(|_| !before.contains('"'))?;
        return Some(("", Event::KnownIssue(Name::qualified(name))));
    }
    if let Some((place, _)) = body.split_once(": error: ") {
        let unparsed = || body.find('/').filter(|_| Message::parse(body).is_none());
        let glued = start_of_glued_path(place).or_else(unparsed).map(|at| body.split_at(at));
        if let Some((output, rest)) = glued
            && let Some(issue) = Message::parse(rest).as_ref().and_then(assertion)
        {
            return Some((output, issue));
        }
    }
    body.match_indices("Test ").take(8).find_map(|(at, _)| {
        let (before, rest) = (&body[..at], &body[at + "Test ".len()..]);
        if let Some(reason) = rest.strip_prefix("skipped") {
            let (_, name) = before.strip_suffix(" : ")?.split_once(": ")?;
            let reason = reason.trim_start_matches([' ', '-', ':']);
            return Some(("", Event::SkipReason(Name::qualified(name), reason)));
        }
        if let Some(event) = xctest(rest) {
            return Some((before, event));
        }
        let output = before.trim_end().strip_suffix(|c: char| !c.is_ascii())?;
        Some((output, run(rest).or_else(|| swift_test(rest))?))
    })
}

/// XCTest reports a failed assertion as an error whose text starts with the test's name.
pub fn assertion(message: &Message) -> Option<Event<'static>> {
    let Message { severity, place, .. } = *message;
    let has_place = place.line.is_some() || place.source.is_some_and(|name| name.starts_with('<'));
    if severity != Severity::Error || !has_place || place.column.is_some() {
        return None;
    }
    // A spec's name is a sentence, and can hold the separator.
    let name_end = message.text.find("] :").filter(|_| message.text.starts_with("-["));
    let at = name_end.map(|at| at + 1).or_else(|| message.text.find(" :"))?;
    let (name, text) = (&message.text[..at], message.text[at + 2..].trim_start());
    let is_test = name.starts_with("-[") && name.ends_with(']')
        || name.contains('.') && !name.contains([' ', '\'']);
    is_test.then(|| Event::Issue(Some(Name::qualified(name)), whole_failure(place, text)))
}

/// What follows `Test `.
fn xctest(rest: &str) -> Option<Event<'_>> {
    let (kind, rest) = rest.split_at_checked("Case '".len())?;
    if matches!(kind, "Suite " | "suite ") {
        let Some((name, what)) = rest.strip_prefix('\'').and_then(|rest| rest.split_once("' "))
        else {
            return rest.ends_with(".xctest started").then_some(Event::BundleStarted);
        };
        return Some(match what.split_once(' ')? {
            (_, device) if device.starts_with("on '") => Event::Ignored,
            ("started", _) => Event::SuiteStarted(name),
            (word @ ("passed" | "failed"), _) => {
                Event::SuiteEnded { name, has_failed: word == "failed" }
            }
            _ => return None,
        });
    }
    if !matches!(kind, "Case '" | "case '") {
        return None;
    }
    rest.match_indices("' ").find_map(|(at, _)| {
        let (name, what) = (|| Name::qualified(&rest[..at]), &rest[at + 2..]);
        let status = match what.split([' ', '.']).next()? {
            "started" => {
                return Some(Event::Started { name: name(), is_repeat: false });
            }
            "measured" => return Some(Event::Ignored),
            "exceeded" => return Some(Event::Issue(Some(name()), Place::default().failure(what))),
            "passed" => TestStatus::Passed,
            "failed" => TestStatus::Failed,
            "skipped" => TestStatus::Skipped,
            _ => return None,
        };
        let is_parallel = what.contains(" on '");
        Some(Event::Ended { name: name(), status, is_parallel, seconds: seconds_in(what) })
    })
}

/// `3 tests, with 1 test skipped and 1 failure (0 unexpected) in …`.
fn executed(rest: &str) -> Option<Event<'_>> {
    Some(Event::Executed(Totals {
        tests: number_before(rest, " test")?,
        skipped: number_before(rest, " test skipped")
            .or(number_before(rest, " tests skipped"))
            .unwrap_or(0),
        failures: number_before(rest, " failure")?,
    }))
}

/// `run with 4 tests in 2 suites failed after 0.1 seconds with 3 issues (including 1 known issue).`
fn run(rest: &str) -> Option<Event<'_>> {
    if rest.starts_with("run started") {
        return Some(Event::RunStarted);
    }
    let rest = rest.strip_prefix("run with ")?;
    let failures = if rest.contains(" failed after ") {
        let known = number_before(rest, " known issue").unwrap_or(0);
        number_before(rest, " issue").unwrap_or(0).saturating_sub(known).max(1)
    } else {
        rest.contains(" passed after ").then_some(0)?
    };
    Some(Event::RunEnded(Totals { tests: number_before(rest, " test")?, skipped: 0, failures }))
}

fn swift_suite(rest: &str) -> Option<Event<'_>> {
    let ending = if rest.starts_with('"') { "\" " } else { " " };
    let at = rest.find(ending)? + ending.len();
    // A trait of the suite can fail, as when its set-up throws.
    if let Some(issue) = rest[at..].strip_prefix("recorded an issue") {
        let name = Name::bare(rest[..at].trim_end());
        return Some(Event::Issue(Some(name), swift_issue(issue)));
    }
    let is_skipped = rest[at..].starts_with("skipped");
    Some(match is_skipped || rest[at..].starts_with("started") {
        true => Event::Suite { name: Name::bare(rest[..at].trim_end()), is_skipped },
        false => Event::Ignored,
    })
}

/// What follows `Test ` on a line about one test of Swift Testing.
pub fn swift_test(rest: &str) -> Option<Event<'_>> {
    if rest.starts_with("case ") {
        return Some(Event::Ignored);
    }
    // An issue from a detached task belongs to no test.
    if let Some(issue) = rest.strip_prefix("«unknown» recorded an issue") {
        return Some(Event::Issue(Some(Name::bare("«unknown»")), swift_issue(issue)));
    }
    // A display name can hold anything, so it ends where a known phrase begins.
    let ending = if rest.starts_with('"') { "\" " } else { ") " };
    rest.match_indices(ending).take(8).find_map(|(at, _)| {
        let name = || Name::bare(&rest[..=at]);
        let mut what = &rest[at + 2..];
        if what.starts_with("(aka '") {
            what = what.split_once("') ")?.1;
        }
        if what.starts_with("with ") {
            what = what.split_once(" test case")?.1.split_once(' ')?.1;
        }
        let seconds = seconds_in(what);
        let ended =
            |status| Some(Event::Ended { name: name(), status, is_parallel: false, seconds });
        let reason = || what.split_once(": ").map_or("", |(_, reason)| reason.trim_matches('"'));
        match what.split_once([' ', '.', ':']).unwrap_or((what, "")) {
            ("started", rest) => {
                Some(Event::Started { name: name(), is_repeat: rest.starts_with("(repetition") })
            }
            ("passed", rest) if rest.contains("known issue") => ended(TestStatus::ExpectedFailure),
            ("passed", _) => ended(TestStatus::Passed),
            ("failed", _) => ended(TestStatus::Failed),
            ("skipped", _) => Some(Event::SkipReason(name(), reason())),
            ("was", rest) if rest.starts_with("cancelled") => {
                Some(Event::SkipReason(name(), reason()))
            }
            ("recorded", rest) => Some(match rest.strip_prefix("an issue") {
                Some(issue) => Event::Issue(Some(name()), swift_issue(issue)),
                None => Event::Ignored,
            }),
            _ => None,
        }
    })
}

/// ` with 1 argument n → 1 at File.swift:10:70: text`, of which each part can be absent.
fn swift_issue(issue: &str) -> Failure {
    let Some((before, place, text)) = split_at_place(issue) else {
        let text = issue.trim_start_matches([':', ' ']);
        return Place::default().failure(if text.is_empty() { "recorded an issue" } else { text });
    };
    let mut failure = whole_failure(place, text);
    let arguments = before.split_once(" argument").and_then(|(_, rest)| rest.split_once(' '));
    if let Some((_, arguments)) = arguments {
        failure.message += &format!("{}{}", Failure::ARGUMENTS, bounded(arguments));
    }
    failure
}

/// As [`Place::failure`], but the store of results decides how much of a long message to keep.
fn whole_failure(place: Place, message: &str) -> Failure {
    Failure { message: message.to_owned(), ..place.failure("") }
}

/// The time in `passed (0.1 seconds)` or `passed after 0.1 seconds.`
fn seconds_in(ending: &str) -> Option<f64> {
    ending.split_once(" seconds")?.0.rsplit([' ', '(']).next()?.parse().ok()
}

/// `before at File.swift:10:70: text`.
pub fn split_at_place(issue: &str) -> Option<(&str, Place<'_>, &str)> {
    issue.match_indices(" at ").take(64).find_map(|(at, _)| {
        let (place, text) = Place::split(&issue[at + " at ".len()..])?;
        let is_nearest = !place.file?.contains(" at ");
        (place.line.is_some() && is_nearest).then_some((&issue[..at], place, text))
    })
}

/// The number just before the first occurrence of `words`.
pub fn number_before(text: &str, words: &str) -> Option<usize> {
    let number = text.split_once(words)?.0.rsplit([' ', '(']).next()?;
    number.parse::<u32>().ok()?.try_into().ok()
}
