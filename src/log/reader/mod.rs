//! Decides what each line is, and hands it to the part that understands it.

mod block;
mod landmarks;

use super::diagnostics::{Continuation, Diagnostics};
use super::ending::{Banner, Ending};
use super::formats::{Effect, Formats};
use super::formatted::{self, Marked};
use super::lines::{self, Line};
use super::margin::Margin;
use super::message::{Message, Place, Severity};
use super::parsed::Parsed;
use super::recent::Recent;
use super::runtime_reports::Race;
use super::step_warnings::StepWarnings;
use super::swift_runs::SwiftRuns;
use super::task::Task;
use super::test_event::{self, Event};
use super::test_progress::TestProgress;
use super::{crash, linker, wrapper};
use crate::model::{Diagnostic, JobContext, Operation, Outcome};
use crate::text::{self, secrets};
use block::Block;

const NO_SWIFT_TESTING: &str = "The log holds no Swift Testing run. From Swift 6 one follows XCTest, \
    so if the package has such tests, the log may have been cut before them.";
const HIDDEN_SKIPS: &str = "`swift test --parallel` shows a skipped XCTest test as passed.";

#[derive(Debug, Default)]
pub struct Reader {
    /// The target being built or the test being run.
    pub step: String,
    margin: Margin,
    formats: Formats,
    block: Block,
    task: Task,
    diagnostics: Diagnostics,
    step_warnings: StepWarnings,
    pub tests: TestProgress,
    ending: Ending,
    recent: Recent,
    context: JobContext,
    /// A banner seen during a test. It is dropped if the test then ends, since the test printed it.
    held_banner: Option<Banner>,
    /// Whether a banner in the middle of a test said that the run was interrupted.
    has_held_interruption: bool,
    swift_runs: SwiftRuns,
    environment: secrets::EnvironmentLines,
    has_built_tests: bool,
    /// Whether the last command that a shell echoed runs tests.
    runs_tests: Option<bool>,
    /// Whether the last step was `Check dependencies`, whose errors do not say `error:`.
    is_checking_dependencies: bool,
    /// Whether the linker has printed an error, and `linker command failed` has not yet followed.
    has_link_cause: bool,
}

impl Reader {
    pub fn read(&mut self, bytes: &[u8]) {
        // Most of a build's log is command lines, which need not even be decoded.
        if self.environment.continues_value(bytes)
            || self.margin.is_empty() && self.task.take_command(bytes)
        {
            return;
        }
        let decoded = lines::decode(bytes);
        let Line { text, process } = self.margin.remove(Line::new(&decoded));
        let text = &*secrets::hide_exported(text);
        let body = text.trim_start();
        if body.is_empty() {
            self.formats.read_blank_line();
            if !self.tests.is_in_xctest_case() {
                self.tests.results.pause_failure();
            }
            return self.tests.results.blank_line();
        }
        if let Some(process) = process {
            return self.read_system_log(process, body);
        }
        if self.task.take_command(text.as_bytes()) {
            return;
        }
        self.task.start_output();
        // A test can print anything, such as another tool's log.
        let effect =
            (!self.tests.is_under_way()).then(|| self.formats.read(text, &mut self.diagnostics));
        match effect.flatten() {
            Some(effect) => self.apply_effect(effect, text),
            None => self.read_plain(text),
        }
    }

    fn apply_effect(&mut self, effect: Effect, text: &str) {
        match effect {
            Effect::Consumed => return,
            Effect::Rewritten(line) => return self.read_plain(&secrets::hide_exported(&line)),
            Effect::Step(subject) => {
                self.ending.record_xcodebuild_work();
                return self.begin_step(subject);
            }
            // The tool is running in a script phase, and its result is not the build's.
            Effect::Started | Effect::Succeeded if self.ending.is_in_xcodebuild() => {}
            Effect::Started => {
                self.start_command(self.context.clone());
                self.ending.record_work();
            }
            Effect::Succeeded => {
                self.ending.record_success();
                if self.ending.outcome() == Outcome::Succeeded {
                    self.diagnostics.demote_errors();
                }
            }
            Effect::Failed => self.ending.fail(),
        }
        self.diagnostics.close();
        self.recent.push(text);
    }

