//! Runs tests through the bridge. Xcode's reply can fail a run, but only the result bundle can pass it.

use std::collections::HashSet;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use anyhow::{Result, bail};
use serde_json::{Value, json};

use super::active::PlanUse;
use super::bundle::Search;
use super::listing::ListedTest;
use super::selection::Selection;
use super::{Xcode, listing, unrun};
use crate::apple::derived_data;
use crate::backend::attachments;
use crate::backend::options::TestOptions;
use crate::backend::planned_run::PlannedRun;
use crate::backend::sharing::turn;
use crate::bridge::payload::{Plans, TestList, TestResults};
use crate::evidence::{console_output, staged};
use crate::log::LiveTests;
use crate::model::{
    Attachments, Doubt, Evidence, Excerpt, Findings, JobContext, Outcome, TestName, TestRun,
    TestStatus, same_target,
};
use crate::os::{clock, file};
use crate::session::Backend;
use crate::{bridge, log, text};

/// How much of the end of the console log is searched for the cause of a crash.
const CONSOLE_BYTES: u64 = 8 << 20;
const CONSOLE_LINES: usize = 12;
const ALREADY_RUNNING: &str = "Xcode is already running tests in this project, so nothing was started. \
    Wait for that run, or end it with StopProject or in Xcode, then call again.";

/// Xcode's list lacks a test that the source has, as when it was written a moment ago.
#[derive(Debug, thiserror::Error)]
#[error("Xcode does not list `{0}` yet")]
pub struct NotIndexed(TestName);

/// What was known when Xcode was asked to run tests.
struct Attempt<'a> {
    selected: &'a [TestName],
    /// In Unix seconds.
    called: f64,
}

