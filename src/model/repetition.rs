//! Tests that are run several times. One failure among the runs fails the test.

use std::collections::HashMap;

use indexmap::IndexMap;
use indexmap::map::Entry;

use super::evidence::Evidence;
use super::test_case::{Runs, TestCase, TestStatus};

/// The most distinct failures kept for one test.
const MAX_FAILURES: usize = 20;

/// Joins the evidence of whole runs of the same tests.
pub struct Repetitions {
    evidence: Evidence,
    /// By full name, and by how many tests of that name came before it in its run.
    cases: IndexMap<(String, usize), TestCase>,
}

impl Repetitions {
    pub fn new(mut first: Evidence) -> Self {
        let cases = first.tests.as_mut().map(|run| std::mem::take(&mut run.cases));
        let mut repetitions = Self { evidence: first, cases: IndexMap::new() };
        repetitions.add_cases(cases.unwrap_or_default());
        repetitions
    }

    pub fn add(&mut self, mut next: Evidence) {
        let run = next.tests.take().unwrap_or_default();
        if let Some(own) = &mut self.evidence.tests {
            own.unfinished = run.unfinished;
            own.unnamed.failed = own.unnamed.failed.max(run.unnamed.failed);
        }
        self.add_cases(run.cases);
        next.doubts.retain(|doubt| !self.evidence.doubts.contains(doubt));
        if !self.evidence.excerpts.is_empty() {
            next.excerpts.clear();
        }
        self.evidence.merge(next);
    }

    pub fn finish(mut self) -> Evidence {
        self.evidence.tests.get_or_insert_default().cases = self.cases.into_values().collect();
        self.evidence
    }

    fn add_cases(&mut self, cases: Vec<TestCase>) {
        let mut namesakes: HashMap<String, usize> = HashMap::new();
        for mut case in cases {
            let has_failed = case.status.is_failure() || case.status == TestStatus::Flaky;
            case.runs = Runs { total: case.status.ran().into(), failed: has_failed.into() };
            let before =
                namesakes.entry(case.full_name()).and_modify(|count| *count += 1).or_default();
            match self.cases.entry((case.full_name(), *before)) {
                Entry::Occupied(own) => add_run(own.into_mut(), case),
                Entry::Vacant(free) => drop(free.insert_entry(case)),
            }
        }
    }
}

fn add_run(own: &mut TestCase, case: TestCase) {
    let runs = Runs {
        total: own.runs.total + case.runs.total,
        failed: own.runs.failed + case.runs.failed,
    };
    if own.runs.failed == 0 && (case.runs.failed > 0 || !own.status.ran()) {
        *own = case;
    } else if case.runs.failed > 0 {
        for failure in case.failures {
            if own.failures.len() < MAX_FAILURES && !own.failures.contains(&failure) {
                own.failures.push(failure);
            }
        }
    }
    own.runs = runs;
}

impl Evidence {
    /// Requires each test to have passed `times` times. A pass on retry becomes a failure.
    pub fn require_runs(&mut self, times: u32) {
        let cases = self.tests.iter_mut().flat_map(|run| &mut run.cases);
        let mut short = None;
        for case in cases.filter(|case| case.status.ran()) {
            if !case.status.is_failure()
                && (case.status == TestStatus::Flaky || case.runs.failed > 0)
            {
                case.status = TestStatus::Failed;
            }
            if case.runs.total < times && !case.status.is_failure() {
                short.get_or_insert_with(|| (case.full_name(), case.runs.total.max(1)));
            }
        }
        if let Some((name, total)) = short {
            self.doubt(format!("the results show only {total} of {times} runs of {name}"));
        }
    }
}