    /// Reads a line as Apple's tools, xcbeautify or xcpretty print it.
    fn read_plain(&mut self, text: &str) {
        let body = text.trim_start();
        let is_understood = self.read_block(text, body)
            || self.diagnostics.take_snippet(body, &mut self.recent)
            || self.runtime_report(body)
            || self.read_landmark(text, body)
            || self.read_test(body)
            || self.read_marked(text)
            || self.read_linker(body)
            || self.diagnostics.take_detail(text)
            || self.read_message(text, body)
            || self.read_test_output(text, body);
        if !is_understood {
            self.diagnostics.skip_line();
            self.recent.push(text);
            self.tests.print(text);
        }
    }

    /// Reads what follows the last line break, which may be the start of the next test run.
    pub fn read_unended(&mut self, bytes: &[u8]) {
        self.read(bytes);
        if !self.ending.is_after_banner()
            && test_event::is_cut_opening(Line::new(&lines::decode(bytes)).text)
        {
            self.ending.record_work();
        }
    }

    pub fn finish(mut self) -> Parsed {
        self.close_block();
        self.release_banner();
        let stops_in_tests = self.tests.is_in_test() || self.tests.is_in_swift_testing();
        let may_hide_skips = self.tests.may_hide_skips();
        let is_swift_pm = !self.ending.is_in_xcodebuild() && !self.ending.is_after_banner();
        if is_swift_pm && self.swift_runs.is_unfinished() {
            self.ending.record_work();
        }
        self.finish_command_tests();
        let mut evidence = self.diagnostics.finish();
        evidence.outcome = match self.ending.outcome() {
            // These errors came after the reported success, or from another command.
            Outcome::Succeeded if !evidence.errors.is_empty() => Outcome::Unknown,
            outcome => outcome,
        };
        let is_interrupted = self.ending.is_interrupted
            || self.has_held_interruption && evidence.outcome == Outcome::Unknown;
        let is_test = self.tests.has_begun;
        let (run, requests) = self.tests.finish();
        let mut blind_spots = Vec::new();
        if is_swift_pm && self.swift_runs.lacks_swift_testing() {
            blind_spots.push(NO_SWIFT_TESTING.to_owned());
        }
        if may_hide_skips {
            blind_spots.push(HIDDEN_SKIPS.to_owned());
        }
        if !requests.unconfirmed.is_empty() {
            let names: Vec<String> = requests.unconfirmed.iter().map(ToString::to_string).collect();
            blind_spots.push(format!(
                "The log names tests by their display names, so it cannot confirm that these ran: {}.",
                text::list(&names, 3)
            ));
        }
        evidence.tests = is_test.then_some(run);
        let operation = match is_test {
            true => Operation::Test,
            false if self.ending.has_only_cleaned() => Operation::Clean,
            false => Operation::Build,
        };
        Parsed {
            evidence,
            operation,
            context: self.context,
            requested: requests.checkable,
            blind_spots,
            tail: self.recent.into_tail(),
            expects_tests: self.runs_tests.unwrap_or(self.has_built_tests),
            stops_in_tests,
            is_interrupted,
        }
    }

    /// Tools and apps write errors to the system log in good runs too, so only a crash counts.
    fn read_system_log(&mut self, process: &str, body: &str) {
        self.tests.results.close_failure();
        if body.contains("IDETestOperationsObserverDebug") {
            return self.ending.record_xcodebuild_testing();
        }
        if let Some(message) = crash::crash_message_in(body).and_then(Message::parse) {
            self.record_message(message);
        } else if !(self.tests.is_under_way() && self.read_test(body)) {
            self.recent.push(&format!("{process}: {body}"));
            self.tests.print(body);
        }
    }

    fn runtime_report(&mut self, body: &str) -> bool {
        if !self.tests.runtime_report(body) {
            return false;
        }
        // Whether a race fails a run of xcodebuild is for xcodebuild to say.
        if self.ending.is_in_xcodebuild() {
            self.tests.take_races().into_iter().for_each(|race| self.diagnostics.warn(race));
        } else if Race::is_last_line(body) {
            self.fail_tests();
        }
        true
    }

