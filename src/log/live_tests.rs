//! What is known of the tests while they run.

use std::time::Instant;

use crate::model::{TestCase, TestCounts, TestRun};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct LiveTests {
    /// Each with its start, the earliest first.
    pub running: Vec<(Instant, String)>,
    /// The first few of `failed_count`.
    pub failed: Vec<TestCase>,
    pub failed_count: usize,
}

impl LiveTests {
    pub const MAX_FAILED: usize = 5;

    /// Fills in what the `run` of a cancelled job lacks.
    pub fn complete(self, run: &mut Option<TestRun>) {
        if self == Self::default() {
            return;
        }
        let totals = TestCounts { failed: self.failed_count, ..TestCounts::default() };
        let run = run.get_or_insert_with(|| TestRun::with_totals(self.failed, totals));
        if run.unfinished.is_empty() {
            let case = |(_, identifier)| TestCase { identifier, ..TestCase::default() };
            run.unfinished = self.running.into_iter().map(case).collect();
        }
    }
}
