//! The nodes of `xcresulttool get test-results tests`, and what one test's nodes say of it.

use std::collections::HashSet;

use serde::Deserialize;

use crate::model::{Failure, Runs, TestCase, TestStatus, bare};

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Node {
    pub node_type: Kind,
    pub name: String,
    node_identifier: Option<String>,
    pub result: Option<NodeResult>,
    source_location: Option<SourceLocation>,
    duration_in_seconds: Option<f64>,
    pub children: Vec<Node>,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
pub enum Kind {
    #[serde(rename = "Test Plan")]
    Plan,
    #[serde(rename = "Unit test bundle")]
    UnitBundle,
    #[serde(rename = "UI test bundle")]
    UiBundle,
    #[serde(rename = "Test Suite")]
    Suite,
    #[serde(rename = "Test Case")]
    Case,
    Arguments,
    Repetition,
    /// Up to Xcode 26, skip reasons and expected failures are of this kind too.
    #[serde(rename = "Failure Message")]
    FailureMessage,
    #[serde(rename = "Skip Message")]
    SkipMessage,
    #[default]
    #[serde(other)]
    Other,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
pub enum NodeResult {
    Passed,
    Failed,
    Skipped,
    #[serde(rename = "Expected Failure")]
    ExpectedFailure,
    #[serde(other)]
    Unknown,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct SourceLocation {
    file_path: Option<String>,
    line_number: Option<i64>,
}

impl Node {
    pub fn into_case(self, target: Option<&str>, suites: &str) -> TestCase {
        let result = self.result.filter(|&result| result != NodeResult::Unknown);
        let runs = self.runs();
        let has_failed_run = runs.failed > 0;
        let (status, failures) = match result {
            Some(NodeResult::Passed) if has_failed_run => {
                (TestStatus::Flaky, self.messages(NodeResult::Failed))
            }
            Some(NodeResult::Passed) => (TestStatus::Passed, Vec::new()),
            Some(NodeResult::ExpectedFailure) => (TestStatus::ExpectedFailure, Vec::new()),
            Some(NodeResult::Skipped) => (TestStatus::Skipped, self.skip_reason()),
            None if !has_failed_run => (TestStatus::NotRun, Vec::new()),
            _ => {
                let failures = self.messages(NodeResult::Failed);
                (failed_or_crashed(&failures), failures)
            }
        };
        let identifier = self.node_identifier.unwrap_or_else(|| format!("{suites}{}", self.name));
        let function = identifier.rsplit('/').next().unwrap_or_default();
        let is_display_name = bare(function) != bare(&self.name);
        TestCase {
            target: target.map(str::to_owned),
            identifier,
            display_name: is_display_name.then_some(self.name),
            status,
            failures,
            runs,
            output: Vec::new(),
            seconds: self.duration_in_seconds,
        }
    }

    /// The tests at or below this node, and every node below those, such as an argument or a repetition.
    pub fn count_results(&self) -> usize {
        match self.node_type {
            Kind::Case => self.count_nodes(),
            _ => self.children.iter().map(Self::count_results).sum(),
        }
    }

    fn count_nodes(&self) -> usize {
        1 + self.children.iter().map(Self::count_nodes).sum::<usize>()
    }

    /// Each argument, device and configuration has its own repetitions. The highest counts are used.
    fn runs(&self) -> Runs {
        let mut own = Runs::default();
        for child in self.children.iter().filter(|child| child.node_type == Kind::Repetition) {
            own.total += 1;
            own.failed += u32::from(child.result == Some(NodeResult::Failed));
        }
        self.children.iter().map(Self::runs).fold(own, |most, runs| Runs {
            total: most.total.max(runs.total),
            failed: most.failed.max(runs.failed),
        })
    }

    fn skip_reason(&self) -> Vec<Failure> {
        let mut reasons = self.messages(NodeResult::Skipped);
        reasons.truncate(1);
        for reason in &mut reasons {
            let parts = ["Test skipped - ", "' skipped: "]
                .iter()
                .find_map(|lead| reason.message.split_once(lead));
            if let Some((_, why)) = parts {
                reason.message = why.to_owned();
            }
        }
        reasons
    }

    /// The messages of the runs that ended as `result`, each once however often it was retried.
    pub fn messages(&self, result: NodeResult) -> Vec<Failure> {
        let mut messages = Vec::new();
        self.gather(result, None, &mut messages);
        let mut seen = HashSet::new();
        messages.retain(|each| seen.insert(each.clone()));
        messages
    }

    fn gather(&self, result: NodeResult, arguments: Option<&str>, messages: &mut Vec<Failure>) {
        let agrees = |child: &&Self| {
            child.result.is_none_or(|own| own == result || own == NodeResult::Unknown)
        };
        for child in self.children.iter().filter(agrees) {
            match child.node_type {
                Kind::SkipMessage if result == NodeResult::Failed => {}
                Kind::FailureMessage | Kind::SkipMessage => {
                    let mut failure = child.failure();
                    if let Some(arguments) = arguments {
                        failure.message += &format!("{}{arguments}", Failure::ARGUMENTS);
                    }
                    messages.push(failure);
                }
                Kind::Arguments if result == NodeResult::Failed => {
                    child.gather(result, Some(&child.name), messages);
                }
                _ => child.gather(result, arguments, messages),
            }
        }
    }

    pub fn failure(&self) -> Failure {
        let Some(location) = &self.source_location else {
            return located(&self.name);
        };
        let line = location.line_number.and_then(|line| line.try_into().ok());
        Failure {
            file: location.file_path.clone().filter(|file| !file.is_empty()),
            line: line.filter(|&line| line > 0),
            message: self.name.clone(),
        }
    }
}

/// Up to Xcode 26 a message starts with its place: `File.swift:24: text`.
pub fn located(text: &str) -> Failure {
    let split = || {
        let (place, message) = text.split_once(": ")?;
        let (file, line) = place.rsplit_once(':')?;
        let (_, extension) = file.rsplit_once('.')?;
        let is_file =
            extension.chars().all(|c| c.is_ascii_alphabetic()) && !file.contains([':', '\n']);
        Some(Failure {
            file: Some(is_file.then(|| file.to_owned())?),
            line: Some(line.parse().ok()?),
            message: message.to_owned(),
        })
    };
    split().unwrap_or_else(|| Failure::unlocated(text))
}

pub fn failed_or_crashed(failures: &[Failure]) -> TestStatus {
    let is_crash = |failure: &Failure| {
        let message = &failure.message;
        message.starts_with("Test crashed") || message.starts_with("Crash: ")
    };
    if failures.iter().any(is_crash) { TestStatus::Crashed } else { TestStatus::Failed }
}
