//! Follows a test run: which tests are under way, which one a crash stopped, and when all is over.

use std::collections::{HashMap, HashSet};
use std::time::Instant;

use super::ending::Ending;
use super::live_tests::LiveTests;
use super::message::{Place, bounded};
use super::runtime_reports::{Backtrace, Race};
use super::stack::{Stack, stem};
use super::test_event::{Event, Name, NameKind, Totals};
use super::test_output::TestOutput;
use super::test_results::{Requests, TestResults};
use crate::model::{Diagnostic, Failure, Outcome, TestCase, TestRun, TestStatus};
use crate::text;

/// Swift Testing starts all its tests at once.
const MAX_RUNNING: usize = 5_000;
const MAX_SUITES: usize = 2_000;
const MAX_NAMELESS_ISSUES: usize = 20;
const MAX_RACES: usize = 50;
const OUTERMOST_SUITES: [&str; 2] = ["All tests", "Selected tests"];

#[derive(Debug, Default)]
pub struct TestProgress {
    pub results: TestResults,
    pub has_begun: bool,
    /// Errors that belong to no single test, until the parser takes them.
    pub errors: Vec<Diagnostic>,
    xctest: XcTest,
    /// XCTest's innermost suite, and the test that it is running.
    suite: Option<String>,
    current: Option<Name>,
    current_began: Option<Instant>,
    is_in_swift_testing: bool,
    /// Swift Testing's tests by name, with how many have it and when the first began.
    running: HashMap<Name, (usize, Instant)>,
    /// How many tests this run of Swift Testing has started, and the first.
    swift_tests: (usize, Option<Name>),
    output: TestOutput,
    /// Tests that the current command left in progress, and those of earlier commands.
    interrupted: Vec<Name>,
    unfinished: Vec<Name>,
    swift_suites: HashSet<Name>,
    /// Issues that a formatter gave ahead of their test's name.
    nameless: Vec<Failure>,
    /// Set when the process may have died, with the place if its crash message gave one.
    trap: Option<Failure>,
    backtrace: Backtrace,
    /// The report that is being printed, and the finished ones.
    race: Option<Race>,
    races: Vec<Race>,
    counted: Counted,
}

#[derive(Debug, Default, PartialEq)]
enum XcTest {
    #[default]
    Idle,
    /// In the outermost suite, which has this name.
    Running(String),
    InXcpretty,
    AwaitingTotals,
}

/// What the current command's summaries say.
#[derive(Debug, Default)]
struct Counted {
    xctest: Totals,
    swift_testing: Totals,
    tabled: Totals,
    parallel: usize,
    is_parallel_unfinished: bool,
    /// A framework began again before it had given its summary.
    has_lost_process: bool,
    /// SwiftPM reported that a test process failed, which overrides every summary.
    has_failed_process: bool,
    has_skipped_suite: bool,
    /// After a restart the totals repeat those of earlier launches.
    has_restarted: bool,
}

impl TestProgress {
    /// Whether a line may be a test's own output.
    pub fn is_under_way(&self) -> bool {
        self.is_in_swift_testing
            || self.is_in_test()
            || matches!(self.xctest, XcTest::Running(_) | XcTest::InXcpretty)
    }

    /// Whether a test is known to be running, which only an unformatted log shows.
    pub fn is_in_test(&self) -> bool {
        self.current.is_some() || !self.running.is_empty()
    }

    pub fn is_in_swift_testing(&self) -> bool {
        self.is_in_swift_testing
    }

    /// Whether `swift test --parallel` ran XCTest, whose skips it prints as passes.
    pub fn may_hide_skips(&self) -> bool {
        self.counted.parallel > 0
    }

    pub fn is_in_xcpretty(&self) -> bool {
        self.xctest == XcTest::InXcpretty
    }

    pub fn suite(&self) -> Option<&str> {
        self.suite.as_deref()
    }

