//! The tests of a bundle.
//!
//! A leaf of the tree is one run. A test has a run for each retry, set of arguments, plan
//! configuration and device. A leaf's details are a separate object, loaded only where they matter.

use std::collections::{BTreeMap, HashSet};
use std::rc::Rc;

use anyhow::{Context, Result, ensure};
use indexmap::IndexMap;

use super::attachments::Attachment;
use super::record::{Record, Value};
use super::steps::{self, Steps};
use super::storage::Storage;
use crate::apple::xcresult::test_tree::failed_or_crashed;
use crate::model::{Diagnostic, Failure, TestCase, TestStatus, bare};
use crate::text;

const MAX_RUNS: usize = 500_000;
const MAX_NAME_BYTES: usize = 255;
const MAX_ARGUMENTS_BYTES: usize = 1_000;
/// The groups in which Xcode files errors as if they were tests.
const ERROR_GROUPS: [&str; 2] = ["System Failures", "(Unspecified summary)"];

#[derive(Default)]
pub struct Tests {
    pub cases: Vec<TestCase>,
    pub runs: usize,
    pub details: Vec<FailureDetails>,
    /// Failures that belong to no test.
    pub errors: Vec<Diagnostic>,
    /// The message of every failure of a test, including those that passed on retry.
    pub messages: HashSet<String>,
    /// Only the first, since damaged tests usually have one cause.
    pub doubt: Option<String>,
    /// Past `MAX_RUNS` failures, a message no longer repeats its arguments, which bounds their memory.
    failure_count: usize,
}

/// What the first failed run of a test recorded beyond its messages.
#[derive(Clone, Debug, Default)]
pub struct FailureDetails {
    /// The test's place among the cases.
    pub(super) case: usize,
    /// The test's full name.
    pub test: String,
    pub steps: Steps,
    /// Only for a UI test, as is the recording.
    pub screenshot: Option<Attachment>,
    pub recording: Option<Attachment>,
    /// From the test's own crash report, once `crash_reports` have been read.
    pub crash: Option<Diagnostic>,
    pub(super) crash_reports: Vec<Attachment>,
}

struct Run<'a> {
    leaf: Value<'a>,
    target: Rc<Target>,
}

/// A test target in one setting.
struct Target {
    name: String,
    is_ui: bool,
    /// Numbers the pairs of an action and a plan configuration.
    setting: usize,
}

/// The runs of a test with one setting and one set of arguments.
#[derive(Default)]
struct Attempts {
    /// With the number of the iteration.
    statuses: Vec<(u32, TestStatus)>,
    is_retried_on_failure: bool,
    failures: Vec<Failure>,
    details: Option<FailureDetails>,
}

/// The trees of all actions that can be read, and why the others cannot.
pub fn load(storage: &mut Storage, root: Value) -> (Vec<Record>, Option<String>) {
    let (mut trees, mut problem) = (Vec::new(), None);
    let results = root.list("actions").map(|action| action.get("actionResult"));
    for id in results.filter_map(|result| result.reference("testsRef")) {
        match storage.record(&id) {
            Ok(tree) => trees.push(tree),
            Err(error) => {
                problem.get_or_insert_with(|| {
                    format!("the result bundle's list of tests cannot be read: {error:#}")
                });
            }
        }
    }
    (trees, problem)
}

pub fn read(storage: &mut Storage, trees: &[Record]) -> Result<Tests> {
    let walk = Walk::through(trees)?;
    let mut tests = Tests { runs: walk.runs.len(), ..Tests::default() };
    for &holder in &walk.error_holders {
        let record = tests.load_details(storage, holder);
        let details = record.as_ref().map_or(holder, Record::root);
        let known = tests.errors.len();
        tests.errors.extend(details.list("failureSummaries").map(failure).map(Diagnostic::from));
        if tests.errors.len() == known && status(holder) == TestStatus::Failed {
            tests.errors.push(Diagnostic::unlocated(holder.text("name")));
        }
    }
    let mut by_test: IndexMap<_, Vec<Run>> = IndexMap::new();
    for run in walk.runs {
        by_test.entry((run.target.name.clone(), run.identifier())).or_default().push(run);
    }
    for runs in by_test.into_values() {
        tests.add(storage, &runs);
    }
    Ok(tests)
}

pub fn attachments(storage: &mut Storage, root: Value) -> Result<Vec<(String, Attachment)>> {
    let (trees, problem) = load(storage, root);
    problem.map_or(Ok(()), |problem| Err(anyhow::Error::msg(problem)))?;
    let mut found = Vec::new();
    for run in Walk::through(&trees)?.runs {
        let record = run.leaf.reference("summaryRef").map(|id| storage.record(&id)).transpose();
        let name = text::shorten(&run.case().full_name(), 2 * MAX_NAME_BYTES).into_owned();
        let record = record.with_context(|| format!("the details of {name} cannot be read"))?;
        let details = record.as_ref().map_or(run.leaf, Record::root);
        found.extend(
            Attachment::of_test(details)
                .take(MAX_RUNS + 1)
                .map(|attachment| (name.clone(), attachment)),
        );
        ensure!(found.len() <= MAX_RUNS, "there are more than the limit of {MAX_RUNS} attachments");
    }
    Ok(found)
}

