//! How each test ended, within a bound on memory. What does not fit is counted.

use std::collections::{HashMap, HashSet};

use super::failure_text::{Failures, MAX_MESSAGE_BYTES};
use super::message::{MAX_TEXT_BYTES, Place, bounded};
use super::stack::stem;
use super::store::{cost, fingerprint};
use super::test_event::{Name, NameKind, Totals};
use crate::model::{
    Failure, Outcome, TestCase, TestCounts, TestName, TestRun, TestStatus, UnmetRequests, bare,
};

/// For tests that did not fail: about 25,000 of them.
const MAX_NAME_BYTES: usize = 7 << 20;
/// For failed tests and their messages.
const MAX_FAILURE_BYTES: usize = 3 << 20;
/// For the output of failed tests, and for messages past their first lines.
const MAX_DETAIL_BYTES: usize = 4 << 20;

#[derive(Debug, Default)]
pub struct TestResults {
    records: Vec<Record>,
    /// Where the current command's records begin, and the index of each by its name.
    first: usize,
    indexes: HashMap<u64, usize>,
    /// The current command's `Failing tests:`.
    listed: Vec<Name>,
    /// How many tests the current command was seen to end.
    ends: usize,
    unnamed: TestCounts,
    name_bytes: usize,
    failure_bytes: usize,
    detail_bytes: usize,
    requested: Vec<TestName>,
    /// The requested tests, without those matched by a test whose name was not stored for lack of room.
    unmet: UnmetRequests,
    /// The record whose last failure the next lines may continue.
    open: Option<usize>,
    has_failure: bool,
}

/// The `-only-testing` arguments, without those that match the name of a function or suite that ran.
pub struct Requests {
    pub checkable: Vec<TestName>,
    /// Each may be one of the tests that the log shows only by a display name.
    pub unconfirmed: Vec<TestName>,
}

#[derive(Debug)]
struct Record {
    /// Without its failures, until the end.
    case: TestCase,
    failures: Failures,
    kind: NameKind,
    /// A retry shows in XCTest as a pass after a failure, and in Swift Testing as a repetition.
    has_passed_since: bool,
    is_repeated: bool,
    has_ended: bool,
    is_listed: bool,
}

impl TestResults {
    pub fn request(&mut self, tests: Vec<TestName>) {
        self.unmet.add(&tests);
        self.requested.extend(tests);
    }

    pub fn has_failure(&self) -> bool {
        self.has_failure
    }

    /// The first failed tests so far, at `most`, and how many there are.
    pub fn failed(&self, most: usize) -> (Vec<TestCase>, usize) {
        let failed = self.records.iter().filter(|record| record.case.status.is_failure());
        let first = failed.clone().take(most).map(|record| TestCase {
            failures: record.failures.kept.iter().take(most).cloned().collect(),
            ..record.case.clone()
        });
        (first.collect(), failed.count() + self.unnamed.failed)
    }

    /// Away from macOS, XCTest gives no target and retries nothing. So a test that starts again
    /// is its namesake in another target.
    pub fn start(&mut self, name: &Name) {
        let key = fingerprint(name);
        let is_from_linux = name.target.is_none() && name.identifier.ends_with("()");
        if is_from_linux && self.indexes.get(&key).is_some_and(|&at| self.records[at].has_ended) {
            self.indexes.remove(&key);
        }
    }

    pub fn end(&mut self, name: Name, status: TestStatus, seconds: Option<f64>) {
        self.ends += 1;
        self.open = self.open.filter(|_| !status.is_failure());
        let Some(index) = self.find_or_add(name, status) else {
            *self.unnamed.of(status) += 1;
            return;
        };
        let record = &mut self.records[index];
        let before = record.case.status;
        // Several tests can share this name, so a second end is a different test.
        let may_be_another = record.kind != NameKind::Full && !record.is_repeated;
        if status.is_failure() {
            record.fail(status, &mut self.unnamed);
        } else if before.is_failure() {
            record.has_passed_since |= status.ran();
            *self.unnamed.of(status) += usize::from(may_be_another);
        } else if record.has_ended && may_be_another {
            *self.unnamed.of(status) += 1;
        } else if before != TestStatus::ExpectedFailure && (status.ran() || !before.ran()) {
            record.case.status = status;
        }
        record.has_ended = true;
        record.case.seconds = seconds;
    }