    fn read_test(&mut self, body: &str) -> bool {
        let event = test_event::parse(body).or_else(|| formatted::summary(body));
        let within = || self.tests.is_under_way().then(|| test_event::parse_within(body))?;
        // Swift Testing's symbols may have been stripped. Ignore starts, since a formatter may reword the end.
        let plain = || {
            let rest = body.strip_prefix("Test ").filter(|_| self.tests.is_in_swift_testing());
            test_event::swift_test(rest?).filter(|event| !matches!(event, Event::Started { .. }))
        };
        let alone = |event| ("", event);
        let Some((output, event)) = event.map(alone).or_else(within).or_else(|| plain().map(alone))
        else {
            return false;
        };
        self.tests.print(output);
        self.apply(event);
        true
    }

    fn apply(&mut self, event: Event) {
        if let Event::Started { name, .. } | Event::Ended { name, .. } = &event {
            self.set_step(&name.identifier);
        }
        match event {
            Event::Ended { is_parallel: false, .. } => self.held_banner = None,
            Event::SuiteStarted(_) | Event::RunStarted | Event::Ended { .. } => {
                self.release_banner()
            }
            _ => {}
        }
        self.diagnostics.close();
        self.step_warnings.clear();
        if !self.tests.is_in_test() {
            self.swift_runs.event(&event);
        }
        if self.tests.apply(event, &mut self.ending) {
            self.diagnostics.demote_errors();
        }
        self.take_test_errors();
    }

    fn read_marked(&mut self, text: &str) -> bool {
        // Formatters hide a test's start, so marks inside a started test are the test's own output.
        if self.tests.is_in_test() {
            return false;
        }
        let Some(marked) = Marked::parse(text, self.tests.is_in_xcpretty()) else {
            return false;
        };
        let may_be_script = self.task.is_open() && !self.tests.is_under_way();
        if let Some(event) = marked
            .test_event(self.tests.suite(), self.tests.is_under_way())
            .filter(|_| !may_be_script)
        {
            self.apply(event);
            // A formatter gives only a failure's first line.
            self.tests.results.close_failure();
            return true;
        }
        match marked.message() {
            Some((_, false)) if self.task.is_open() => false,
            Some((message, _)) if message.severity != Severity::Warning => {
                self.read_linker(marked.text()) || self.record_message(message)
            }
            // xcbeautify makes a warning of each object that needs an undefined symbol.
            Some((message, _)) => {
                let is_object = message.text.trim_end_matches(')').ends_with(".o");
                is_object && self.diagnostics.take_detail(&format!("  {}", message.text))
                    || self.record_message(message)
            }
            None => false,
        }
    }

    fn read_linker(&mut self, body: &str) -> bool {
        let error = linker::error(body).filter(|_| !self.tests.is_under_way());
        let Some((diagnostic, continuation)) = error else {
            return false;
        };
        self.task.has_error = true;
        self.has_link_cause |= wrapper::is_cause(&diagnostic);
        self.diagnostics.start_error(diagnostic, continuation);
        self.diagnostics.explain_with(&mut self.step_warnings);
        true
    }

    fn read_message(&mut self, text: &str, body: &str) -> bool {
        let command = Task::is_failure(body).then(|| Message::unplaced(Severity::Error, body));
        let Some(message) = command.or_else(|| Message::parse(body)) else {
            return false;
        };
        // An indented message is probably source code, unless it names a path, a tool or a target.
        let has_path = message.place.file.is_some_and(|file| file.starts_with('/'));
        let is_from_tool = has_path || message.place.source == Some("xcodebuild");
        let is_code =
            text.len() > body.len() && !is_from_tool && command.is_none() && !body.ends_with("')");
        !is_code && self.record_message(message)
    }

