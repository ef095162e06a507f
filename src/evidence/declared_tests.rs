//! Compares a run of `swift test` with the tests that the package's source declares. The log omits XCTest's
//! targets except on macOS, Swift Testing's suites, and every test after a crash.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;

use regex::RegexSet;

use crate::model::{
    Failure, SwiftInvocation, TestCase, TestRun, TestStatus, as_module, bare, same_target,
};
use crate::project::test_names::DeclaredTest;

/// Whether a test's process ended before all of its tests had.
pub fn has_died(run: &TestRun) -> bool {
    !run.unfinished.is_empty() || run.cases.iter().any(|case| case.status == TestStatus::Crashed)
}

pub fn lacks_names(run: &TestRun) -> bool {
    run.cases.iter().chain(&run.unfinished).any(|case| case.target.is_none())
}

/// Moves the failures that the log gives under a function's name or a display name to the failed test of
/// the xUnit files, `listed`, that has that name. Among namesakes, a failure's line decides.
pub fn assign_failures(run: &mut TestRun, listed: &[TestCase], declared: &[DeclaredTest]) {
    let failed = listed.iter().filter(|case| case.status.is_failure());
    let failed = HashMap::<String, _>::from_iter(failed.map(|case| (case.full_name(), case)));
    let mut by_name: HashMap<&str, Vec<(&DeclaredTest, &TestCase)>> = HashMap::new();
    for test in declared {
        let (module, identifier) =
            (String::from_iter(as_module(&test.name.target)), &test.name.identifier);
        if let Some(&case) = failed.get(&format!("{module}/{identifier}")) {
            let function = identifier.rsplit('/').next().unwrap_or_default();
            let name = test.display_name.as_deref().unwrap_or(function);
            by_name.entry(name).or_default().push((test, case));
        }
    }
    for mut case in std::mem::take(&mut run.cases) {
        let namesakes = by_name.get(case.identifier.as_str()).map_or(&[][..], Vec::as_slice);
        let owner = |failure: &Failure| {
            namesakes.iter().position(|(test, _)| namesakes.len() == 1 || holds(test, failure))
        };
        let owners: Option<Vec<usize>> = case.failures.iter().map(owner).collect();
        let Some(owners) = owners.filter(|owners| case.status.is_failure() && !owners.is_empty())
        else {
            run.cases.push(case);
            continue;
        };
        let mut by_owner: BTreeMap<usize, Vec<Failure>> = BTreeMap::new();
        for (owner, failure) in owners.into_iter().zip(std::mem::take(&mut case.failures)) {
            by_owner.entry(owner).or_default().push(failure);
        }
        for (owner, failures) in by_owner {
            let (test, TestCase { target, identifier, .. }) = namesakes[owner];
            let (target, identifier) = (target.clone(), identifier.clone());
            let mut named = TestCase { target, identifier, failures, ..case.clone() };
            rename(&mut named, test);
            run.cases.push(named);
        }
    }
}

fn holds(test: &DeclaredTest, failure: &Failure) -> bool {
    failure.file.as_ref().is_some_and(|file| test.file.ends_with(file))
        && failure.line.is_some_and(|line| test.lines.contains(&line))
}

