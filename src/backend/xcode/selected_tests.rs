//! Turns requested tests into the names that make `RunSomeTests` run all of each.

use std::collections::{HashMap, HashSet};

use anyhow::{Result, bail, ensure};

use super::listing::ListedTest;
use crate::model::TestName;

#[derive(Default)]
pub struct SelectedTests {
    /// Empty for every test of the plan.
    pub tests: Vec<TestName>,
    /// The parameterised tests whose suites are selected in their place.
    pub widened: Vec<TestName>,
}

impl SelectedTests {
    pub fn new(requested: &[TestName], listed: &[ListedTest]) -> Result<Self> {
        let requested =
            Vec::from_iter(requested.iter().flat_map(|wanted| split_target(wanted, listed)));
        let names = requested.iter().map(|wanted| without_parameters(&wanted.identifier));
        let mut by_name = HashMap::<_, _>::from_iter(names.map(|name| (name, Vec::new())));
        for test in listed {
            if let Some(namesakes) = by_name.get_mut(without_parameters(&test.case.identifier)) {
                namesakes.push(test);
            }
        }
        let mut selection = Self::default();
        for wanted in &requested {
            let namesakes = by_name.get(without_parameters(&wanted.identifier));
            let matches = namesakes.into_iter().flatten().filter(|test| wanted.covers(&test.case));
            let mut spellings: Vec<TestName> = matches
                .map(|test| TestName {
                    target: test.case.target.clone().unwrap_or_else(|| wanted.target.clone()),
                    identifier: test.case.identifier.clone(),
                })
                .collect();
            if spellings.is_empty() {
                spellings.push(unlisted_spelling(wanted));
            }
            for test in spellings {
                selection.add(test)?;
            }
        }
        let mut seen = HashSet::new();
        selection.tests.retain(|test| seen.insert(test.clone()));
        Ok(selection)
    }

    fn add(&mut self, mut test: TestName) -> Result<()> {
        ensure!(
            !test.identifier.is_empty(),
            "Xcode lists no test of `{test}` in this scheme and plan. Choose others with `schemeName` and `testPlanName`, or pass `backend: \"cli\"`."
        );
        if is_parameterised(&test) {
            let Some((suite, _)) = split_suite(&test.identifier) else {
                bail!(
                    "Xcode's bridge may run only some arguments of `{test}`, which has no suite to run instead. Pass that name with `backend: \"cli\"`."
                );
            };
            let suite = suite.to_owned();
            self.widened.push(test.clone());
            test.identifier = suite;
        }
        self.tests.push(test);
        Ok(())
    }
}

/// Expands a whole target into its outermost suites and tests, since it is unknown how the bridge treats an
/// empty identifier.
fn split_target(wanted: &TestName, listed: &[ListedTest]) -> Vec<TestName> {
    let inside = listed.iter().take_while(|_| wanted.identifier.is_empty());
    let outermost = inside.filter(|test| wanted.covers(&test.case)).map(|test| {
        let mut identifier = test.case.identifier.as_str();
        while let Some((suite, _)) = split_suite(identifier) {
            identifier = suite;
        }
        TestName { target: wanted.target.clone(), identifier: identifier.to_owned() }
    });
    Some(Vec::from_iter(outermost))
        .filter(|tests| !tests.is_empty())
        .unwrap_or_else(|| vec![wanted.clone()])
}

/// Given a parameterised function by name, the bridge may silently run only some of its arguments.
pub fn is_parameterised(test: &TestName) -> bool {
    test.identifier.ends_with(":)")
}

/// `RunSomeTests` needs the parentheses of an XCTest method, whose name begins with `test`.
fn unlisted_spelling(test: &TestName) -> TestName {
    let is_bare_method = split_suite(&test.identifier)
        .is_some_and(|(_, function)| function.starts_with("test") && !function.ends_with(')'));
    let parentheses = if is_bare_method { "()" } else { "" };
    TestName {
        target: test.target.clone(),
        identifier: format!("{}{parentheses}", test.identifier),
    }
}

fn without_parameters(identifier: &str) -> &str {
    let split = identifier.strip_suffix(')').and_then(|rest| rest.rsplit_once('('));
    split.map_or(identifier, |(name, _)| name)
}

/// The suite and the function, whose name may hold a slash if it is in backticks.
fn split_suite(identifier: &str) -> Option<(&str, &str)> {
    let name = without_parameters(identifier);
    let end = name.strip_suffix('`').and_then(|rest| rest.rfind('`')).unwrap_or(name.len());
    let slash = name[..end].rfind('/')?;
    Some((&identifier[..slash], &identifier[slash + 1..]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slash_in_backticks_does_not_end_the_suite() {
        assert_eq!(split_suite("A/B/`x/y (z)`(of:)"), Some(("A/B", "`x/y (z)`(of:)")));
        assert_eq!(split_suite("`x/y`(of:)"), None);
    }
}