    /// Adds a failed assertion, or the reason for a skip, ahead of the test's end.
    pub fn explain(&mut self, name: Name, status: TestStatus, failure: Failure) {
        self.open = None;
        let Some(index) = self.find_or_add(name, status) else {
            return;
        };
        let record = &mut self.records[index];
        if status.is_failure() {
            record.fail(status, &mut self.unnamed);
        } else if record.case.status != TestStatus::NotRun {
            return;
        } else {
            record.case.status = status;
        }
        if failure.file.is_some() || !failure.message.is_empty() {
            let is_kept = self.add_failure(index, failure);
            self.open = (is_kept && status.is_failure()).then_some(index);
        }
    }

    /// Fails the test that a stack runs through, or else `suspect`, even though it has passed.
    /// `functions` are as `Suite/test`. Returns whether there is such a test.
    pub fn blame(&mut self, functions: &[String], suspect: Option<Name>, failure: Failure) -> bool {
        let in_stack = functions.iter().find_map(|function| {
            let last = function.rsplit('/').next().unwrap_or_default();
            let names = [Name::qualified(function), Name::bare(&format!("{last}()"))];
            let key = names.iter().find_map(|name| self.indexes.get(&fingerprint(name)).copied());
            key.or_else(|| {
                let mut records = self.records[self.first..].iter();
                let at = records.rposition(|record| stem(&record.case.identifier) == function)?;
                Some(self.first + at)
            })
        });
        let index = in_stack.or_else(|| self.find_or_add(suspect?, TestStatus::Failed));
        let Some(index) = index else { return false };
        let record = &mut self.records[index];
        let has_ended = std::mem::take(&mut record.has_ended);
        record.fail(TestStatus::Failed, &mut self.unnamed);
        record.has_ended = has_ended;
        self.add_failure(index, failure);
        true
    }

    /// Gives a test that the log names by its function or its display name the name in a stack.
    pub fn rename(&mut self, name: &Name, full: Name) {
        if let Some(&index) = self.indexes.get(&fingerprint(name)) {
            let case = &mut self.records[index].case;
            case.target = full.target;
            let shown = std::mem::replace(&mut case.identifier, full.identifier);
            case.display_name = (name.kind == NameKind::Display).then_some(shown);
        }
    }

    pub fn has_ended(&self, name: &Name) -> bool {
        self.indexes.get(&fingerprint(name)).is_some_and(|&index| self.records[index].has_ended)
    }

    /// Keeps what a test printed, if it failed.
    pub fn add_output(&mut self, name: &Name, lines: Vec<String>) {
        let Some(&index) = self.indexes.get(&fingerprint(name)) else { return };
        let case = &mut self.records[index].case;
        if case.status.is_failure() && case.output.is_empty() && !lines.is_empty() {
            self.detail_bytes += lines.iter().map(|line| cost(line)).sum::<usize>();
            case.output = match self.detail_bytes < MAX_DETAIL_BYTES {
                true => lines,
                false => vec!["… the log has it".to_owned()],
            };
        }
    }

    pub fn repeat(&mut self, name: &Name) {
        if let Some(&index) = self.indexes.get(&fingerprint(name)) {
            self.records[index].is_repeated = true;
        }
    }

    /// Adds a line to the failure that came just before it, if one did.
    pub fn continue_failure(&mut self, line: &str) -> bool {
        let Some(index) = self.open else { return false };
        let room = self.room_for_message();
        self.detail_bytes += self.records[index].failures.continue_last(line, room);
        true
    }

    /// Takes a blank line, which belongs to the open failure if more of its message follows.
    pub fn blank_line(&mut self) {
        if let Some(index) = self.open {
            self.records[index].failures.blank_lines += 1;
        }
    }

    /// Ends the open failure, unless it is in the middle of a quoted value of several lines.
    pub fn pause_failure(&mut self) {
        self.open = self.open.filter(|&index| self.records[index].failures.is_in_quoted_value());
    }

    pub fn close_failure(&mut self) {
        self.open = None;
    }

    /// xcpretty gives a failure's place only in its summary, under `test, message`.
    pub fn locate(&mut self, heading: &str, place: Place) {
        let Some((test, message)) = heading.split_once(", ") else {
            return;
        };
        let Some(&index) = self.indexes.get(&fingerprint(Name::bare(test))) else {
            return;
        };
        let mut failures = self.records[index].failures.kept.iter_mut();
        let is_meant = |failure: &&mut Failure| {
            failure.file.is_none() && failure.message.starts_with(message.trim_end_matches('…'))
        };
        if let Some(failure) =
            failures.find(is_meant).filter(|_| self.failure_bytes < MAX_FAILURE_BYTES)
        {
            (failure.file, failure.line) = (place.file.map(bounded), place.line);
            self.failure_bytes += failure.file.as_deref().map_or(0, cost);
        }
    }