    /// Whether XCTest is in a test, so that a failure's message lasts until XCTest's next line.
    pub fn is_in_xctest_case(&self) -> bool {
        self.current.is_some()
    }

    pub fn has_trapped(&self) -> bool {
        self.trap.is_some()
    }

    pub fn live(&self) -> LiveTests {
        let swift_tests = self.running.iter().map(|(name, (_, began))| (*began, name));
        let running = self.current_began.zip(self.current.as_ref()).into_iter().chain(swift_tests);
        let mut running =
            Vec::from_iter(running.map(|(began, name)| (began, case(name).full_name())));
        running.sort_unstable();
        let (failed, failed_count) = self.results.failed(LiveTests::MAX_FAILED);
        LiveTests { running, failed, failed_count }
    }

    /// Takes a line that the running test may have printed.
    pub fn print(&mut self, line: &str) {
        let is_attributable =
            self.current.is_some() || self.is_in_swift_testing && self.swift_tests.0 == 1;
        if is_attributable && !self.backtrace.is_open {
            self.output.push(line);
        }
    }

    /// Returns whether the event is the tool's report that the whole run succeeded.
    pub fn apply(&mut self, event: Event, ending: &mut Ending) -> bool {
        self.has_begun = true;
        // Other tests' lines can come between an issue of Swift Testing and its comment.
        let is_from_other_test = matches!(
            event,
            Event::Started { .. }
                | Event::Suite { .. }
                | Event::Ended { status: TestStatus::Passed, .. }
        );
        if !(is_from_other_test && self.is_in_swift_testing) {
            self.results.close_failure();
        }
        match event {
            Event::SuiteStarted(name) => {
                ending.record_work();
                let is_outermost = OUTERMOST_SUITES.contains(&name);
                if is_outermost {
                    self.start_process(matches!(self.xctest, XcTest::Running(_)));
                }
                if is_outermost || !matches!(self.xctest, XcTest::Running(_)) {
                    self.xctest = XcTest::Running(bounded(name));
                }
                self.suite = (!is_outermost && !name.ends_with(".xctest")).then(|| bounded(name));
            }
            Event::SuiteEnded { name, has_failed } => {
                (self.suite, self.current) = (None, None);
                let failures = &mut self.counted.xctest.failures;
                *failures = usize::from(has_failed).max(*failures);
                if OUTERMOST_SUITES.contains(&name)
                    || matches!(&self.xctest, XcTest::Running(outer) if outer == name)
                {
                    self.xctest = XcTest::AwaitingTotals;
                }
            }
            // More bundles may follow, and xcpretty drops Swift Testing, so only a banner is the end.
            Event::BundleStarted => {
                ending.record_xcodebuild_work();
                self.xctest = XcTest::InXcpretty;
            }
            Event::Executed(totals) => {
                let sum = &mut self.counted.xctest;
                sum.failures = sum.failures.max(totals.failures);
                if matches!(self.xctest, XcTest::AwaitingTotals | XcTest::InXcpretty) {
                    sum.tests += totals.tests;
                    sum.skipped += totals.skipped;
                    self.xctest = XcTest::Idle;
                    return self.record_success_if_done(ending);
                } else if self.xctest == XcTest::Idle {
                    // With the suites filtered out, a suite's totals look the same as the run's.
                    sum.tests = sum.tests.max(totals.tests);
                    sum.skipped = sum.skipped.max(totals.skipped);
                }
            }
            Event::Tabled(row) => {
                let sum = &mut self.counted.tabled;
                sum.tests += row.tests;
                sum.skipped += row.skipped;
                // Only xcodebuild knows whether it accepts a retry.
                sum.failures += if ending.tests == Outcome::Succeeded { 0 } else { row.failures };
            }
            Event::RunStarted => {
                ending.record_work();
                self.start_process(self.is_in_swift_testing);
                (self.is_in_swift_testing, self.swift_tests) = (true, (0, None));
            }
            Event::RunEnded(totals) => {
                self.counted.swift_testing.tests += totals.tests;
                self.counted.swift_testing.failures += totals.failures;
                self.running.clear();
                self.attribute_output();
                (self.is_in_swift_testing, self.trap) = (false, None);
                return self.record_success_if_done(ending);
            }
            Event::Suite { name, is_skipped } => {
                self.counted.has_skipped_suite |= is_skipped;
                if !is_skipped && self.swift_suites.len() < MAX_SUITES {
                    self.swift_suites.insert(name);
                }
            }
            Event::Started { name, is_repeat: true } => self.results.repeat(&name),
            Event::Started { name, .. } => {
                ending.record_work();
                self.backtrace.is_open = false;
                if name.kind == NameKind::Full {
                    self.crash_current_if_trapped();
                    self.results.start(&name);
                    self.output = TestOutput::default();
                    (self.current, self.current_began) = (Some(name), Some(Instant::now()));
                } else if self.running.len() < MAX_RUNNING {
                    self.swift_tests.0 += 1;
                    self.swift_tests.1.get_or_insert_with(|| name.clone());
                    self.running.entry(name).or_insert((0, Instant::now())).0 += 1;
                }
            }
            Event::Issue(Some(name), failure) => {
                self.results.explain(name, TestStatus::Failed, failure)
            }
            Event::Issue(None, failure) if self.nameless.len() < MAX_NAMELESS_ISSUES => {
                self.nameless.push(failure)
            }
            Event::KnownIssue(name) => {
                self.results.explain(name, TestStatus::ExpectedFailure, Failure::default())
            }
            Event::SkipReason(name, reason) => {
                self.results.explain(
                    name.clone(),
                    TestStatus::Skipped,
                    Place::default().failure(reason),
                );
                // XCTest ends the test on a line of its own.
                if name.kind != NameKind::Full {
                    self.end(name, TestStatus::Skipped, None);
                }
            }
            Event::Ended { name, status, is_parallel, seconds } => {
                // The lines of parallel tests often come after the banner.
                if !is_parallel {
                    ending.record_work();
                } else if ending.tests == Outcome::Unknown {
                    ending.record_xcodebuild_work();
                }
                self.end(name, status, seconds);
            }
            Event::Progress { done, total } => {
                ending.record_work();
                self.counted.parallel = done.min(u32::MAX as usize);
                self.counted.is_parallel_unfinished = done < total;
            }
            Event::Restarted(name) => {
                ending.record_xcodebuild_work();
                self.counted.has_restarted = true;
                if !self.is_in_test() {
                    self.current = name;
                }
                self.stop(Outcome::Failed);
            }
            Event::Issue(..) | Event::Ignored => {}
        }
        false
    }