    /// Records a message. Returns false if it is only a test's or an app's output.
    fn record_message(&mut self, mut message: Message) -> bool {
        if let Some(event) = test_event::assertion(&message) {
            self.apply(event);
            return true;
        }
        let is_xcodebuild = message.place.source == Some("xcodebuild") || is_export(message.text);
        let is_signal = message.text.contains("xited with unexpected signal code")
            || message.text.starts_with("Exited with signal code");
        let is_unattributed = message.place.file.is_none() && !is_xcodebuild && !is_signal;
        // Tools have lower-case names. `CoreData: error: …` comes from a running app.
        let is_from_app =
            (message.place.source).is_some_and(|name| name.starts_with(char::is_uppercase));
        self.tests.has_begun |= message.text == "No matching test cases were run";
        match message.severity {
            Severity::Error if is_from_app => return false,
            Severity::Note if is_unattributed && self.tests.is_in_test() => return false,
            Severity::Note => {
                self.diagnostics.note(message);
                return true;
            }
            Severity::Crash => self.tests.trap(message.place),
            // Xcode 27 prints this error for a step that only had warnings.
            Severity::Error
                if message.text.starts_with("the following command failed with exit code 0 ") =>
            {
                message.severity = Severity::Warning;
            }
            // GitHub stopped the job. Only xcodebuild's banner shows that nothing more was to come.
            Severity::Error if message.text == "The operation was canceled." => {
                self.ending.is_interrupted |= !self.ending.is_after_banner();
                message.severity = Severity::Warning;
            }
            _ if is_unattributed && self.tests.is_under_way() => return false,
            // An error from a command that ran after xcodebuild succeeded does not fail the build.
            Severity::Error
                if is_unattributed
                    && self.ending.is_after_banner()
                    && self.ending.outcome() == Outcome::Succeeded =>
            {
                message.severity = Severity::Warning;
            }
            Severity::Error if self.has_link_cause && wrapper::is_link_failure(message.text) => {
                self.has_link_cause = false;
                self.diagnostics.end_link();
                return true;
            }
            Severity::Error if Task::is_failure(message.text) => {
                let has_errors = self.diagnostics.has_errors();
                let mut error = self.task.failure(message.text, &self.recent, has_errors);
                if self.task.is_open() && !self.task.has_error {
                    error.notes.extend(self.step_warnings.take());
                }
                self.add_error(error);
                return true;
            }
            Severity::Error if is_signal && !self.ending.is_in_xcodebuild() => self.fail_tests(),
            Severity::Error
                if is_xcodebuild && !self.task.is_open() && !self.tests.is_under_way() =>
            {
                self.ending.fail()
            }
            Severity::Error | Severity::Warning => {}
        }
        self.task.has_error |= message.severity != Severity::Warning;
        self.tests.results.close_failure();
        self.diagnostics.start(message);
        let is_from_step = self.task.is_open() && !is_xcodebuild && !message.is_from_build_system();
        if message.severity == Severity::Warning {
            self.step_warnings.add(&message, is_from_step && !self.tests.is_under_way());
        } else if is_from_step || wrapper::is_link_failure(message.text) {
            self.diagnostics.explain_with(&mut self.step_warnings);
        }
        true
    }

    /// The further lines of a failed assertion, and the places in xcpretty's summary.
    fn read_test_output(&mut self, text: &str, body: &str) -> bool {
        if !self.tests.has_begun {
            return false;
        }
        if self.tests.is_in_xcpretty()
            && let Some(place) = Place::parse(body).filter(|place| place.line.is_some())
            && let Some(heading) = self.recent.pop()
        {
            self.tests.results.locate(heading.trim_start(), place);
            return true;
        }
        // Swift Testing marks a failure's comments and differences, with Apple's own symbols on macOS.
        let comment = body
            .trim_start_matches('\u{200b}')
            .strip_prefix(|c| matches!(c, '↳' | '±' | '\u{100000}'..));
        let is_activity = body.starts_with("t = ");
        let is_unrelated =
            self.tests.is_in_swift_testing() && comment.is_none() && text.len() == body.len();
        if is_activity || is_unrelated {
            self.tests.results.pause_failure();
        }
        self.tests.results.continue_failure(comment.map_or(text, str::trim_start))
            || comment.is_some()
            || is_activity
    }

    /// Records that a test process failed, which SwiftPM can report anywhere in its output.
    fn fail_tests(&mut self) {
        self.tests.record_failed_process();
        self.ending.fail();
    }

    fn finish_command_tests(&mut self) {
        self.tests.finish_command(&mut self.ending);
        self.take_test_errors();
    }

    fn take_test_errors(&mut self) {
        for error in std::mem::take(&mut self.tests.errors) {
            self.add_error(error);
        }
    }

    fn add_error(&mut self, error: Diagnostic) {
        self.diagnostics.start_error(error, Continuation::Details);
        self.diagnostics.close();
    }

    fn set_step(&mut self, step: &str) {
        self.step.clear();
        self.step.push_str(step);
    }
}

/// `xcodebuild -exportArchive` echoes no command line, and does not name itself in its errors.
fn is_export(error: &str) -> bool {
    ["exportArchive", "archive not found at path"].iter().any(|words| error.starts_with(words))
}