    /// An entry of `Failing tests:`, which may come before or after the test's own lines.
    pub fn list(&mut self, name: Name) {
        self.has_failure = true;
        if self.failure_bytes < MAX_FAILURE_BYTES {
            self.failure_bytes += size_of::<Name>() + cost(&name.identifier);
            self.listed.push(name);
        }
    }

    /// Finalises the results of one command, given its banner and what its summaries counted.
    pub fn finish_command(&mut self, banner: Outcome, totals: Totals) {
        let has_list = !self.listed.is_empty();
        self.match_listed();
        let mut has_named_failure = false;
        let (mut skipped, mut unended) = (0, 0);
        for record in &mut self.records[self.first..] {
            let case = &mut record.case;
            skipped += usize::from(case.status == TestStatus::Skipped);
            unended += usize::from(!record.has_ended);
            has_named_failure |= case.status.is_failure();
            // Only xcodebuild knows whether a pass after a failure was a retry that it accepts.
            let is_retry_accepted =
                banner == Outcome::Succeeded || has_list && record.kind == NameKind::Full;
            let is_retried = record.has_passed_since || record.is_repeated;
            if case.status.is_failure() && is_retried && is_retry_accepted && !record.is_listed {
                case.status = TestStatus::Flaky;
                // The passing retry was counted as a separate test, so subtract it.
                let twice = record.kind != NameKind::Full && !record.is_repeated;
                self.unnamed.passed = self.unnamed.passed.saturating_sub(twice.into());
            }
        }
        // A formatter's quiet mode and `swift test --parallel` show tests only in totals.
        let mut unseen = totals.tests.saturating_sub(self.ends + unended);
        let mut take = |most: usize| {
            let taken = most.min(unseen);
            unseen -= taken;
            taken
        };
        if !has_named_failure
            && self.unnamed.failed == 0
            && (totals.failures > 0 || self.has_failure)
        {
            self.unnamed.failed = take(totals.failures).max(1);
        }
        self.unnamed.skipped += take(totals.skipped.saturating_sub(skipped));
        self.unnamed.passed += unseen;
        self.first = self.records.len();
        self.indexes = HashMap::new();
        (self.ends, self.open, self.has_failure) = (0, None, false);
    }

    /// The run, and what was requested of it. `suites` are Swift Testing's.
    pub fn finish(mut self, suites: &HashSet<Name>) -> (TestRun, Requests) {
        let ran = self.records.iter().filter(|record| record.case.status.ran());
        let names = ran.map(|record| (record.kind, record.case.identifier.as_str()));
        let names = names.chain(suites.iter().map(|suite| (suite.kind, suite.identifier.as_str())));
        // Swift Testing's lines give no suite, and a display name hides even the function.
        let (mut functions, mut display_named) = (HashSet::new(), 0);
        for (kind, name) in names.filter(|_| !self.requested.is_empty()) {
            match kind {
                NameKind::Full => {}
                NameKind::Function => drop(functions.insert(bare(name))),
                NameKind::Display => display_named += 1,
            }
        }
        let mut unseen = UnmetRequests::default();
        unseen.add(&self.requested);
        for record in self.records.iter().filter(|_| display_named > 0) {
            unseen.meet(&record.case);
        }
        let mut unconfirmed = Vec::new();
        self.requested.retain(|test| {
            let last = test.identifier.rsplit('/').next().unwrap_or_default();
            if functions.contains(bare(last)) {
                return false;
            }
            let is_unconfirmed = display_named > 0 && unseen.contains(test);
            unconfirmed.extend(is_unconfirmed.then(|| test.clone()));
            display_named -= usize::from(is_unconfirmed);
            !is_unconfirmed
        });
        let case = |record: Record| TestCase { failures: record.failures.finish(), ..record.case };
        let run = TestRun {
            cases: self.records.into_iter().map(case).collect(),
            unnamed: self.unnamed,
            ..TestRun::default()
        };
        (run, Requests { checkable: self.requested, unconfirmed })
    }