    /// Notes that the process may have died. A test that goes on to end shows that it did not.
    pub fn trap(&mut self, place: Place) {
        if self.trap.as_ref().is_none_or(|trap| trap.file.is_none()) {
            self.trap = Some(place.failure(""));
        }
    }

    /// Notes that a test process of the current command failed, whichever it was.
    pub fn record_failed_process(&mut self) {
        self.counted.has_failed_process = true;
    }

    /// Returns whether the line is a frame of a crash, or a part of the Thread Sanitizer's report.
    pub fn runtime_report(&mut self, body: &str) -> bool {
        let is_last = Race::is_last_line(body);
        if (!is_last || self.race.is_none())
            && let Some(mut race) = Race::start(body)
        {
            let only = self.running.keys().next().filter(|_| self.running.len() == 1);
            race.suspect = self.current.as_ref().or(only).cloned();
            self.race = Some(race);
            self.results.close_failure();
        } else if !is_last {
            return match &mut self.race {
                Some(race) => race.read(body),
                None => self.is_under_way() && self.backtrace.read(body),
            };
        }
        let race = self.race.take_if(|_| is_last);
        self.races.extend(race.filter(|_| self.races.len() < MAX_RACES));
        true
    }

    /// The races so far, each as a diagnostic that names the test that was running.
    pub fn take_races(&mut self) -> Vec<Diagnostic> {
        let describe = |race: Race| Diagnostic {
            notes: Vec::from_iter(
                race.suspect.iter().map(|name| format!("in {}", case(name).full_name())),
            ),
            ..race.failure().into()
        };
        self.races.drain(..).map(describe).collect()
    }

