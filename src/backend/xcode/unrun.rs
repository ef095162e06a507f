//! Works out which tests a run left unrun, and which of those are disabled or are no tests at all.

use std::collections::{HashMap, HashSet};

use super::listing::{self, ListedTest};
use crate::bridge::payload::{TestList, TestResults};
use crate::model::{TestCase, TestName, TestRun, TestStatus, UnmetRequests, as_module, bare};

/// A test's target as a module name, and its identifier without `()`. Sources differ in both.
type Key = (String, String);

/// Names the unrun tests of `run`, drops base classes, and counts the disabled ones.
/// `results` is Xcode's reply, if it gave one, and `selected` is what Xcode was asked to run.
pub fn account_for(
    run: &mut TestRun,
    results: Option<&TestResults>,
    list: &TestList,
    selected: &[TestName],
) {
    let plan = Plan::new(list, run);
    let named: HashSet<Key> = run.cases.iter().map(key).collect();
    let mut requests = UnmetRequests::default();
    requests.add(selected);
    let is_selected = |case: &TestCase| selected.is_empty() || requests.covers(case);
    let mut absent: Vec<TestCase> = plan.tests.iter().map(|test| test.case.clone()).collect();
    absent.retain(|case| !named.contains(&key(case)) && is_selected(case));
    match results {
        Some(results) => narrow_to_reported(&mut absent, results, run, &plan),
        None => run.unnamed.not_run = run.unnamed.not_run.max(absent.len()),
    }
    // If more tests are absent than Xcode counted, keep first those that are neither disabled nor base
    // classes.
    absent.sort_by_cached_key(|case| plan.is_disabled(case) || plan.is_base_class(case));
    absent.truncate(run.unnamed.not_run);
    run.unnamed.not_run -= absent.len();
    run.cases.extend(absent);

    run.cases.retain(|case| case.status != TestStatus::NotRun || !plan.is_base_class(case));
    let unrun = run.cases.iter().filter(|case| case.status == TestStatus::NotRun);
    run.disabled = unrun.filter(|case| plan.is_disabled(case)).count();
}

/// Keeps only the `absent` tests that Xcode reported as unrun, provided it named them all. The others ran
/// under another name.
fn narrow_to_reported(
    absent: &mut Vec<TestCase>,
    results: &TestResults,
    run: &TestRun,
    plan: &Plan,
) {
    if run.unnamed.not_run == 0 {
        return;
    }
    let rows = results.run().cases.into_iter().filter(|case| case.status == TestStatus::NotRun);
    let mut reported: Vec<String> = rows.map(|case| case.identifier).collect();
    if reported.len() < results.counts.not_run {
        reported = listing::unrun_identifiers(results.full_summary_path.as_deref());
    }
    if reported.len() < run.counts().not_run {
        return;
    }
    let identifiers: HashSet<&String> = reported.iter().collect();
    absent.retain(|case| identifiers.contains(&case.identifier));
    let known = run.cases.iter().chain(plan.tests.iter().map(|test| &test.case));
    let known: HashSet<&String> = known.map(|case| &case.identifier).collect();
    let unlisted = reported.iter().filter(|identifier| !known.contains(identifier)).cloned();
    absent.extend(unlisted.map(|identifier| TestCase { identifier, ..TestCase::default() }));
}

/// What the test list says of the active plan.
struct Plan {
    tests: Vec<ListedTest>,
    is_complete: bool,
    /// The targets in which each outermost suite has tests.
    suites: HashMap<String, HashSet<String>>,
    disabled: HashSet<Key>,
}

impl Plan {
    fn new(list: &TestList, run: &TestRun) -> Self {
        let tests = listing::all_tests(list);
        let mut suites: HashMap<String, HashSet<String>> = HashMap::new();
        for (target, identifier) in tests.iter().map(|test| key(&test.case)) {
            if let Some((suite, _)) = identifier.split_once('/') {
                suites.entry(suite.to_owned()).or_default().insert(target);
            }
        }
        let is_complete = !tests.is_empty() && tests.len() >= list.counts.total;
        let mut plan = Self { tests, is_complete, suites, disabled: HashSet::new() };

        let finished = run.cases.iter().filter(|case| case.status != TestStatus::NotRun);
        let finished: HashSet<Key> = finished.map(key).collect();
        let having = |is_enabled| {
            let tests = plan.tests.iter().filter(move |test| test.is_enabled == is_enabled);
            tests.map(|test| &test.case)
        };
        let mut disabled: HashSet<Key> = having(Some(false)).map(key).collect();
        let unmarked = having(None).filter(|case| !plan.is_base_class(case)).map(key);
        let unmarked: Vec<Key> = unmarked.filter(|key| !finished.contains(key)).collect();
        // Disabled tests never run, so if the counts agree, the missing tests are the disabled ones.
        if is_complete && disabled.len() + unmarked.len() == list.counts.disabled {
            disabled.extend(unmarked);
        }
        plan.disabled = disabled;
        plan
    }

    fn is_disabled(&self, case: &TestCase) -> bool {
        self.disabled.contains(&key(case))
    }

    /// Xcode counts an XCTest class that has no tests as one unrun test.
    fn is_base_class(&self, case: &TestCase) -> bool {
        let has_tests =
            |targets: &HashSet<String>| case.target.is_none() || targets.contains(&key(case).0);
        self.is_complete
            && !case.identifier.is_empty()
            && !case.identifier.contains(['/', '('])
            && !self.suites.get(&case.identifier).is_some_and(has_tests)
    }
}

fn key(case: &TestCase) -> Key {
    let target = case.target.as_deref().unwrap_or_default();
    (as_module(target).collect(), bare(&case.identifier).to_owned())
}