impl Xcode<'_> {
    /// With `auto`, fails with [`NotIndexed`] before anything runs if Xcode lacks a test that the source has.
    pub async fn test(&self, planned: &mut PlannedRun) -> Result<Findings> {
        let tested = self.in_context(PlanUse::WithPlan, async {
            let listed = self.resolve_names(planned).await?;
            if planned.resolution.unknown.is_some() {
                return Ok(Findings::default());
            }
            planned.run(Box::pin(self.run_tests(&planned.options(), &listed))).await
        });
        let findings = tested.await?;
        if planned.resolution.unknown.is_some()
            && self.workspace.accepts("BuildProject", "buildForTesting")
        {
            // A syntax error can hide a test from Xcode's index and from the scanner alike.
            let built = self.build(true).await?;
            if built.evidence.outcome == Outcome::Failed {
                return Ok(built);
            }
        }
        planned.check().await?;
        Ok(findings)
    }

    /// Awaits `run`, and shows its tests as the job's progress.
    async fn showing_tests<T>(&self, called: f64, run: impl Future<Output = T>) -> T {
        let (project, mut folders) = (self.request.project.path.clone(), Vec::new());
        let bundles = move || {
            if folders.is_empty() {
                folders = derived_data::folders(&project);
            }
            derived_data::all_test_bundles(&folders)
        };
        let show = |tests: LiveTests| {
            let step = (tests.failed_count > 0).then_some("Testing");
            self.job.show_tests(tests, step);
        };
        let result = tokio::select! {
            result = run => result,
            never = staged::follow(bundles, called, show) => match never {},
        };
        if !self.job.stop.is_cancelled() {
            self.job.show_tests(LiveTests::default(), None);
        }
        result
    }

    /// Returns Xcode's list, which is not asked for when the call names no test.
    async fn resolve_names(&self, planned: &mut PlannedRun) -> Result<Vec<ListedTest>> {
        if planned.resolution.tests.is_empty() && planned.resolution.unresolved.is_empty() {
            return Ok(Vec::new());
        }
        let list = self.test_list().await;
        let listed = listing::all_tests(&list);
        let names = listed.iter().filter_map(|ListedTest { case, .. }| {
            let name =
                TestName { target: case.target.clone()?, identifier: case.identifier.clone() };
            Some((name, case.display_name.clone()))
        });
        let names = Vec::from_iter(names);
        let is_whole = !names.is_empty() && names.len() >= list.counts.total;
        let targets = HashSet::<&String>::from_iter(names.iter().map(|(name, _)| &name.target));
        let targets = Vec::from_iter(targets.into_iter().filter(|_| is_whole).cloned());
        planned.complete(targets.clone(), Some(names)).await?;
        if !is_whole {
            planned.complete(Vec::new(), None).await?;
        }
        let is_in_plan =
            |test: &&TestName| targets.iter().any(|target| same_target(target, &test.target));
        match planned.resolution.unlisted.iter().find(is_in_plan) {
            Some(test) if self.request.backend == Backend::Auto => {
                Err(NotIndexed(test.clone()).into())
            }
            _ => Ok(listed),
        }
    }

    async fn run_tests(&self, options: &TestOptions, listed: &[ListedTest]) -> Result<Findings> {
        let selected = &self.select_tests(&options.expectation.requested, listed)?;
        let tests: Vec<Value> = selected
            .iter()
            .map(|test| json!({"targetName": test.target, "testIdentifier": test.identifier}))
            .collect();
        let (tool, arguments) = if tests.is_empty() {
            ("RunAllTests", json!({}))
        } else {
            ("RunSomeTests", json!({"tests": tests}))
        };
        turn::take_on_xcode_destination(&self.session.toolchain, self.job).await?;
        let attempt = Attempt { selected, called: clock::now() };
        let run = self.perform("Testing", tool, arguments);
        let findings = match self.showing_tests(attempt.called, run).await {
            Ok(results) => self.verify(Ok(results), attempt, options).await,
            // The tests may have run, and the bundle in DerivedData may yet be finished.
            Err(bridge::Error::Refused(message)) if mentions_unreadable_bundle(&message) => {
                self.verify(Err(message), attempt, options).await
            }
            Err(bridge::Error::Refused(message)) if message.contains("not found in target") => {
                bail!(self.unknown_test(&message, selected).await)
            }
            Err(bridge::Error::Refused(message)) if message.contains("already a test running") => {
                bail!(ALREADY_RUNNING)
            }
            Err(bridge::Error::Refused(message)) => self.explain_refusal(message).await?,
            Err(error) => return Err(error.into()),
        };
        Ok(Findings { expectation: options.expectation.clone(), ..findings })
    }

    fn select_tests(&self, requested: &[TestName], listed: &[ListedTest]) -> Result<Vec<TestName>> {
        let selection = Selection::new(requested, listed)?;
        let widened: Vec<String> = selection.widened.iter().map(TestName::to_string).collect();
        if !widened.is_empty() {
            self.job.note(format!(
                "Selected the whole suite of {}, since Xcode may leave out arguments of a parameterised test that is named alone.",
                text::list(&widened, 3)
            ));
        }
        Ok(selection.tests)
    }

    /// `reply` holds the results, or the error message that Xcode gave instead.
    async fn verify(
        &self,
        reply: Result<TestResults, String>,
        Attempt { selected, called }: Attempt<'_>,
        options: &TestOptions,
    ) -> Findings {
        let no_results = TestResults::default();
        let results = reply.as_ref().unwrap_or(&no_results);
        self.job.step("Checking the result bundle");
        let mut claimed = results.run();
        // Xcode 26.3 answers a failed build with the previous run's results.
        let mut evidence = Evidence::default();
        self.add_build_issues(&mut evidence, None).await;
        let has_log_failed = evidence.outcome == Outcome::Failed;
        let other_names = self.other_names(results);
        let JobContext { scheme, plan, .. } = self.job.context();

        let scheme = results.scheme_name.as_deref().or(scheme.as_deref());
        let search = Search {
            project: &self.request.project.path,
            exported: results.xcresult_bundle_path.as_deref().map(Path::new),
            scheme,
            called,
            is_expected: results.counts.failed == 0
                && (!has_log_failed
                    || results.xcresult_bundle_path.is_some() && results.counts.ran() > 0),
        };
        let found = search.read(&self.session.toolchain).await;
        if has_log_failed {
            let tests = found.as_ref().ok().and_then(|(_, bundle)| bundle.evidence.tests.as_ref());
            let counts = tests.map(TestRun::counts).unwrap_or_default();
            if counts.ran() == 0 {
                return evidence.into();
            }
            // Tests ran, so this run's build succeeded. Xcode shows the latest log, whoever built.
            self.job.note("Xcode's build log is that of another, failed build.");
            evidence = Evidence::default();
        }
        if let Some(message) = results.interruption() {
            evidence.doubt(format!("Xcode said `{}`", text::shorten(message, 200)));
        }
        evidence.doubts.extend(other_names);
        let (has_bundle, mut attached) = (found.is_ok(), Attachments::default());
        match found {
            Ok(found) => {
                attachments::attach(
                    &mut attached,
                    self.session,
                    &found,
                    options.coverage,
                    self.job,
                )
                .await;
                let (path, bundle) = found;
                let proven = bundle.evidence.tests.as_ref().filter(|_| reply.is_ok());
                let doubts = [
                    bundle.names_another(scheme, plan.as_deref()),
                    proven.and_then(|proven| unproven(&claimed, proven)),
                ];
                evidence.doubts.extend(doubts.into_iter().flatten().map(Doubt::from));
                attached.bundle_path = Some(path);
                self.job.update_context(|context| {
                    context.destination = context.destination.take().or(bundle.device);
                });
                evidence.merge(bundle.evidence);
            }
            Err(doubt) => {
                evidence.doubt(match &reply {
                    Ok(_) => doubt.into(),
                    Err(message) => {
                        let message = format!("Xcode said: {}", text::shorten(message, 200));
                        Doubt::with_detail(doubt, message)
                    }
                });
                // Do not report passes that no result bundle confirms.
                claimed.cases.retain(|case| case.status != TestStatus::Passed);
                claimed.unnamed.passed = 0;
            }
        }
        self.locate(&mut claimed);
        evidence.merge(Evidence { tests: Some(claimed), ..Evidence::default() });
        if let Some(run) = &mut evidence.tests
            && (run.counts().not_run > 0 || reply.is_err() && has_bundle)
        {
            let list = self.test_list().await;
            if list.tests.is_empty() && reply.is_ok() {
                self.job.note("Xcode gave no test list, so the unrun tests may be disabled ones.");
            }
            // Without a bundle, nothing tells which of the tests that Xcode only counted have run.
            let unnamed = if has_bundle { 0 } else { std::mem::take(&mut run.unnamed.not_run) };
            unrun::account_for(run, reply.as_ref().ok(), &list, selected);
            run.unnamed.not_run += unnamed;
        }
        if let Some(run) = &mut evidence.tests {
            run.is_unfiltered = selected.is_empty();
        }
        if evidence.tests.as_ref().is_some_and(|run| run.counts().failed > 0) {
            let console = results.full_console_logs_path.as_deref().and_then(console_end);
            console_output::add(
                &mut evidence,
                console.unwrap_or_default(),
                attached.bundle_path.clone(),
            )
            .await;
        }
        attached.summary = explain_crash(results, &mut evidence);
        Findings { evidence, attachments: attached, ..Findings::default() }
    }

    /// Doubts if the results name a scheme or plan other than the selected one. Xcode 26 reveals its
    /// selection only in these results.
    fn other_names(&self, results: &TestResults) -> Vec<Doubt> {
        self.job.update_context(|context| {
            let named = [
                ("scheme", &mut context.scheme, &results.scheme_name),
                ("test plan", &mut context.plan, &results.active_test_plan_name),
            ];
            let doubts = named.into_iter().filter_map(|(kind, selected, ran)| {
                let ran = ran.as_ref().filter(|ran| !ran.is_empty())?;
                let selected = selected.get_or_insert_with(|| ran.clone());
                (!is_same_name(selected, ran))
                    .then(|| format!("the results are those of {kind} `{ran}`, not `{selected}`"))
            });
            doubts.map(Doubt::from).collect()
        })
    }

    /// Empty if Xcode gives none. No unrun test then counts as disabled, and no name is suggested.
    async fn test_list(&self) -> TestList {
        self.workspace.call("GetTestList", json!({})).await.unwrap_or_default()
    }

    /// Turns navigator paths, which start with the project's name, into disk paths where folders mirror groups.
    fn locate(&self, run: &mut TestRun) {
        for file in run
            .cases
            .iter_mut()
            .flat_map(|case| &mut case.failures)
            .filter_map(|failure| failure.file.as_mut())
        {
            let on_disk =
                file.split_once('/').map(|(_, rest)| self.request.project.folder().join(rest));
            if let Some(path) = on_disk.filter(|path| path.is_file()) {
                *file = path.display().to_string();
            }
        }
    }

    async fn unknown_test(&self, refusal: &str, requested: &[TestName]) -> String {
        let listed = self.test_list().await;
        let is_named = |test: &&TestName| refusal.contains(&format!("'{}'", test.identifier));
        let missing = requested
            .iter()
            .find(is_named)
            .or(requested.first())
            .map(TestName::to_string)
            .unwrap_or_default();
        let names = listing::test_names(&listed);
        let mut message = if names.contains(&missing) {
            format!(
                "Xcode lists `{missing}` but did not find it to run, which happens while it is indexing."
            )
        } else {
            text::unknown("test", &missing, &names)
        };
        let scope = [("scheme", &listed.scheme_name), ("test plan", &listed.active_test_plan_name)];
        let scope: Vec<String> = scope
            .iter()
            .filter_map(|(kind, name)| Some(format!("{kind} `{}`", name.as_ref()?)))
            .collect();
        if !scope.is_empty() {
            message += &format!("\nXcode looked in {}.", scope.join(", "));
        }
        if self.workspace.connection.can_switch() {
            let plans: Plans =
                self.workspace.call("XcodeListTestPlans", json!({})).await.unwrap_or_default();
            let plans: Vec<&str> = plans
                .test_plans
                .iter()
                .filter(|plan| !plan.is_active)
                .map(|plan| plan.handle())
                .collect();
            let mut schemes = listing::scheme_names(
                &self.workspace.call("XcodeListSchemes", json!({})).await.unwrap_or_default(),
            );
            schemes.retain(|scheme| Some(scheme) != listed.scheme_name.as_ref());
            let schemes: Vec<&str> = text::nearest(&missing, &schemes);
            for (argument, others) in [("testPlanName", plans), ("schemeName", schemes)]
                .iter()
                .filter(|(_, others)| !others.is_empty())
            {
                message += &format!(" Other choices for `{argument}`: {}.", text::list(others, 6));
            }
        }
        message
            + "\nIf the test is new, Xcode may not have indexed it yet: call again, or pass `backend: \"cli\"`."
    }
}

