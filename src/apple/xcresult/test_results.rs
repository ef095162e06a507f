//! What `xcresulttool get test-results` says: the summary's totals and the tree of tests.

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use serde::Deserialize;

use super::test_tree::{Kind, Node, NodeResult, failed_or_crashed, located};
use super::tool::from_json;
use crate::model::{
    Diagnostic, Evidence, Outcome, TestCase, TestCounts, TestRun, TestStatus, bare, device_title,
};
use crate::text;

/// The suite under which Xcode lists a test runner that died. Its rows are not tests.
const SYSTEM_FAILURES: &str = "System Failures";

pub fn decode_tests(summary: &[u8], tree: &[u8]) -> Result<TestBundle> {
    Ok(TestBundle::new(from_json(summary)?, from_json(tree)?))
}

#[derive(Clone, Debug, Default)]
pub struct TestBundle {
    pub evidence: Evidence,
    /// In Unix seconds, as is `finished`.
    pub started: Option<f64>,
    pub finished: Option<f64>,
    /// The names in the summary. Each is the scheme's or the test plan's.
    pub names: Vec<String>,
    /// The test plan, which is named after the scheme when the scheme has none.
    pub plan: Option<String>,
    /// `iPhone 17 Pro (27.0)`.
    pub device: Option<String>,
    /// Each as `Suite/test()`.
    pub failed_ui_tests: Vec<String>,
    pub test_targets: Vec<String>,
    /// An upper limit for Xcode's count of tests, which may include each argument and repetition.
    pub most_results: usize,
}

impl TestBundle {
    fn new(summary: Summary, tree: Tree) -> Self {
        let results: usize = tree.test_nodes.iter().map(Node::count_results).sum();
        let mut walk = Walk::default();
        for node in tree.test_nodes {
            walk.visit(node, None, "");
        }
        let (outcome, names, totals) = (summary.outcome(), summary.names(), summary.totals());
        walk.add_listed(summary.test_failures);

        let mut tests = TestRun::with_totals(walk.cases, totals);
        tests.unnamed.failed = tests.unnamed.failed.saturating_sub(walk.errors.len());
        let counts = tests.counts();
        let counted = [counts.ran(), counts.skipped, counts.not_run, walk.errors.len()];
        tests.unnamed.not_run =
            counted.into_iter().fold(summary.total_test_count.unwrap_or(0), usize::saturating_sub);

        let has_failed = walk.has_failed || !walk.errors.is_empty() || counts.failed > 0;
        let mut doubts = Vec::new();
        if tests.unnamed.ran() > 0 && !has_failed && tests.cases.is_empty() {
            let counted = text::count(tests.unnamed.ran(), "test");
            doubts.push(format!("the result bundle counts {counted} but names none").into());
        }
        if summary.total_test_count == Some(0) && counts.ran() > 0 && !has_failed {
            doubts.push("the result bundle names tests but counts none".into());
        }
        let mut plans = walk.plans.into_iter();
        Self {
            evidence: Evidence {
                outcome: if has_failed { Outcome::Failed } else { outcome },
                errors: walk.errors,
                tests: Some(tests),
                doubts,
                ..Evidence::default()
            },
            started: summary.start_time,
            finished: summary.finish_time,
            names,
            plan: plans.next().filter(|_| plans.len() == 0),
            device: tree.devices.into_iter().find_map(|device| {
                Some(device_title(&device.device_name?, device.os_version.as_deref()))
            }),
            failed_ui_tests: walk.failed_ui_tests,
            test_targets: walk.test_targets,
            most_results: results.max(counts.ran()),
        }
    }

    /// A message if the results clearly belong to a different scheme or plan.
    pub fn names_another(&self, scheme: Option<&str>, plan: Option<&str>) -> Option<String> {
        // An autocreated plan is recorded under the scheme's name.
        let selected = plan;
        let plan = plan.filter(|plan| !plan.is_empty() && !plan.ends_with("(Autocreated)"));
        // With no plan selected, the summary may name the bundle's own plan as well as the right scheme.
        let is_own_plan = |name: &str| {
            plan.is_none()
                && self.names.iter().any(|name| Some(name.as_str()) == scheme)
                && self.plan.as_deref().is_none_or(|own| own == name)
        };
        let is_foreign =
            |&name: &&str| ![scheme, selected].contains(&Some(name)) && !is_own_plan(name);
        if let Some(scheme) = scheme
            && let Some(other) = self.names.iter().map(String::as_str).rfind(is_foreign)
        {
            return Some(format!("the results are those of `{other}`, not of scheme `{scheme}`"));
        }
        let (plan, other) = plan.zip(self.plan.as_deref())?;
        (plan != other)
            .then(|| format!("the results are those of test plan `{other}`, not `{plan}`"))
    }
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Summary {
    title: Option<String>,
    environment_description: Option<String>,
    result: Option<NodeResult>,
    start_time: Option<f64>,
    finish_time: Option<f64>,
    total_test_count: Option<usize>,
    passed_tests: usize,
    failed_tests: usize,
    skipped_tests: usize,
    expected_failures: usize,
    test_failures: Listed,
}

/// Apple's schema declares one object where its tool prints an array.
#[derive(Deserialize)]
#[serde(untagged)]
enum Listed {
    Many(Vec<ListedFailure>),
    One(Option<ListedFailure>),
}

impl Default for Listed {
    fn default() -> Self {
        Self::One(None)
    }
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct ListedFailure {
    target_name: Option<String>,
    test_identifier_string: Option<String>,
    test_name: Option<String>,
    failure_text: String,
}

impl Summary {
    fn outcome(&self) -> Outcome {
        match self.result {
            Some(NodeResult::Passed | NodeResult::Skipped | NodeResult::ExpectedFailure) => {
                Outcome::Succeeded
            }
            Some(NodeResult::Failed) => Outcome::Failed,
            Some(NodeResult::Unknown) | None => Outcome::Unknown,
        }
    }

