//! Whether a log of `swift test` holds every test process that was to run.
//!
//! A good run has no closing line. From Swift 6, Swift Testing runs after XCTest, and with Swift Build
//! it runs once for each test target unless a filter is given.

use std::collections::HashSet;

use super::store::fingerprint;
use super::test_event::Event;

#[derive(Debug, Default)]
pub struct SwiftRuns {
    /// Major and minor, from a `swift --version` in the log.
    version: Option<(u32, u32)>,
    is_swift_testing_disabled: bool,
    is_swift_testing_enabled: bool,
    is_unfiltered: bool,
    command: Processes,
}

/// What the current command has built and started.
#[derive(Debug, Default)]
struct Processes {
    test_targets: HashSet<u64>,
    has_xctest: bool,
    unfiltered_xctest: usize,
    swift_testing: usize,
}

impl SwiftRuns {
    pub fn start_command(&mut self) {
        self.command = Processes::default();
    }

    /// Reads an echoed command line that runs tests.
    pub fn echo(&mut self, line: &str) {
        // A variable or a further line could hold a filter.
        let may_filter = ["--filter", "--skip ", "--specifier", " -s ", "$", "\\"];
        let arguments = line.rsplit_once("swift test").map(|(_, arguments)| arguments);
        self.is_unfiltered = arguments
            .is_some_and(|arguments| !may_filter.iter().any(|word| arguments.contains(word)));
        self.is_swift_testing_enabled = line.contains("--enable-swift-testing");
        self.is_swift_testing_disabled = false;
        self.command = Processes {
            test_targets: std::mem::take(&mut self.command.test_targets),
            ..Processes::default()
        };
    }

    /// Reads a line that is not part of a build or a test.
    pub fn other_line(&mut self, line: &str) {
        self.is_swift_testing_disabled |= line.contains("--disable-swift-testing");
        if !line.contains("Swift version ") {
            return;
        }
        let version = line
            .strip_prefix("Swift version ")
            .or_else(|| Some(line.split_once("Apple Swift version ")?.1));
        let version = version.and_then(|version| {
            let mut numbers = version.split(|c: char| !c.is_ascii_digit());
            Some((numbers.next()?.parse().ok()?, numbers.next()?.parse().ok()?))
        });
        self.version = version.or(self.version);
    }

    /// Reads the name in one of SwiftPM's progress lines.
    pub fn build_step(&mut self, name: &str) {
        let product = name.strip_suffix("-product").filter(|target| target.ends_with("Tests"));
        let target = name.strip_suffix("-test-runner").or(product);
        self.command.test_targets.extend(target.map(fingerprint));
    }

    pub fn event(&mut self, event: &Event) {
        let command = &mut self.command;
        match event {
            Event::SuiteStarted(name) => {
                command.has_xctest = true;
                command.unfiltered_xctest += usize::from(*name == "All tests");
            }
            Event::RunStarted => command.swift_testing += 1,
            _ => {}
        }
    }

    /// Whether XCTest ran, and nothing says why Swift Testing did not.
    pub fn lacks_swift_testing(&self) -> bool {
        self.command.has_xctest
            && self.command.swift_testing == 0
            && !self.is_swift_testing_disabled
            && self.version.is_none_or(|(major, _)| major >= 6)
    }

    /// Whether the log shows that Swift Testing had yet to run, or to run again.
    pub fn is_unfinished(&self) -> bool {
        let Processes { test_targets, has_xctest, unfiltered_xctest, swift_testing } =
            &self.command;
        if self.is_swift_testing_disabled || !has_xctest && *swift_testing == 0 {
            return false;
        }
        let has_swift_testing = self.is_swift_testing_enabled
            || *swift_testing > 0
            || !test_targets.is_empty()
            || self.version.is_some_and(|(major, _)| major >= 6);
        let expected = if self.is_unfiltered || *unfiltered_xctest > 0 {
            test_targets.len().max(*unfiltered_xctest).max(1)
        } else {
            // From 6.4 a run that the filter leaves empty prints nothing.
            usize::from(self.version.is_some_and(|version| version < (6, 4)))
        };
        has_swift_testing && *swift_testing < expected
    }
}