/// Gives the tests of `run` their full names where these are certain. Returns the declared tests
/// that were to run and of which the log shows nothing.
pub fn reconcile(
    run: &mut TestRun,
    call: &SwiftInvocation,
    mut declared: Vec<DeclaredTest>,
) -> Vec<TestCase> {
    let (filters, skips) =
        (RegexSet::new(&call.selection.filters), RegexSet::new(&call.selection.skips));
    // A pattern that we cannot read, or another option, may have left out any test.
    let is_selection_known = filters.is_ok() && skips.is_ok() && !call.selection.has_other_options;
    if let (Ok(filters), Ok(skips)) = (filters, skips) {
        declared.retain(|test| {
            let matches = |patterns: &RegexSet| ids(test).iter().any(|id| patterns.is_match(id));
            (filters.is_empty() || matches(&filters)) && !matches(&skips)
        });
    }
    declared.sort_by(|a, b| a.name.target.cmp(&b.name.target));
    let mut by_name: HashMap<&str, Vec<usize>> = HashMap::new();
    for (index, test) in declared.iter().enumerate() {
        let whole = bare(&test.name.identifier);
        let function = whole.rsplit_once('/').map(|(_, function)| function);
        for name in [whole].into_iter().chain(function).chain(test.display_name.as_deref()) {
            by_name.entry(name).or_default().push(index);
        }
    }
    let ended = run.cases.len();
    let mut cases = Vec::from_iter(run.cases.iter_mut().chain(&mut run.unfinished));
    let mut namesakes: HashMap<String, Vec<usize>> = HashMap::new();
    for (index, case) in cases.iter().enumerate() {
        namesakes.entry(bare(&case.identifier).to_owned()).or_default().push(index);
    }

    // XCTest runs one target after another, in an order that only their unambiguous tests show.
    let mut turns: HashMap<&str, usize> = HashMap::new();
    for (index, case) in cases.iter().enumerate().filter(|(_, case)| is_from_xctest(case)) {
        if let Some(&[test]) = by_name.get(bare(&case.identifier)).map(Vec::as_slice) {
            turns.entry(&declared[test].name.target).or_insert(index);
        }
    }

    let mut is_seen = vec![false; declared.len()];
    let mut unrun_namesakes = Vec::new();
    let mut repeats = HashSet::new();
    // Full names go first, so that a short one is not taken for the same test.
    let mut namesakes = Vec::from_iter(namesakes);
    namesakes.sort_by_key(|(_, group)| (cases[group[0]].target.is_none(), group[0]));
    for (name, mut group) in namesakes {
        let all = by_name.get(name.as_str()).map_or(&[][..], Vec::as_slice);
        let mut free = Vec::from_iter(all.iter().copied().filter(|&test| !is_seen[test]));
        if free.is_empty() && !all.is_empty() {
            // The same test is listed twice: as unfinished under its display name, and as crashed by the
            // backtrace.
            repeats.extend(group.iter().filter_map(|&case| case.checked_sub(ended)));
        }
        group.retain(|&case| {
            let mut fitting = free
                .iter()
                .enumerate()
                .filter(|&(_, &test)| is_identified_as(cases[case], &declared[test]));
            let (Some((at, &test)), None) = (fitting.next(), fitting.next()) else { return true };
            rename(cases[case], &declared[test]);
            is_seen[free.remove(at)] = true;
            false
        });
        group.retain(|&case| cases[case].target.is_none());
        let start = group.first().copied().unwrap_or_default();
        // A target that has only namesakes is taken to begin with the first of them.
        free.sort_by_key(|&test| turns.get(&*declared[test].name.target).copied().unwrap_or(start));
        if let Some(&first) = group.first().filter(|&&case| is_from_xctest(cases[case])) {
            let identifier = cases[first].identifier.clone();
            let certain = free.iter().filter(|&&test| declared[test].is_certain).count();
            let unrun = TestCase { identifier, ..TestCase::default() };
            unrun_namesakes.extend(std::iter::repeat_n(unrun, certain.saturating_sub(group.len())));
        }
        if group.len() == free.len() && (free.len() == 1 || name.contains('/')) {
            group.iter().zip(&free).for_each(|(&case, &test)| rename(cases[case], &declared[test]));
        }
        free.iter().for_each(|&test| is_seen[test] |= !group.is_empty());
    }
    let mut index = 0..;
    run.unfinished.retain(|_| !index.next().is_some_and(|index| repeats.contains(&index)));

    // A test under an `#if` was compiled if another such test of its file ran.
    let seen = declared.iter().zip(&is_seen).filter(|(_, is_seen)| **is_seen).map(|(test, _)| test);
    let compiled = HashSet::<&Path>::from_iter(
        seen.clone().filter(|test| !test.is_certain).map(|test| &*test.file),
    );
    // Past the limit on names, the log only counts the tests that ran.
    let is_whole = seen.count() >= run.counts().ran() || run.unnamed.ran() == 0;
    let unseen = declared.iter().zip(&is_seen).filter(|(test, is_seen)| {
        !**is_seen
            && is_selection_known
            && is_whole
            && (test.is_certain || compiled.contains(&*test.file))
    });
    let unrun = |(test, _)| {
        let mut case = TestCase::default();
        rename(&mut case, test);
        case
    };
    unrun_namesakes.retain(|_| is_selection_known && is_whole);
    unseen.map(unrun).chain(unrun_namesakes).collect()
}

/// Whether the log named it as XCTest does away from macOS: with its suite and without its target.
fn is_from_xctest(case: &TestCase) -> bool {
    case.target.is_none() && !case.has_short_name()
}

/// What SwiftPM matches its patterns against: XCTest's form of the name, and Swift Testing's.
fn ids(test: &DeclaredTest) -> [String; 2] {
    let module: String = as_module(&test.name.target).collect();
    let (identifier, file) = (&test.name.identifier, test.file.file_name().unwrap_or_default());
    [
        format!("{module}.{}", bare(identifier)),
        format!("{module}.{identifier}/{}:{}:", file.display(), test.lines.start()),
    ]
}

