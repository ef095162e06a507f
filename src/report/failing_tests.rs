//! A project's tests that have failed and have not passed since.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use serde::{Deserialize, Serialize};

use super::types::Report;
use crate::model::{Via, bare, suffixes};

const NAMED: usize = 3;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct FailingTests {
    failed_tests: BTreeSet<String>,
    /// When each test failed. A test without an entry failed in the job that stored this record.
    failed_in: BTreeMap<String, FailedIn>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
struct FailedIn {
    /// The first and the last job in which it failed.
    jobs: (u64, u64),
    /// The scheme and plan of that last job.
    scope: (Option<String>, Option<String>),
}

/// A summary of the failing tests, for the status line.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct StillFailing {
    pub count: usize,
    /// The first few, starting with those that the job's own report does not show.
    pub names: Vec<String>,
    pub are_all_in_report: bool,
}

/// How far a run's passes can be relied on.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Passes {
    /// The run has doubts, so its passes may be about other code.
    Doubted,
    #[default]
    Trusted,
    /// Every test was to run, so one that the run lacks was deleted or renamed.
    OfEveryTest,
}

/// The names of one run. A log can leave out a test's target and suite, or give its display name.
struct Names<'a> {
    whole: HashSet<&'a str>,
    ends: HashSet<&'a str>,
}

impl FailingTests {
    /// Updates the record with a run. Returns how many of its failures are new and, for each test that it
    /// fixed, the first and the last job in which that test failed. `stored_by` is the job that stored
    /// `self`.
    pub fn update(
        &mut self,
        report: &Report,
        passes: Passes,
        stored_by: u64,
    ) -> (usize, Vec<(u64, u64)>) {
        let job = report.job.unwrap_or_default();
        let scope = (report.context.scheme.clone(), report.context.plan.clone());
        let mut failing: BTreeMap<String, FailedIn> = BTreeMap::new();
        for name in std::mem::take(&mut self.failed_tests) {
            let stored = || FailedIn { jobs: (stored_by, stored_by), scope: scope.clone() };
            let failed_in = self.failed_in.remove(&name).unwrap_or_else(stored);
            failing.insert(name, failed_in);
        }
        let failures = || report.failed_tests.iter().map(|test| test.identifier.as_str());
        let before = Names::new(failing.keys().map(String::as_str));
        let new = failures().filter(|name| !before.has(name)).count();
        let first = |name| failing.get(name).map_or(job, |failed_in: &FailedIn| failed_in.jobs.0);
        let own = Vec::from_iter(failures().map(|name| (name, first(name))));

        let failed = Names::new(failures());
        failing.retain(|name, _| !failed.has(name));
        let mut fixed = Vec::new();
        if let Some(tests) =
            report.tests.as_ref().filter(|_| passes != Passes::Doubted && !failing.is_empty())
        {
            let passed = tests.passed_tests.iter();
            let passed = Names::new(
                passed
                    .flat_map(|test| [&test.identifier].into_iter().chain(&test.display_name))
                    .map(String::as_str),
            );
            let accepted = tests.flaky_tests.iter().chain(&tests.expected_failure_tests);
            let accepted = Names::new(accepted.map(String::as_str));
            let skipped = tests.skip_reasons.iter().flat_map(|reason| &reason.tests);
            let unrun = Names::new(skipped.chain(&tests.not_run_tests).map(String::as_str));
            let names_every_test = passes == Passes::OfEveryTest
                && tests.counts.ran() > 0
                && tests.counts.passed == tests.passed_tests.len() + tests.flaky_tests.len()
                && tests.unfinished_tests.is_empty()
                && report.errors.is_empty()
                && !report.failed_tests.iter().any(|test| test.crashed);
            failing.retain(|name, failed_in| {
                // `swift` has no scheme, and runs all of a package.
                let is_in_scope = failed_in.scope == scope
                    || scope == (None, None) && report.context.via == Some(Via::Swift);
                let is_gone = names_every_test && is_in_scope && !unrun.has(name);
                // A pass without a target may be a namesake's, if a test of that name did not run.
                let has_passed =
                    passed.whole.contains(bare(name)) || passed.has(name) && !unrun.has(name);
                fixed.extend(has_passed.then_some(failed_in.jobs));
                !has_passed && !accepted.has(name) && !is_gone
            });
        }
        for (name, first) in own {
            failing.insert(name.to_owned(), FailedIn { jobs: (first, job), scope: scope.clone() });
        }
        (self.failed_tests, self.failed_in) = (failing.keys().cloned().collect(), failing);
        (new, fixed)
    }

    pub fn still_failing(&self, report: &Report) -> Option<StillFailing> {
        let own =
            HashSet::<&String>::from_iter(report.failed_tests.iter().map(|test| &test.identifier));
        let (own, earlier): (Vec<_>, Vec<_>) =
            self.failed_tests.iter().partition(|name| own.contains(name));
        (!self.failed_tests.is_empty()).then(|| StillFailing {
            count: self.failed_tests.len(),
            are_all_in_report: earlier.is_empty(),
            names: earlier.into_iter().chain(own).take(NAMED).cloned().collect(),
        })
    }
}

impl<'a> Names<'a> {
    fn new(names: impl Iterator<Item = &'a str>) -> Self {
        let whole = HashSet::from_iter(names.map(bare));
        Self { ends: whole.iter().copied().flat_map(suffixes).collect(), whole }
    }

    fn has(&self, name: &str) -> bool {
        let name = bare(name);
        self.ends.contains(name) || suffixes(name).chain([name]).any(|end| self.whole.contains(end))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::types::{PassedTest, TestSummary};

    #[test]
    fn a_pass_fixes_no_test_that_may_be_its_unrun_namesake() {
        for (unrun, fixed) in [("P/testSame()", 0), ("A/Q/testOther()", 1)] {
            let failed_tests = BTreeSet::from(["A/P/testSame()".to_owned()]);
            let mut failing = FailingTests { failed_tests, ..FailingTests::default() };
            let pass = PassedTest { identifier: "P/testSame()".to_owned(), ..Default::default() };
            let tests = TestSummary {
                passed_tests: vec![pass],
                not_run_tests: vec![unrun.to_owned()],
                ..TestSummary::default()
            };
            let report = Report { tests: Some(tests), ..Report::default() };
            assert_eq!(failing.update(&report, Passes::Trusted, 1).1.len(), fixed);
            assert_eq!(failing.failed_tests.len(), 1 - fixed);
        }
    }
}
