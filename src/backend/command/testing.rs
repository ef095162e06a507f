//! A test run without the bridge: its names are resolved, and then it runs as often as asked.

use anyhow::Result;

use super::action::BuildAction;
use super::package;
use super::selection::Selection;
use crate::backend::options::TestOptions;
use crate::backend::planned_run::{ListedTests, PlannedRun};
use crate::job::Job;
use crate::model::{Findings, Outcome, Repetitions};
use crate::request::Request;
use crate::session::Session;

/// The caller holds the project's lock.
pub async fn test(
    session: &Session,
    request: &Request,
    planned: &mut PlannedRun,
    job: &Job,
) -> Result<Findings> {
    let is_package = package::uses_swift(session, request).await;
    let mut targets = Vec::new();
    if !is_package && planned.resolution.has_several_targets() {
        targets = Selection::test_targets(session, request, &planned.resolution.tests).await;
        planned.narrow_to(targets.clone()).await?;
    }
    if !planned.resolution.unresolved.is_empty() {
        let (built, listing) = match is_package {
            true => build_and_list_package(session, request, &planned.options(), job).await?,
            false => {
                let options = planned.options();
                Selection::new(session, request, BuildAction::Test(&options), job)
                    .await?
                    .build_and_list(job)
                    .await?
            }
        };
        if built.evidence.outcome == Outcome::Failed || job.stop.is_cancelled() {
            return Ok(built);
        }
        planned.complete(targets, listing).await?;
        planned.check().await?;
    }
    let options = planned.options();
    let run = async {
        match is_package {
            true => repeat_package(session, request, options, job).await,
            false => {
                Selection::new(session, request, BuildAction::Test(&options), job)
                    .await?
                    .perform(job)
                    .await
            }
        }
    };
    planned.run(Box::pin(run)).await
}

async fn build_and_list_package(
    session: &Session,
    request: &Request,
    options: &TestOptions,
    job: &Job,
) -> Result<(Findings, Option<ListedTests>)> {
    const COVERAGE: &str = "--enable-code-coverage";
    let mut request = request.clone();
    request.keep_build_args();
    if options.coverage {
        request.own_extra_args.push(COVERAGE.to_owned());
        request.extra_args.push(COVERAGE.to_owned());
    }
    let request = &request;
    let list = |options: &'static [&'static str]| async move {
        job.step("Listing the tests");
        let tests = package::tests(session, request, options).await.ok()?;
        Some(tests.into_iter().map(|test| (test, None)).collect())
    };
    // `swift test list` builds without coverage, so the run would have to build everything again.
    if !request.extra_args.iter().any(|arg| arg == COVERAGE)
        && let Some(listing) = list(&[]).await
    {
        return Ok((Findings::default(), Some(listing)));
    }
    let built = package::perform(session, request, BuildAction::BuildForTesting, job).await?;
    let has_ended = built.evidence.outcome == Outcome::Failed || job.stop.is_cancelled();
    Ok((built, if has_ended { None } else { list(&["--skip-build"]).await }))
}

/// SwiftPM cannot repeat tests, so it is run again without building.
async fn repeat_package(
    session: &Session,
    request: &Request,
    mut options: TestOptions,
    job: &Job,
) -> Result<Findings> {
    let mut findings = package::perform(session, request, BuildAction::Test(&options), job).await?;
    if options.repeat == 1 || !findings.evidence.has_run_tests() {
        return Ok(findings);
    }
    (options.is_built, options.coverage) = (true, false);
    let mut repetitions = Repetitions::new(findings.evidence);
    for _ in 1..options.repeat {
        if job.stop.is_cancelled() {
            break;
        }
        let mut next =
            package::perform(session, request, BuildAction::Test(&options), job).await?.evidence;
        // A cancelled run knows its tests only by the log's names, so its passes would count twice.
        if let Some(run) = next.tests.as_mut().filter(|_| job.stop.is_cancelled()) {
            run.cases.retain(|case| case.status.is_failure());
        }
        repetitions.add(next);
    }
    findings.evidence = repetitions.finish();
    Ok(findings)
}
