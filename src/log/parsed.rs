//! The result of parsing a whole log.

use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use super::wrapper;
use crate::model::{
    Evidence, Excerpt, Failure, JobContext, Operation, Outcome, TestCase, TestName, TestStatus,
};

#[derive(Clone, Debug, Default)]
pub struct Parsed {
    pub evidence: Evidence,
    /// `Build`, `Test` or `Clean`, by what the log shows.
    pub operation: Operation,
    pub context: JobContext,
    /// The `-only-testing` arguments of the echoed command line, without those that the log shows
    /// only by a function's or a display name.
    pub requested: Vec<TestName>,
    /// The relevant end of the log, for a failure with no recognised cause.
    pub tail: Excerpt,
    /// Whether the echoed command runs tests or, without one, SwiftPM built a package's tests.
    pub expects_tests: bool,
    /// Sentences on what this log cannot show, for a pass that rests on it alone.
    pub blind_spots: Vec<String>,
    pub(super) stops_in_tests: bool,
    /// Kept apart from the evidence, since a result bundle lists only the tests that ran until then.
    pub(super) is_interrupted: bool,
}

impl Parsed {
    /// `swift test` ended with an error status, and this is all that it printed. If that stops inside
    /// one test, the test called `exit`.
    pub fn blame_exit(&mut self) {
        let Some(run) = &mut self.evidence.tests else { return };
        if !self.stops_in_tests || run.unfinished.len() != 1 {
            return;
        }
        let mut test = run.unfinished.remove(0);
        let is_same = |case: &mut TestCase| {
            case.status.is_failure() && case.seconds.is_none() && case.identifier == test.identifier
        };
        test = run.cases.extract_if(.., is_same).last().unwrap_or(test);
        test.status = TestStatus::Crashed;
        test.failures.push(Failure::unlocated("the process exited inside this test"));
        run.cases.push(test);
    }

    /// The evidence, given how the command exited if that is known. A failure that nothing
    /// explains gets the end of the log.
    pub fn into_evidence(self, exit: Option<ExitStatus>) -> Evidence {
        let mut evidence = self.evidence;
        if self.is_interrupted {
            evidence.doubts.insert(0, "it was interrupted".into());
        }
        match exit.map(|exit| (exit.success(), exit.signal())) {
            None => {}
            // A test that calls `exit(0)` ends the run as if all were well.
            Some((true, _)) if self.stops_in_tests => {
                evidence.doubt("the test process exited before its tests had finished")
            }
            Some((true, _)) => evidence.outcome = evidence.outcome.max(Outcome::Succeeded),
            Some((false, None)) => evidence.outcome = Outcome::Failed,
            Some((false, Some(signal))) => {
                evidence.doubt(format!("it was killed by signal {signal} before it finished"))
            }
        }
        // A result bundle may have added wrapper errors.
        wrapper::drop_wrappers(&mut evidence.errors);
        let tests = evidence.tests.as_ref();
        let has_failed = evidence.outcome == Outcome::Failed
            || evidence.outcome == Outcome::Unknown && !evidence.errors.is_empty()
            || tests.is_some_and(|tests| tests.unnamed.failed > 0);
        let is_explained = evidence.errors.iter().any(wrapper::is_cause)
            || tests.is_some_and(|tests| tests.cases.iter().any(|case| case.status.is_failure()));
        if has_failed && !is_explained && !self.tail.lines.is_empty() {
            evidence.excerpts.push(self.tail);
        }
        evidence
    }
}