    /// Records that the test process has ended, with the outcome if that is known.
    pub fn stop(&mut self, outcome: Outcome) {
        if outcome == Outcome::Failed || outcome == Outcome::Unknown && self.trap.is_some() {
            self.crash_running_tests();
        }
        self.attribute_output();
        let left = self.running.drain().map(|(name, _)| name).chain(self.current.take());
        self.interrupted.extend(left.filter(|_| outcome == Outcome::Unknown));
        self.interrupted.truncate(MAX_RUNNING);
        (self.suite, self.trap, self.backtrace) = (None, None, Backtrace::default());
        (self.xctest, self.is_in_swift_testing) = (XcTest::Idle, false);
    }

    /// Ends the current command, and reconciles its tests with its summaries.
    pub fn finish_command(&mut self, ending: &mut Ending) {
        self.stop(if self.counted.has_failed_process { Outcome::Failed } else { Outcome::Unknown });
        self.errors.extend(self.nameless.drain(..).map(Diagnostic::from));
        self.blame_races();
        // After a restart, xcodebuild runs them again.
        self.interrupted
            .retain(|name| name.kind == NameKind::Full || !self.results.has_ended(name));
        self.unfinished.append(&mut self.interrupted);
        self.unfinished.truncate(MAX_RUNNING);
        let counted = std::mem::take(&mut self.counted);
        let tests = counted.xctest.tests.max(counted.parallel) + counted.swift_testing.tests;
        let skipped = if counted.has_skipped_suite { tests } else { counted.xctest.skipped };
        let failures = counted.xctest.failures + counted.swift_testing.failures;
        let totals = Totals {
            tests: counted.tabled.tests.max(if counted.has_restarted { 0 } else { tests }),
            skipped: counted.tabled.skipped.max(skipped),
            failures: counted.tabled.failures.max(failures),
        };
        self.results.finish_command(std::mem::take(&mut ending.tests), totals);
    }

    pub fn finish(self) -> (TestRun, Requests) {
        let (mut run, requests) = self.results.finish(&self.swift_suites);
        run.unfinished = self.unfinished.iter().map(case).collect();
        run.unfinished.sort_unstable_by(|a, b| a.identifier.cmp(&b.identifier));
        (run, requests)
    }

    fn end(&mut self, name: Name, status: TestStatus, seconds: Option<f64>) {
        let is_current = self.current.take_if(|current| *current == name).is_some();
        if is_current {
            self.trap = None;
        } else if let Some((count, _)) = self.running.get_mut(&name) {
            *count -= 1;
            if *count == 0 {
                self.running.remove(&name);
            }
        }
        if status.is_failure() {
            for issue in self.nameless.drain(..) {
                self.results.explain(name.clone(), status, issue);
            }
        }
        let printer = (is_current && status.is_failure()).then(|| name.clone());
        self.results.end(name, status, seconds);
        if let Some(name) = printer {
            self.results.add_output(&name, self.output.take());
        }
    }

    /// Swift Testing runs tests side by side and delays their output, so that is a test's own only
    /// when it ran alone.
    fn attribute_output(&mut self) {
        let (count, first) = std::mem::take(&mut self.swift_tests);
        let lines = self.output.take();
        if let Some(name) = self.current.as_ref().or(first.as_ref().filter(|_| count == 1)) {
            self.results.add_output(name, lines);
        }
    }