/// Whether the case's target, or a place in its failures, says that it is this test.
fn is_identified_as(case: &TestCase, test: &DeclaredTest) -> bool {
    match &case.target {
        Some(target) => {
            same_target(target, &test.name.target)
                && bare(&case.identifier) == bare(&test.name.identifier)
        }
        None => case.failures.iter().any(|failure| {
            failure.file.as_ref().is_some_and(|file| test.file.ends_with(file))
                || test.file.to_str().is_some_and(|file| failure.message.contains(file))
        }),
    }
}

fn rename(case: &mut TestCase, test: &DeclaredTest) {
    if case.target.is_none() {
        case.target = Some(test.name.target.clone());
        case.identifier.clone_from(&test.name.identifier);
    }
    case.display_name = case.display_name.take().or(test.display_name.clone());
    // Swift Testing gives only a file's name.
    let files = case.failures.iter_mut().filter_map(|failure| failure.file.as_mut());
    for file in files.filter(|file| test.file.file_name().is_some_and(|name| name == file.as_str()))
    {
        *file = test.file.display().to_string();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::apple::swift::xunit;
    use crate::model::TestStatus::{NotRun, Passed};

    fn declared(name: &str, display_name: Option<&str>, line: u32) -> DeclaredTest {
        DeclaredTest {
            name: name.parse().unwrap(),
            display_name: display_name.map(str::to_owned),
            file: "/Tests/A.swift".into(),
            lines: line..=line,
            is_certain: true,
        }
    }

    fn logged(log: &str) -> TestRun {
        crate::log::parse(log.as_bytes()).evidence.tests.unwrap()
    }

    #[test]
    fn failures_with_one_message_stay_with_their_own_tests() {
        let tests = [
            ("One", "a()", Some("a/b")),
            ("One", "b()", Some("Twin")),
            ("Two", "b()", Some("Twin")),
            ("One", "c()", None),
            ("Two", "c()", None),
        ];
        let (mut xml, mut source) = (String::new(), Vec::new());
        let mut log = "✔ Test \"c/d\" passed after 0.001 seconds.\n".to_owned();
        for (line, (suite, function, shown)) in (1..).zip(tests) {
            source.push(declared(&format!("T/{suite}/{function}"), shown, line));
            xml += &format!(
                r#"<testcase classname="T.{suite}" name="{function}"><failure message="no"/></testcase>"#
            );
            let name = shown.map_or(function.to_owned(), |shown| format!("\"{shown}\""));
            log = format!(
                "✘ Test {name} recorded an issue at A.swift:{line}:1: no\n\
                 ✘ Test {name} failed after 0.001 seconds with 1 issue.\n{log}"
            );
        }
        let xml = format!(r#"<testsuites>{xml}<testcase classname="T" name="d()"/></testsuites>"#);
        let (listed, mut run) = (xunit::parse(&xml).unwrap(), logged(&log));
        assign_failures(&mut run, &listed, &source);
        let run = xunit::combine(listed, run);
        assert_eq!((run.counts().failed, run.counts().passed), (5, 1));
        let failures = run.cases.iter().flat_map(|case| &case.failures);
        assert_eq!(Vec::from_iter(failures.map(|failure| failure.line)), [1, 2, 3, 4, 5].map(Some));
    }

    #[test]
    fn namesakes_follow_the_order_in_which_their_targets_ran() {
        let statuses = |events: &[(&str, &str)]| {
            let lines = events.iter().map(|(name, end)| {
                format!("Test Case '{name}' started at 1\nTest Case '{name}' {end} (0.0 seconds)\n")
            });
            let mut run = logged(&String::from_iter(lines));
            let source = ["A/P/testSame()", "A/Q/testA()", "B/P/testSame()", "B/R/testB()"];
            let source = Vec::from(source.map(|name| declared(name, None, 1)));
            let unrun = reconcile(&mut run, &SwiftInvocation::default(), source);
            let cases = run.cases.iter().chain(&unrun);
            let twins = cases.filter(|case| case.identifier == "P/testSame()");
            Vec::from_iter(twins.map(|case| (case.target.clone(), case.status)))
        };
        let events = [
            ("P.testSame", "passed"),
            ("R.testB", "passed"),
            ("P.testSame", "failed"),
            ("Q.testA", "passed"),
        ];
        let (a, b) = (Some("A".to_owned()), Some("B".to_owned()));
        assert_eq!(statuses(&events), [(b, Passed), (a, TestStatus::Failed)]);
        assert_eq!(statuses(&events[..2]), [(None, Passed), (None, NotRun)]);
    }
}