    /// Returns whether there was room for it.
    fn add_failure(&mut self, index: usize, failure: Failure) -> bool {
        let room = self.room_for_message();
        let Record { case, failures, .. } = &mut self.records[index];
        let bytes =
            if case.status.is_failure() { &mut self.failure_bytes } else { &mut self.name_bytes };
        let takes_place_of_repeat = failures.drop_repeat();
        let has_room =
            *bytes < if case.status.is_failure() { MAX_FAILURE_BYTES } else { MAX_NAME_BYTES };
        let Some(failure) = failures.add(failure, room, has_room) else {
            return false;
        };
        let first = failure.message.len().min(MAX_TEXT_BYTES);
        if !takes_place_of_repeat {
            *bytes += 4 * size_of::<Failure>() + first + failure.file.as_deref().map_or(0, cost);
        }
        self.detail_bytes += failure.message.len() - first;
        true
    }

    fn room_for_message(&self) -> usize {
        if self.detail_bytes < MAX_DETAIL_BYTES { MAX_MESSAGE_BYTES } else { MAX_TEXT_BYTES }
    }

    /// The test's record, made if there is room for one of that status.
    fn find_or_add(&mut self, name: Name, status: TestStatus) -> Option<usize> {
        self.has_failure |= status.is_failure();
        let key = fingerprint(&name);
        if let Some(&index) = self.indexes.get(&key) {
            return Some(index);
        }
        let Name { target, identifier, kind } = name;
        let display_name = (kind == NameKind::Display).then(|| identifier.clone());
        let texts = [&identifier].into_iter().chain(&target).chain(&display_name);
        let bytes = size_of::<Record>() + texts.map(|text| cost(text)).sum::<usize>();
        let case = TestCase { target, identifier, display_name, ..TestCase::default() };
        if status.is_failure() {
            (self.failure_bytes < MAX_FAILURE_BYTES).then(|| self.failure_bytes += bytes)?;
        } else if self.name_bytes < MAX_NAME_BYTES {
            self.name_bytes += bytes;
        } else {
            // The verdict may depend on whether a test of this name ran.
            (status.ran() && self.unmet.meet(&case)).then_some(())?;
        }
        self.indexes.insert(key, self.records.len());
        self.records.push(Record {
            case,
            failures: Failures::default(),
            kind,
            has_passed_since: false,
            is_repeated: false,
            has_ended: false,
            is_listed: false,
        });
        Some(self.records.len() - 1)
    }

    /// Finds the failed test that each entry of `Failing tests:` means, and adds the rest.
    fn match_listed(&mut self) {
        let mut listed = std::mem::take(&mut self.listed);
        let mut seen = HashSet::new();
        listed.retain(|name| seen.insert(fingerprint(name)));
        let records = &mut self.records[self.first..];

        let mut failed: HashMap<String, Vec<usize>> = HashMap::new();
        for (index, record) in records.iter().enumerate().filter(|_| !listed.is_empty()) {
            if record.case.status.is_failure() {
                failed.entry(bare(&record.case.identifier).to_owned()).or_default().push(index);
            }
        }
        listed.retain(|name| {
            let full = bare(&name.identifier);
            let function = full.rsplit('/').next().unwrap_or_default();
            let Some(namesakes) = failed.remove(full).or_else(|| failed.remove(function)) else {
                return true;
            };
            for index in namesakes {
                records[index].is_listed = true;
                records[index].case.identifier.clone_from(&name.identifier);
            }
            false
        });
        // The list names by function the tests that the log names by their display names.
        let has_display_name = |record: &&mut Record| {
            record.kind == NameKind::Display && record.case.status.is_failure()
        };
        let mut display_named: Vec<&mut Record> =
            records.iter_mut().filter(has_display_name).collect();
        if let ([record], [name]) = (&mut display_named[..], &listed[..])
            && let Some(failure) = record.failures.kept.last_mut()
        {
            failure.message += &format!("\nidentifier: {}", name.identifier);
        }
        if listed.len() > display_named.len() {
            for name in listed {
                if let Some(index) = self.find_or_add(name, TestStatus::Failed) {
                    self.records[index].fail(TestStatus::Failed, &mut self.unnamed);
                    self.records[index].is_listed = true;
                }
            }
        }
    }
}

impl Record {
    fn fail(&mut self, status: TestStatus, unnamed: &mut TestCounts) {
        if !self.case.status.is_failure() {
            self.failures = Failures::default();
            // The test that passed under this name was a different one.
            *unnamed.of(self.case.status) +=
                usize::from(self.has_ended && self.kind != NameKind::Full);
        }
        if self.case.status != TestStatus::Crashed {
            self.case.status = status;
        }
        self.has_passed_since = false;
    }
}