/// When the app dies at launch Xcode reports no failure, and only the console says why.
/// Returns the report's summary in that case.
fn explain_crash(results: &TestResults, evidence: &mut Evidence) -> Option<String> {
    let none_ran = results.counts.ran() == 0 && results.counts.not_run > 0;
    let has_crashed = evidence
        .tests
        .iter()
        .flat_map(|run| &run.cases)
        .any(|case| case.status == TestStatus::Crashed);
    let is_unexplained = evidence.outcome == Outcome::Failed && results.counts.failed == 0;
    let console = results
        .full_console_logs_path
        .as_deref()
        .filter(|_| none_ran || has_crashed || is_unexplained)
        .and_then(console_end)
        .unwrap_or_default();
    let Some(cause) = log::crash_cause(&console) else {
        evidence.excerpts.extend(last_lines(&console).filter(|_| none_ran));
        return None;
    };
    evidence.excerpts.push(cause);
    if none_ran {
        evidence.outcome = Outcome::Failed;
        evidence.doubts.clear();
    }
    none_ran.then(|| "the app crashed before any test ran".to_owned())
}

fn mentions_unreadable_bundle(message: &str) -> bool {
    let message = message.to_lowercase();
    message.contains("result bundle")
        && (message.contains("incomplete") || message.contains("could not be opened"))
}

