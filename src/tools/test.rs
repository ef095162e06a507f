//! `test`: runs tests, and checks that they ran.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, de::Error};
use serde_json::{Map, Value};

use super::call::{Reply, ToolCall};
use super::project_job::{self, ProjectJob};
use super::variables;
use crate::backend::planned_run::PlannedRun;
use crate::backend::route::{self, Need, Route};
use crate::backend::xcode::{self, NotIndexed};
use crate::backend::{TestOptions, command, test_scheme};
use crate::history;
use crate::job::Job;
use crate::model::{
    Expectation, Findings, JobContext, Operation, XcodebuildInvocation, project_folder,
};
use crate::project::checkout_root;
use crate::project::defaults::Key;
use crate::project::sources::SourceScope;
use crate::project::test_names::{self, Resolution, WantedTests};
use crate::request::{Choice, ContextArgs, Overrides, Request};
use crate::session::{Backend, Session};

const MAX_REPEAT: u32 = 10_000;

#[derive(Debug, Deserialize, JsonSchema, clap::Args)]
#[serde(rename_all = "camelCase")]
pub struct TestArgs {
    #[serde(flatten)]
    #[command(flatten)]
    pub context: ContextArgs,
    /// Test plan to run
    #[arg(long = "plan", value_name = "NAME")]
    pub test_plan_name: Option<String>,
    /// Targets, suites, tests, display names, files or File.swift:LINE. Default: all
    #[serde(default, deserialize_with = "names")]
    #[arg(
        value_name = "TEST",
        help = "Target, suite, test, display name, file or FILE:LINE [default: all]"
    )]
    pub tests: Vec<String>,
    /// Names to leave out
    #[serde(default, deserialize_with = "names")]
    #[arg(
        long,
        value_name = "TEST",
        help = "Leave out a test, named in the same ways; repeatable"
    )]
    pub skip: Vec<String>,
    /// Run what failed last time
    #[serde(default)]
    #[arg(long)]
    pub only_failed: bool,
    /// Runs of each test; any failure fails
    #[arg(long, value_name = "N")]
    pub repeat: Option<u32>,
    /// The tests' variables, by name
    #[serde(default, deserialize_with = "variables::deserialize")]
    #[schemars(with = "Option<Map<String, Value>>")]
    #[arg(long, value_name = "NAME=VALUE", value_parser = variables::assignment, help = "Set a variable for the tests")]
    env: Vec<(String, String)>,
    /// Pass despite skipped tests
    #[arg(long, num_args = 0, default_missing_value = "true")]
    pub allow_skipped: Option<bool>,
    /// Report code coverage
    #[serde(default)]
    #[arg(long)]
    pub coverage: bool,
    /// For xcodebuild or swift
    #[arg(last = true)]
    pub extra_args: Option<Vec<String>>,
}

/// Apple's way to name a test.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct TestSpecifier {
    target_name: String,
    test_identifier: Option<String>,
}