    /// A test with a race passes, and then its process fails. The report comes on another stream than
    /// the test's own lines, so its stacks tell the test better than its place in the log does.
    fn blame_races(&mut self) {
        let mut seen = HashSet::new();
        for race in std::mem::take(&mut self.races) {
            let failure = race.failure();
            let functions = Vec::from_iter(race.stacks().flat_map(Stack::functions));
            if !seen.insert(functions.clone()) {
                continue;
            }
            let test = race.stacks().find_map(|stack| stack.test.clone());
            if !self.results.blame(&functions, race.suspect.or(test), failure.clone()) {
                self.errors.push(failure.into());
            }
        }
    }

    fn record_success_if_done(&self, ending: &mut Ending) -> bool {
        let counted = &self.counted;
        let has_failure = self.results.has_failure()
            || counted.has_failed_process
            || counted.xctest.failures + counted.swift_testing.failures > 0;
        let is_unfinished =
            self.is_under_way() || counted.is_parallel_unfinished || counted.has_lost_process;
        !has_failure && !is_unfinished && ending.record_success()
    }

    fn start_process(&mut self, is_last_unfinished: bool) {
        self.counted.has_lost_process |= is_last_unfinished;
        self.crash_running_tests();
        self.trap = None;
    }

    fn crash_current_if_trapped(&mut self) {
        if self.trap.is_some() && self.current.is_some() {
            self.crash_running_tests();
        }
    }

    /// Marks the running test as crashed, or reports an error if several were running.
    fn crash_running_tests(&mut self) {
        let stack = std::mem::take(&mut self.backtrace).stack;
        let mut names: Vec<Name> = match self.current.take() {
            Some(name) => vec![name],
            None => self.running.drain().map(|(name, _)| name).collect(),
        };
        let culprit = culprit(&names, &stack);
        names.retain(|name| Some(name) != culprit.as_ref());
        if let Some(name) = culprit {
            let trap = self.trap.take().unwrap_or_default();
            // A trap in the standard library has its place there.
            let is_own = trap.file.as_ref().is_some_and(|file| !file.starts_with("Swift/"));
            let mut failure = if is_own || stack.is_empty() { trap } else { Failure::default() };
            failure.message = match failure.file.is_some() || !stack.is_empty() {
                true => "the process died here",
                false => "it started and never finished: the process exited or was killed",
            }
            .to_owned();
            stack.describe(&mut failure);
            self.results.explain(name.clone(), TestStatus::Crashed, failure);
            self.results.close_failure();
            if name.kind == NameKind::Full || self.swift_tests.0 == 1 {
                self.results.add_output(&name, self.output.take());
            }
            if let Some(full) = stack.test.filter(|_| name.kind != NameKind::Full) {
                self.results.rename(&name, full);
            }
        } else if !names.is_empty() {
            let mut names = Vec::from_iter(names.iter().map(|name| name.identifier.as_str()));
            names.sort_unstable();
            let message = format!(
                "the test process died in one of {}: {}",
                text::count(names.len(), "unfinished test"),
                text::list(&names, 10)
            );
            let mut failure = Failure::unlocated(message);
            stack.describe(&mut failure);
            self.errors.push(failure.into());
        }
        self.interrupted.append(&mut names);
        self.interrupted.truncate(MAX_RUNNING);
    }
}

/// Which of the tests in progress the crashed thread was running.
fn culprit(names: &[Name], stack: &Stack) -> Option<Name> {
    if names.len() < 2 {
        return names.first().cloned();
    }
    let in_stack = stack.functions().find_map(|function| {
        let function = function.rsplit('/').next();
        names.iter().find(|name| Some(stem(&name.identifier)) == function)
    });
    in_stack.or(stack.test.as_ref()).cloned()
}

fn case(name: &Name) -> TestCase {
    TestCase {
        target: name.target.clone(),
        identifier: name.identifier.clone(),
        ..TestCase::default()
    }
}