/// A doubt if the bundle lacks tests that Xcode says passed, as when the exports of parallel runs overwrite
/// each other.
fn unproven(claimed: &TestRun, proven: &TestRun) -> Option<String> {
    let (claimed_count, proven_count) = (claimed.counts().ran(), proven.counts().ran());
    if proven_count == 0 {
        return None;
    } else if claimed_count == 0 {
        return Some(
            "Xcode says that no test ran, so the result bundle may be another run's".to_owned(),
        );
    }
    // How Xcode names the runs of a parameterised test is unknown, so only functions are compared.
    fn function(name: &str) -> &str {
        name.split(['(', '[', ' ']).next().unwrap_or_default()
    }
    let names = proven.cases.iter().flat_map(|case| {
        [&case.identifier].into_iter().chain(&case.display_name).map(|name| function(name))
    });
    let names: HashSet<&str> = names.collect();
    let passed = claimed.cases.iter().filter(|case| case.status == TestStatus::Passed);
    let (found, missing): (Vec<_>, Vec<_>) =
        passed.partition(|case| names.contains(function(&case.identifier)));
    let is_foreign = found.is_empty() && !names.is_empty();
    // If the totals agree, a few unmatched names are taken as differences in spelling.
    let missing = missing.first().filter(|_| is_foreign || claimed_count > proven_count)?;
    Some(format!("Xcode says that {} passed, but the result bundle lacks it", missing.full_name()))
}

/// A scheme whose name collides is `App (Kit)` to some tools and may be `App` to others.
fn is_same_name(selected: &str, ran: &str) -> bool {
    selected.strip_prefix(ran).is_some_and(|rest| rest.is_empty() || rest.starts_with(" ("))
}

fn console_end(path: &str) -> Option<Vec<u8>> {
    let mut file = file::open(path).ok()?;
    file.seek(SeekFrom::Start(file.metadata().ok()?.len().saturating_sub(CONSOLE_BYTES))).ok()?;
    let mut console = Vec::new();
    file.take(CONSOLE_BYTES).read_to_end(&mut console).ok()?;
    Some(console)
}

/// The end of the console, for a crash message that no pattern recognises.
fn last_lines(console: &[u8]) -> Option<Excerpt> {
    let console = String::from_utf8_lossy(console);
    let lines = console.lines().rev().filter(|line| !line.trim().is_empty());
    let mut lines: Vec<String> =
        lines.take(CONSOLE_LINES).map(|line| text::shorten(line, 400).into_owned()).collect();
    lines.reverse();
    (!lines.is_empty()).then(|| Excerpt { title: "End of the console".to_owned(), lines })
}
