//! Runs tests through the bridge.

use std::collections::HashSet;

use anyhow::{Result, bail};
use serde_json::{Value, json};

use super::active::PlanUse;
use super::listing::ListedTest;
use super::selected_tests::SelectedTests;
use super::{Xcode, listing};
use crate::apple::derived_data;
use crate::backend::options::TestOptions;
use crate::backend::planned_run::PlannedRun;
use crate::backend::sharing::device_lock;
use crate::bridge::payload::Plans;
use crate::evidence::staged;
use crate::log::LiveTests;
use crate::model::{Findings, Outcome, TestName, same_target};
use crate::os::clock;
use crate::session::Backend;
use crate::{bridge, text};

const ALREADY_RUNNING: &str = "Xcode is already running tests in this project, so nothing was started. \
    Wait for that run, or end it with StopProject or in Xcode, then call again.";

/// Xcode's list lacks a test that the source has, as when it was written a moment ago.
#[derive(Debug, thiserror::Error)]
#[error("Xcode does not list `{0}` yet")]
pub struct NotIndexed(TestName);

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
        let (list, listed) = listing::read_whole(self.test_list().await).await?;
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
        device_lock::take_on_xcode_destination(&self.session.toolchain, self.job).await?;
        let called = clock::now();
        let run = self.perform("Testing", tool, arguments);
        let findings = match self.showing_tests(called, run).await {
            Ok(results) => self.verify(Ok(results), selected, called, options).await?,
            // The tests may have run, and the bundle in DerivedData may yet be finished.
            Err(bridge::Error::Refused(message)) if mentions_unreadable_bundle(&message) => {
                self.verify(Err(message), selected, called, options).await?
            }
            Err(bridge::Error::Refused(message)) if message.contains("not found in target") => {
                bail!(self.unknown_test(&message, selected).await?)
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
        let selection = SelectedTests::new(requested, listed)?;
        let widened: Vec<String> = selection.widened.iter().map(TestName::to_string).collect();
        if !widened.is_empty() {
            self.job.note(format!(
                "Selected the whole suite of {}, since Xcode may leave out arguments of a parameterised test that is named alone.",
                text::list(&widened, 3)
            ));
        }
        Ok(selection.tests)
    }

    async fn unknown_test(&self, refusal: &str, requested: &[TestName]) -> Result<String> {
        let (listed, all) = listing::read_whole(self.test_list().await).await?;
        let is_named = |test: &&TestName| refusal.contains(&format!("'{}'", test.identifier));
        let missing = requested
            .iter()
            .find(is_named)
            .or(requested.first())
            .map(TestName::to_string)
            .unwrap_or_default();
        let names = Vec::from_iter(all.iter().map(|test| test.case.full_name()));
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
        Ok(message
            + "\nIf the test is new, Xcode may not have indexed it yet: call again, or pass `backend: \"cli\"`.")
    }
}

fn mentions_unreadable_bundle(message: &str) -> bool {
    let message = message.to_lowercase();
    message.contains("result bundle")
        && (message.contains("incomplete") || message.contains("could not be opened"))
}
