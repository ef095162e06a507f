//! Merges a finished command's log, exit status and result files into findings.

use std::path::{Path, PathBuf};
use std::process::ExitStatus;

use anyhow::{Result, ensure};

use super::command_line::CommandLine;
use super::earlier_results::EarlierResults;
use super::{console_output, swift_tests};
use crate::apple::swift::xunit;
use crate::apple::xcresult::{self, TestBundle};
use crate::apple::{Toolchain, project_files};
use crate::log::Parsed;
use crate::model::{
    Diagnostic, Doubt, Evidence, Excerpt, Findings, Operation, Outcome, SwiftInvocation, TestCase,
    XcodebuildInvocation,
};
use crate::os::{clock, disk, file};

/// Some time stamps are cut to whole seconds.
const CLOCK_SLACK: f64 = 1.0;

/// A command that has ended.
pub struct FinishedCommand<'a> {
    pub command_line: &'a CommandLine,
    pub project: &'a Path,
    /// Where it ran.
    pub folder: &'a Path,
    pub log: Parsed,
    /// Unknown when a pipe hid it.
    pub exit: Option<ExitStatus>,
    /// Unix seconds.
    pub started: f64,
    pub earlier_results: &'a EarlierResults,
    /// The result bundle or xUnit file that was added to the command, if it names none itself.
    pub results: Option<&'a Path>,
}

pub struct Collected {
    pub findings: Findings,
    /// The test results that the evidence rests on.
    pub bundle: Option<(PathBuf, TestBundle)>,
}

/// Merges the results, the log and the exit status. If no results were asked for, only the last two are used.
pub async fn collect(toolchain: &Toolchain, mut ended: FinishedCommand<'_>) -> Collected {
    let FinishedCommand { command_line, project, folder, exit, .. } = ended;
    let named_bundle = command_line.bundle(folder);
    let mut doubts = Vec::from_iter(discount_full_disk(&mut ended));
    let mut tests = None;
    match command_line {
        CommandLine::Swift(call) if call.operation() == Operation::Test => {
            doubts.extend(add_xunit(call, project.to_owned(), &mut ended).await);
        }
        CommandLine::Swift(_) => {}
        CommandLine::Xcodebuild(call) => {
            if let Some(bundle) = named_bundle.clone().or(ended.results.map(Path::to_owned)) {
                match add_bundle(toolchain, &bundle, call.operation(), &mut ended).await {
                    Ok(read) => tests = read.map(|read| (bundle, read)),
                    Err(error) => doubts.push(format!("{error:#}")),
                }
            }
            doubts.extend(tests.as_ref().and_then(|(_, read)| names_another(call, project, read)));
        }
    }
    let mut findings = Findings::from(ended.log.into_evidence(ended.exit));
    if let Some((bundle, _)) = &tests {
        console_output::add(&mut findings.evidence, Vec::new(), Some(bundle.clone())).await;
    }
    if findings.evidence.outcome != Outcome::Failed {
        findings.evidence.doubts.extend(doubts.into_iter().map(Doubt::from));
    }
    findings.evidence.has_built_tests = command_line.builds_tests();
    if let Some(run) = &mut findings.evidence.tests {
        run.is_unfiltered = match command_line {
            CommandLine::Swift(call) => call.selection.is_everything(),
            CommandLine::Xcodebuild(call) => !call.is_filtered,
        };
    }
    findings.attachments.exit = exit;
    findings.attachments.bundle_path =
        named_bundle.filter(|bundle| bundle.exists() && !ended.earlier_results.include(bundle));
    Collected { findings, bundle: tests }
}

/// What the log of a cancelled command shows.
pub async fn collect_cancelled(
    command_line: &CommandLine,
    project: &Path,
    mut evidence: Evidence,
) -> Collected {
    if let (CommandLine::Swift(call), Some(mut run)) = (command_line, evidence.tests.clone()) {
        let (call, package) = (call.clone(), project.to_owned());
        let name = move || (swift_tests::name_in_full(&mut run, &call, &package), run).1;
        evidence.tests = tokio::task::spawn_blocking(name).await.ok().or(evidence.tests);
    }
    Collected { findings: evidence.into(), bundle: None }
}

/// Merges the bundle into the evidence. An error says why a test run has no usable bundle; a build needs
/// none.
async fn add_bundle(
    toolchain: &Toolchain,
    bundle: &Path,
    operation: Operation,
    ended: &mut FinishedCommand<'_>,
) -> Result<Option<TestBundle>> {
    let is_stale = |made: Option<f64>| made.is_some_and(|made| made < ended.started - CLOCK_SLACK);
    let is_finished = xcresult::is_finished(bundle);
    let is_old = ended.earlier_results.include(bundle) || is_stale(xcresult::created(bundle));
    let evidence = &mut ended.log.evidence;
    let read_build = async { xcresult::read_build(toolchain, bundle).await.unwrap_or_default() };
    if operation != Operation::Test {
        if is_finished && !is_old {
            evidence.merge(read_build.await);
        }
        return Ok(None);
    }

    const STALE: &str = "the result bundle is from an earlier run";
    ensure!(bundle.exists(), "xcodebuild wrote no result bundle");
    ensure!(is_finished, "xcodebuild left its result bundle unfinished");
    ensure!(!is_old, STALE);
    let (read, mut build) = tokio::join!(xcresult::read_tests(toolchain, bundle), read_build);
    ensure!(!read.as_ref().is_ok_and(|read| is_stale(read.started)), STALE);
    // A build that succeeded says nothing of the tests.
    if build.outcome == Outcome::Succeeded {
        build.outcome = Outcome::Unknown;
    }
    evidence.merge(build);
    let read = read.map_err(|error| error.context("the result bundle cannot be read"))?;
    // Prefer the log's diagnostics, which have the compiler's wording, and the bundle's tests.
    let logged = Evidence { tests: evidence.tests.take(), ..Evidence::default() };
    let mut bundled = read.evidence.clone();
    // The log and the bundle word a test runner's death differently, so drop the bundle's copy.
    bundled.errors.retain(|error| {
        let heading = format!("{} (", error.gist());
        !(evidence.errors.iter()).any(|logged| logged.gist().starts_with(&heading))
    });
    evidence.merge(bundled);
    evidence.merge(logged);
    Ok(Some(read))
}