    fn totals(&self) -> TestCounts {
        TestCounts {
            passed: self.passed_tests,
            failed: self.failed_tests,
            skipped: self.skipped_tests,
            expected_failures: self.expected_failures,
            not_run: 0,
        }
    }

    fn names(&self) -> Vec<String> {
        let title = self.title.as_deref();
        let environment = self.environment_description.as_deref();
        let mut names: Vec<String> = [
            title.and_then(|title| title.strip_prefix("Test - ")),
            environment.and_then(|text| Some(text.rsplit_once(" · Built with")?.0)),
        ]
        .into_iter()
        .flatten()
        // A bundle with several test actions records its container instead of a scheme.
        .filter(|name| !name.ends_with(".xcodeproj") && !name.ends_with(".xcworkspace"))
        .map(str::to_owned)
        .collect();
        names.dedup();
        names
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Tree {
    test_nodes: Vec<Node>,
    #[serde(default)]
    devices: Vec<Device>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Device {
    device_name: Option<String>,
    os_version: Option<String>,
}

#[derive(Default)]
struct Walk {
    cases: Vec<TestCase>,
    /// Failures that belong to no test.
    errors: Vec<Diagnostic>,
    plans: HashSet<String>,
    has_failed: bool,
    failed_ui_tests: Vec<String>,
    test_targets: Vec<String>,
}

impl Walk {
    /// `suites` is the path of the enclosing suites, for a case that lacks an identifier.
    fn visit(&mut self, node: Node, target: Option<&str>, suites: &str) {
        let has_failed = node.result == Some(NodeResult::Failed);
        let (mut target, mut suites) = (target, suites);
        let path;
        match node.node_type {
            Kind::Case if suites.starts_with(SYSTEM_FAILURES) || is_runner(&node.name) => {
                let causes = node.messages(NodeResult::Failed);
                return self.add_runner(&node.name, causes.into_iter().map(|each| each.message));
            }
            Kind::Case => return self.cases.push(node.into_case(target, suites)),
            Kind::FailureMessage if node.result.is_none() || has_failed => {
                return self.errors.push(node.failure().into());
            }
            Kind::Plan => {
                self.has_failed |= has_failed;
                self.plans.insert(node.name.clone());
            }
            Kind::UnitBundle | Kind::UiBundle => {
                target = Some(node.name.strip_suffix(".xctest").unwrap_or(&node.name));
                self.test_targets.extend(target.map(str::to_owned));
            }
            Kind::Suite => {
                path = format!("{suites}{}/", node.name);
                suites = &path;
            }
            _ => {}
        }
        let first = self.cases.len();
        for child in node.children {
            // Under a skipped or passed suite, a message is a reason and not a failure.
            if child.node_type != Kind::FailureMessage || has_failed {
                self.visit(child, target, suites);
            }
        }
        if node.node_type == Kind::UiBundle {
            let failed = self.cases.iter().skip(first).filter(|case| case.status.is_failure());
            self.failed_ui_tests.extend(failed.map(|case| case.identifier.clone()));
        }
    }

    fn add_runner(&mut self, name: &str, causes: impl Iterator<Item = String>) {
        self.errors.push(Diagnostic { notes: causes.collect(), ..Diagnostic::unlocated(name) });
    }

    /// Adds the failures that only the summary names or explains.
    fn add_listed(&mut self, listed: Listed) {
        let listed = match listed {
            Listed::Many(listed) => listed,
            Listed::One(listed) => listed.into_iter().collect(),
        };
        if listed.is_empty() {
            return;
        }

        let mut indexes_by_name: HashMap<String, Vec<usize>> = HashMap::new();
        for (index, case) in self.cases.iter().enumerate() {
            indexes_by_name.entry(bare(&case.identifier).to_owned()).or_default().push(index);
        }
        for failure in listed {
            let name = failure.test_identifier_string.or(failure.test_name);
            let Some(name) = name else { continue };
            let text = failure.failure_text;
            if is_runner(&name) {
                if !self.errors.iter().any(|error| name.ends_with(&error.message)) {
                    self.add_runner(&name, [text].into_iter());
                }
                continue;
            }
            let same_name = indexes_by_name.entry(bare(&name).to_owned()).or_default();
            let same_target =
                same_name.iter().find(|&&index| self.cases[index].target == failure.target_name);
            let index = same_target.or(same_name.first()).copied().unwrap_or_else(|| {
                same_name.push(self.cases.len());
                self.cases.push(TestCase {
                    target: failure.target_name,
                    identifier: name,
                    status: TestStatus::Failed,
                    ..TestCase::default()
                });
                self.cases.len() - 1
            });
            let case = &mut self.cases[index];
            if case.status.is_failure() && case.failures.is_empty() && !text.is_empty() {
                case.failures.push(located(&text));
                case.status = failed_or_crashed(&case.failures);
            }
        }
    }
}

/// `Shop (4242) encountered an error`.
fn is_runner(name: &str) -> bool {
    name.ends_with(" encountered an error") && name.contains(") encountered")
}