pub async fn call(call: ToolCall, args: TestArgs) -> Result<Reply> {
    let (repeat, env) = (args.repeat.unwrap_or(1), BTreeMap::from_iter(args.env));
    ensure!((1..=MAX_REPEAT).contains(&repeat), "`repeat` must be from 1 to {MAX_REPEAT}.");
    variables::check(&env)?;
    ensure!(
        !args
            .tests
            .iter()
            .chain(&args.skip)
            .any(|name| name.trim().is_empty() || name.contains('\0')),
        "A test's name is empty or holds a NUL character. Leave out `tests` to run them all."
    );
    let overrides = Overrides { plan: args.test_plan_name, extra_args: args.extra_args };
    let resolve = |context| project_job::resolve(&call, context, overrides.clone());
    let (mut request, mut defaults) = resolve(args.context.clone()).await?;
    let (failed, last_context) = match args.only_failed {
        true => request.blocking(|request| last_failures(&request.project.path)).await??,
        false => Default::default(),
    };
    let mut context = args.context;
    let reused = reuse_asked(&mut context, &request.own_extra_args, &last_context);
    if !reused.is_empty() {
        (request, defaults) = resolve(context.clone()).await?;
    }
    if repeat > 1 {
        request.fit_to_repetition()?;
    }
    let allow_skipped = args.allow_skipped.or(defaults.flag(Key::AllowSkipped)).unwrap_or_default();
    let options = TestOptions {
        expectation: Expectation { allow_skipped, ..Expectation::default() },
        coverage: args.coverage,
        skipped: Vec::new(),
        repeat,
        env,
        is_built: false,
    };
    let project = request.project.clone();
    let plan = move |_: &Session| {
        let wanted = WantedTests { tests: args.tests, skip: args.skip, failed };
        Ok(PlannedRun::new(test_names::resolver(&project, wanted), options))
    };
    let planned = call.blocking(plan).await?;
    test_scheme::reuse_earlier(&call.session, &mut request, last_context).await?;
    let named = planned.named_tests();
    test_scheme::choose_for_tests(&call.session, &mut request, &named).await?;
    request.fit_to_tests(&named, args.coverage);
    let (operation, scope) = (Operation::Test, SourceScope::ProductAndTests);
    ProjectJob { operation, scope, request, options: planned }.start(
        call,
        |call, request, planned, job| async move {
            job.update_context(|own| {
                (own.asked_destination, own.asked_configuration) =
                    (context.destination, context.configuration);
            });
            test(call, request, planned, job).await.map_err(|error| blame_reused(error, &reused))
        },
    )
}

async fn test(
    call: ToolCall,
    request: Request,
    mut planned: PlannedRun,
    job: Arc<Job>,
) -> Result<Findings> {
    let (project, repeat) = (request.project.clone(), planned.options().repeat);
    let Resolution { tests, unresolved, .. } = &planned.resolution;
    let runs_whole_targets =
        unresolved.is_empty() && tests.iter().all(|test| test.identifier.is_empty());
    let untargeted_note = runs_whole_targets.then(|| {
        tokio::task::spawn_blocking(move || test_names::note_on_files_in_no_target(&project))
    });
    let result = run(&call.session, request.clone(), &mut planned, &job).await;
    test_scheme::note_where_tests_are(&request, &job, &result).await?;
    let mut findings = result?;
    if repeat > 1 && findings.evidence.tests.is_some() && !job.stop.is_cancelled() {
        findings.evidence.require_runs(repeat);
        findings.attachments.summary.get_or_insert_with(|| format!("repeated {repeat} times"));
    }
    // A doubt may name the same files, as lacking from a generated project.
    let has_doubts = !findings.evidence.doubts.is_empty();
    if let Some(untargeted_note) =
        untargeted_note.filter(|_| !has_doubts && findings.evidence.has_run_tests())
    {
        findings.attachments.notes.extend(untargeted_note.await?);
    }
    Ok(findings)
}

async fn run(
    session: &Session,
    mut request: Request,
    planned: &mut PlannedRun,
    job: &Job,
) -> Result<Findings> {
    // The backends' futures are boxed, since together they would overflow the stack of a debug build.
    let need = need(planned, request.backend).map(Need::Cli);
    if let Route::Xcode(xcode) = route::choose(session, &request, need, job).await? {
        let reason = match Box::pin(xcode.test(planned)).await {
            Err(error) if error.is::<NotIndexed>() => error.to_string(),
            tested => return tested,
        };
        let scheme = job.update_context(|context| {
            context.via_reason = Some(reason);
            (context.plan, context.destination) = (None, None);
            context.scheme.take()
        });
        request.scheme = request.scheme.or(scheme.map(|value| Choice { value, from_call: false }));
    }
    Box::pin(command::test(session, &request, planned, job)).await
}