#[derive(Default)]
struct Walk<'a> {
    runs: Vec<Run<'a>>,
    /// The targets, suites and leaves of [`ERROR_GROUPS`] that may hold failures.
    error_holders: Vec<Value<'a>>,
}

impl<'a> Walk<'a> {
    fn through(trees: &'a [Record]) -> Result<Self> {
        let mut walk = Self::default();
        let configurations = trees.iter().flat_map(|tree| tree.root().list("summaries"));
        for (setting, configuration) in configurations.enumerate() {
            for target in configuration.list("testableSummaries") {
                walk.error_holders.push(target);
                let name =
                    target.string("targetName").unwrap_or_else(|| target.text("name").into());
                let name = text::shorten(&name, MAX_NAME_BYTES).into_owned();
                let known =
                    Rc::new(Target { name, is_ui: target.text("testKind") == "UI", setting });
                for node in target.list("tests") {
                    walk.visit(node, &known, false)?;
                }
            }
        }
        Ok(walk)
    }

    fn visit(&mut self, node: Value<'a>, target: &Rc<Target>, is_error: bool) -> Result<()> {
        ensure!(
            self.runs.len() < MAX_RUNS,
            "the result bundle has more than the limit of {MAX_RUNS} test runs"
        );
        let has_children = node.list("subtests").next().is_some();
        let is_leaf = node.get("testStatus").exists() || node.get("skipNoticeSummary").exists();
        if is_leaf && !has_children && !is_error {
            self.runs.push(Run { leaf: node, target: target.clone() });
            return Ok(());
        }
        if is_leaf && is_error || node.list("failureSummaries").next().is_some() {
            self.error_holders.push(node);
        }
        let is_error = is_error || ERROR_GROUPS.contains(&&*node.text("name"));
        node.list("subtests").try_for_each(|child| self.visit(child, target, is_error))
    }
}

impl Tests {
    pub fn doubtful(doubt: String) -> Self {
        Self { doubt: Some(doubt), ..Self::default() }
    }

    fn add(&mut self, storage: &mut Storage, runs: &[Run]) {
        let mut case = runs[0].case();
        let has = |wanted| runs.iter().any(|run| status(run.leaf) == wanted);
        let mut statuses: Vec<TestStatus> = runs.iter().map(|run| status(run.leaf)).collect();
        if has(TestStatus::NotRun) {
            self.doubt.get_or_insert_with(|| {
                format!("{} has a result that xcproof does not know", case.full_name())
            });
        }
        if has(TestStatus::Failed) {
            statuses.clear();
            let mut details = None;
            for mut attempts in self.attempts(storage, runs).into_values() {
                statuses.push(attempts.status());
                if statuses.last() == Some(&TestStatus::Failed) {
                    case.failures.append(&mut attempts.failures);
                    details = details.or(attempts.details);
                }
            }
            let mut seen = HashSet::new();
            case.failures.retain(|each| seen.insert(each.clone()));
            self.details.extend(details.map(|details| FailureDetails {
                case: self.cases.len(),
                test: case.full_name(),
                ..details
            }));
        }
        case.status = match combined(statuses) {
            TestStatus::Failed => failed_or_crashed(&case.failures),
            status => status,
        };
        if case.status == TestStatus::Skipped {
            let record = self.load_details(storage, runs[0].leaf);
            case.failures.extend(skip_reason(record.as_ref().map_or(runs[0].leaf, Record::root)));
        }
        let seconds = runs.iter().filter_map(|run| run.leaf.seconds()).reduce(|a, b| a + b);
        case.seconds = seconds.filter(|_| case.status.ran());
        self.cases.push(case);
    }

    fn attempts(
        &mut self,
        storage: &mut Storage,
        runs: &[Run],
    ) -> BTreeMap<(usize, String), Attempts> {
        let mut groups: BTreeMap<_, Attempts> = BTreeMap::new();
        for run in runs {
            let record = self.load_details(storage, run.leaf);
            let details = record.as_ref().map_or(run.leaf, Record::root);
            let arguments = arguments(details);
            let suffix = match text::shorten(&arguments, MAX_ARGUMENTS_BYTES) {
                none if none.is_empty() => String::new(),
                arguments => format!("{}{arguments}", Failure::ARGUMENTS),
            };
            let group = groups.entry((run.target.setting, arguments)).or_default();
            let policy = details.get("repetitionPolicySummary");
            group.is_retried_on_failure |= policy.text("repetitionMode") == "RunRetryOnFailure";
            group.statuses.push((policy.number("iteration").unwrap_or(0), status(run.leaf)));
            if status(run.leaf) != TestStatus::Failed {
                continue;
            }
            group.details.get_or_insert_with(|| run.failure_details(details));
            for mut failure in details.list("failureSummaries").map(failure) {
                self.messages.insert(failure.message.clone());
                self.failure_count += 1;
                if self.failure_count <= MAX_RUNS {
                    failure.message += &suffix;
                }
                group.failures.push(failure);
            }
        }
        groups
    }