fn names_another(call: &XcodebuildInvocation, project: &Path, read: &TestBundle) -> Option<String> {
    let scheme = call.scheme.as_deref();
    let on_disk = scheme.and_then(|scheme| project_files::scheme(project, scheme));
    // A scheme with plans but no default one leaves the choice to `xcodebuild`.
    let own_plan = on_disk.filter(|scheme| !scheme.plans.is_empty()).and_then(|scheme| {
        scheme.plan(None).map(|plan| plan.name.clone()).or_else(|| read.plan.clone())
    });
    let plan = call.plan.clone().or(own_plan);
    read.names_another(scheme, plan.as_deref())
}

/// Returns the reasons to doubt a run of `swift test`, after adding what its xUnit files say.
async fn add_xunit(
    call: &SwiftInvocation,
    package: PathBuf,
    ended: &mut FinishedCommand<'_>,
) -> Option<String> {
    let named = call.xunit_output.as_ref().map(|file| ended.folder.join(file));
    let own = ended.results.filter(|_| named.is_none());
    let output = named.or(own.map(Path::to_owned));
    let files = output.iter().flat_map(|output| xunit::files(output));
    let fresh: Vec<PathBuf> = files
        .filter(|file| {
            was_written_since(file, ended.started) && !ended.earlier_results.include(file)
        })
        .collect();
    let is_unmerged = own.map(xunit::files).is_some_and(|[_, merged]| !fresh.contains(&merged));
    let merge_doubt = if is_unmerged { discount_failed_merge(ended) } else { None };

    let (call, mut tests) = (call.clone(), ended.log.evidence.tests.take());
    let read = move || (swift_tests::complete(&mut tests, &call, &package, &fresh), tests);
    match tokio::task::spawn_blocking(read).await {
        Ok((doubt, tests)) => {
            ended.log.evidence.tests = tests;
            merge_doubt.or(doubt)
        }
        Err(error) => Some(format!("the xUnit files cannot be read: {error}")),
    }
}

/// SwiftPM 6.4 fails after the last test if it cannot merge the xUnit files that xcproof asked for, as after
/// a crash. That error, whose wording is unknown, becomes a doubt instead of a failure.
fn discount_failed_merge(ended: &mut FinishedCommand) -> Option<String> {
    let evidence = &mut ended.log.evidence;

    if !has_error_status(ended.exit)
        || !evidence.tests.as_ref()?.cases.iter().any(TestCase::has_short_name)
    {
        return None;
    }
    let is_merge_error = |error: &mut Diagnostic| {
        let message = error.message.to_lowercase();
        let deaths = ["signal", "fatal", "crash", "exited"];
        error.line.is_none() && !deaths.iter().any(|death| message.contains(death))
    };
    let merge_error = evidence.errors.pop_if(is_merge_error);
    // An error after the last summary leaves the log's outcome unknown.
    if merge_error.is_some() {
        evidence.outcome = evidence.outcome.max(Outcome::Succeeded);
    }
    evidence.excerpts.extend(merge_error.map(|error| Excerpt {
        title: "SwiftPM did not write the xUnit file that xcproof asked for".to_owned(),
        lines: vec![error.message],
    }));
    if !evidence.errors.is_empty() || !has_passed_by_its_log(evidence) {
        return None;
    }
    // Treat the status as 0. A log that stops inside a test then still gets its own doubt.
    ended.exit = Some(ExitStatus::default());
    Some(
        "no test in the log failed, but swift failed before it wrote xcproof's xUnit file"
            .to_owned(),
    )
}

/// If the command failed only because the disk had no room for xcproof's results, clears its status and
/// returns a doubt.
fn discount_full_disk(ended: &mut FinishedCommand) -> Option<String> {
    let folder = ended.results?.parent()?;
    let is_disk_the_cause = has_error_status(ended.exit)
        && has_passed_by_its_log(&ended.log.evidence)
        && disk::is_full(folder);
    is_disk_the_cause.then(|| {
        ended.exit = None;
        format!("the log shows no failure, but the disk of {} is too full for the results. Free some space", folder.display())
    })
}

fn has_error_status(exit: Option<ExitStatus>) -> bool {
    exit.and_then(|exit| exit.code()).is_some_and(|code| code != 0)
}

fn has_passed_by_its_log(evidence: &Evidence) -> bool {
    evidence.outcome == Outcome::Succeeded && !evidence.has_failed_tests()
}

pub fn was_written_since(path: &Path, started: f64) -> bool {
    file::modified(path).is_some_and(|time| clock::unix_seconds(time) >= started - CLOCK_SLACK)
}