/// What the call needs that the bridge cannot do, worded to follow "needs".
fn need(planned: &PlannedRun, backend: Backend) -> Option<&'static str> {
    let (options, tests) = (planned.options(), &planned.resolution.tests);
    let is_auto = backend == Backend::Auto;
    let needs = [
        (planned.has_skips(), "`skip`"),
        (options.repeat > 1, "`repeat`"),
        (!options.env.is_empty(), "`env`"),
        // The bridge can run only the suites that Xcode has indexed.
        (is_auto && tests.iter().any(|test| test.identifier.is_empty()), "a whole test target"),
        (
            is_auto && planned.named_tests().iter().any(xcode::is_parameterised),
            "every argument of a parameterised test",
        ),
    ];
    needs.into_iter().find_map(|(applies, need)| applies.then_some(need))
}

/// What failed in the project's last job in which a test ran, or in that of one of its local packages.
fn last_failures(project: &Path) -> Result<(Vec<String>, JobContext)> {
    let is_local_package = |other: &Path| {
        project_folder(project) != project
            && project_folder(other) == other
            && other.starts_with(project_folder(project))
            && checkout_root(other) == checkout_root(project)
    };
    let jobs = history::entries().filter(|job| {
        job.operation == Operation::Test
            && (job.project == project || is_local_package(&job.project))
    });
    let mut reports = jobs.filter_map(|job| Some((job.id, history::report(job.id)?)));
    let (job, report) = reports
        .find(|(_, report)| report.tests.as_ref().is_some_and(|tests| tests.counts.ran() > 0))
        .context(
            "No test has run in this project yet, so nothing ran. Call without `onlyFailed`.",
        )?;
    ensure!(
        !report.failed_tests.is_empty(),
        "No test failed in the last test run, job {job}, so nothing ran. Call without `onlyFailed`."
    );
    Ok((report.failed_tests.into_iter().map(|test| test.identifier).collect(), report.context))
}

/// Fills in the destination and configuration that the `last` run asked for, since a test that fails only
/// there would pass unfixed elsewhere. Returns each argument that it filled in, with its value.
fn reuse_asked(
    context: &mut ContextArgs,
    extra_args: &[String],
    last: &JobContext,
) -> Vec<(&'static str, String)> {
    let extra = XcodebuildInvocation::parse(extra_args);
    let scheme = extra.scheme.as_ref().or(context.scheme_name.as_ref());
    let is_other_scheme = scheme.is_some() && scheme != last.scheme.as_ref();
    let has_destination = !extra.destinations.is_empty() || extra.sdk.is_some();
    let has_configuration =
        extra.configuration.is_some() || extra_args.iter().any(|arg| arg == "-c");
    let mut reused = Vec::new();
    for (name, own, is_in_extra_args, asked) in [
        ("destination", &mut context.destination, has_destination, &last.asked_destination),
        ("configuration", &mut context.configuration, has_configuration, &last.asked_configuration),
    ] {
        if own.is_none() && !is_in_extra_args && !is_other_scheme {
            own.clone_from(asked);
            reused.extend(asked.clone().map(|value| (name, value)));
        }
    }
    reused
}

/// Adds its origin to an `error` that quotes a `reused` argument, since the caller never gave that.
fn blame_reused(error: anyhow::Error, reused: &[(&str, String)]) -> anyhow::Error {
    let message = format!("{error:#}");
    let quotes = |word: &str| message.contains(&format!("`{word}`"));
    match reused.iter().find(|(name, value)| quotes(name) || quotes(value)) {
        Some((name, value)) => anyhow!(
            "{message}\n`onlyFailed` took the {name} `{value}` from the last test run. Pass `{name}`, or name the tests instead."
        ),
        None => error,
    }
}

/// Takes each test as a string or as Apple's object.
fn names<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    let parse = |test: Value| match test {
        Value::String(text) => Ok(text),
        other => {
            let TestSpecifier { target_name, test_identifier } = serde_json::from_value(other)?;
            Ok(format!("{target_name}/{}", test_identifier.unwrap_or_default()))
        }
    };
    let names = Vec::deserialize(deserializer)?.into_iter().map(parse);
    names.collect::<serde_json::Result<_>>().map_err(D::Error::custom)
}