    /// `None` for a leaf that holds its details itself, and for details that are lost.
    fn load_details(&mut self, storage: &mut Storage, leaf: Value) -> Option<Record> {
        let record = storage.record(&leaf.reference("summaryRef")?);
        let name = leaf.text("name");
        if let Err(error) = &record {
            self.doubt
                .get_or_insert_with(|| format!("the details of {name} cannot be read: {error:#}"));
        }
        record.ok()
    }
}

impl Attempts {
    fn status(&mut self) -> TestStatus {
        self.statuses.sort_by_key(|&(iteration, _)| iteration);
        let statuses = || self.statuses.iter().map(|&(_, status)| status);
        let last = statuses().rfind(|status| status.ran());
        match combined(statuses()) {
            TestStatus::Failed
                if self.is_retried_on_failure && last != Some(TestStatus::Failed) =>
            {
                TestStatus::Flaky
            }
            status => status,
        }
    }
}

impl Run<'_> {
    fn identifier(&self) -> String {
        self.leaf.string("identifier").unwrap_or_else(|| self.leaf.text("name").into_owned())
    }

    fn case(&self) -> TestCase {
        let identifier = self.identifier();
        let is_display_name = |name: &String| !bare(&identifier).ends_with(bare(name));
        TestCase {
            target: Some(self.target.name.clone()).filter(|name| !name.is_empty()),
            display_name: self.leaf.string("name").filter(is_display_name),
            identifier,
            ..TestCase::default()
        }
    }

    fn failure_details(&self, details: Value) -> FailureDetails {
        let failure = details.list("failureSummaries").next().unwrap_or_default();
        let is_ui = self.target.is_ui;
        let attachments = || Attachment::of_test(details);
        let steps = Some(steps::leading_to(details, failure));
        FailureDetails {
            steps: steps.filter(|steps| is_ui || steps.failing.is_some()).unwrap_or_default(),
            screenshot: is_ui.then(|| steps::screenshot(details, failure)).flatten(),
            recording: attachments().find(|each| is_ui && each.is_video()),
            crash_reports: attachments().filter(|each| each.extension == "ips").take(3).collect(),
            ..FailureDetails::default()
        }
    }
}

fn status(leaf: Value) -> TestStatus {
    match &*leaf.text("testStatus") {
        "Success" => TestStatus::Passed,
        "Failure" => TestStatus::Failed,
        "Expected Failure" => TestStatus::ExpectedFailure,
        "Skipped" => TestStatus::Skipped,
        "" if leaf.get("skipNoticeSummary").exists() => TestStatus::Skipped,
        _ => TestStatus::NotRun,
    }
}

/// Any failure fails a test, and a test that ran anywhere was not skipped.
fn combined(statuses: impl IntoIterator<Item = TestStatus>) -> TestStatus {
    use TestStatus::{ExpectedFailure, Failed, Flaky, Passed, Skipped};
    let rank = |status: &TestStatus| {
        [Skipped, Passed, ExpectedFailure, Flaky, Failed].iter().position(|each| each == status)
    };
    statuses.into_iter().max_by_key(rank).unwrap_or_default()
}

fn failure(summary: Value) -> Failure {
    let location = summary.get("sourceCodeContext").get("location");
    let file = summary.string("fileName").or_else(|| location.string("filePath"));
    let file = file.filter(|file| file != "<unknown>");
    let line = summary.number("lineNumber").or_else(|| location.number("lineNumber"));
    // A crash has no file, and says line 1.
    let line = line.filter(|&line| line > 0 && file.is_some());
    Failure { file, line, message: summary.text("message").into_owned() }
}

fn skip_reason(details: Value) -> Option<Failure> {
    let mut reason = failure(details.get("skipNoticeSummary"));
    let why = reason.message.strip_prefix("Test skipped").unwrap_or(&reason.message);
    reason.message = why.trim_start_matches([' ', '-', ':']).to_owned();
    (!reason.message.is_empty()).then_some(reason)
}

/// `value: false, count: 2`. Before Xcode 16 a UI test's launch variant is its `configuration`.
fn arguments(details: Value) -> String {
    let arguments = details.list("arguments").map(|argument| {
        (argument.get("parameter").text("label"), argument.get("value").text("description"))
    });
    let variant = details.get("configuration").get("values").list("storage");
    let pairs = arguments.chain(variant.map(|pair| (pair.text("key"), pair.text("value"))));
    let pairs = pairs.map(|(label, value)| match &*label {
        "" | "_" => value.into_owned(),
        _ => format!("{label}: {value}"),
    });
    pairs.collect::<Vec<_>>().join(", ")
}
