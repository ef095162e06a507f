//! A package on this machine, through `swift build` and `swift test`.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use tokio::process::Command;

use super::action::BuildAction;
use super::results::ResultsFolder;
use super::{destination, runner};
use crate::apple::project_files::Manifest;
use crate::apple::swift;
use crate::backend::attachments;
use crate::evidence::collect;
use crate::evidence::command_line::CommandLine;
use crate::job::Job;
use crate::model::command::xcodebuild::are_for_xcodebuild;
use crate::model::{Coverage, Findings, Kind, Operation, SwiftInvocation, TestName};
use crate::os::{clock, process};
use crate::request::{Choice, Request, is_from_call};
use crate::session::Session;

/// Listing tests builds them first.
const LIST_DEADLINE: Duration = Duration::from_secs(600);

pub async fn uses_swift(session: &Session, request: &Request) -> bool {
    can_honour(request) && !needs_simulator(session, request).await
}

/// Whether `swift` can do what the request asks. Devices, schemes and plans take `xcodebuild`.
pub fn can_honour(request: &Request) -> bool {
    request.project.kind == Kind::Package
        && destination::is_this_mac(request)
        && !is_from_call(&request.scheme)
        && !is_from_call(&request.plan)
        && !are_for_xcodebuild(&request.own_extra_args)
}

/// Without Xcode, or with arguments that only `swift` takes, even a package for iOS is tried on this machine.
async fn needs_simulator(session: &Session, request: &Request) -> bool {
    let has_only_tools =
        || session.toolchain.developer_dir().is_some_and(|dir| dir.ends_with("CommandLineTools"));
    if !extra_args(request).is_empty()
        || session.toolchain.command("xcodebuild").is_err()
        || has_only_tools()
    {
        return false;
    }
    let read =
        |request: Request| Manifest::read_with_imports(&request.project.path)?.simulated_platform();
    let platform = request.blocking(read).await.unwrap_or_default();
    platform.is_some_and(|platform| request.on_simulator(platform).is_some())
}

/// The extra arguments for `swift`. Defaults are left out if they are meant for `xcodebuild`.
fn extra_args(request: &Request) -> &[String] {
    if are_for_xcodebuild(&request.extra_args) {
        &request.own_extra_args
    } else {
        &request.extra_args
    }
}

pub async fn perform(
    session: &Session,
    request: &Request,
    action: BuildAction<'_>,
    job: &Job,
) -> Result<Findings> {
    let mut args = vec![action.operation().name().to_owned()];
    args.extend(shared_args(request)?);
    let mut invocation = SwiftInvocation::parse(&args);
    if let Some(word) = invocation.query.as_ref().or(invocation.package_path.as_ref()) {
        bail!(
            "With `{word}` in `extraArgs`, swift would not {} this package. Use `exec` for that command.",
            args[0]
        );
    }
    if let Some(option) = &invocation.unfinished {
        bail!("`{option}` in `extraArgs` lacks its value.");
    }
    let is_saved = action.operation() == Operation::Test && invocation.xunit_output.is_none();
    let results = is_saved.then(|| ResultsFolder::new(job));
    let xunit = results.as_ref().map(ResultsFolder::xunit);
    match action {
        BuildAction::BuildForTesting => args.push("--build-tests".to_owned()),
        BuildAction::Test(options) => {
            for (option, tests) in
                [("--filter", &options.expectation.requested), ("--skip", &options.skipped)]
            {
                args.extend(
                    tests.iter().flat_map(|test| [option.to_owned(), swift::filter_for(test)]),
                );
            }
            args.extend(options.is_built.then(|| "--skip-build".to_owned()));
            args.extend(options.coverage.then(|| "--enable-code-coverage".to_owned()));
            if let Some(xunit) = &xunit {
                // An earlier repetition's files must not stand in for this one's.
                swift::xunit::files(xunit).iter().for_each(|file| _ = std::fs::remove_file(file));
                args.extend(["--xunit-output".to_owned(), xunit.display().to_string()]);
            }
            // The verdict rules already check `tests`, so the filters are checked only if `extraArgs` added
            // some.
            let has_own_filters = !invocation.filters.is_empty();
            invocation = SwiftInvocation {
                xunit_output: invocation.xunit_output,
                ..SwiftInvocation::parse(&args)
            };
            invocation.filters.retain(|_| has_own_filters);
        }
        BuildAction::Build | BuildAction::Run => {}
    }
    invocation.configuration.get_or_insert_with(|| "debug".to_owned());
    let call = CommandLine::Swift(invocation);
    job.update_context(|context| {
        call.describe(context);
        context.extra_args = extra_args(request).to_vec();
    });
    note_unused(request, action, job);

    let started = clock::now();
    let mut command = command(session, request, &args)?;
    if let BuildAction::Test(options) = action {
        command.envs(&options.env);
    }
    let project = &request.project.path;
    let mut findings =
        runner::run(session, &call, project, command, xunit.as_deref(), job).await?.findings;
    if let (BuildAction::Test(options), false) = (action, job.stop.is_cancelled()) {
        findings.expectation = options.expectation.clone();
        if options.coverage && findings.evidence.has_run_tests() {
            job.step("Reading coverage");
            let coverage = coverage(session, request, started).await.map(Some);
            findings.attachments.coverage = attachments::coverage_or_note(coverage, job);
        }
    }
    Ok(findings)
}

/// The package's tests. `options` go to `swift test list`, which builds them unless told not to.
pub async fn tests(
    session: &Session,
    request: &Request,
    options: &[&str],
) -> Result<Vec<TestName>> {
    let mut request = request.clone();
    request.keep_build_args();
    let mut args = vec!["test".to_owned(), "list".to_owned()];
    args.extend(shared_args(&request)?);
    args.extend(options.iter().map(|&option| option.to_owned()));
    let listed = process::stdout_of(command(session, &request, &args)?, LIST_DEADLINE).await?;
    Ok(String::from_utf8_lossy(&listed).lines().filter_map(swift::test_id).collect())
}

/// The arguments that decide what is built and where.
fn shared_args(request: &Request) -> Result<Vec<String>> {
    let mut args = Vec::new();
    if let Some(Choice { value, .. }) = &request.configuration {
        let name = value.to_lowercase();
        ensure!(
            name == "debug" || name == "release",
            "A package has no configuration `{value}`. Choose Debug or Release."
        );
        args.extend(["--configuration".to_owned(), name]);
    }
    args.extend(request.arch.iter().flat_map(|arch| ["--arch".to_owned(), arch.clone()]));
    args.extend_from_slice(extra_args(request));
    Ok(args)
}

fn note_unused(request: &Request, action: BuildAction, job: &Job) {
    let unused = [
        ("`scheme`", request.scheme.is_some()),
        ("`testPlanName`", request.plan.is_some() && action.operation() == Operation::Test),
        ("`derivedDataPath`", request.derived_data.is_some()),
        ("`extraArgs`", extra_args(request) != request.extra_args),
    ];
    let unused: Vec<&str> =
        unused.iter().filter(|(_, is_set)| *is_set).map(|(name, _)| *name).collect();
    if !unused.is_empty() {
        job.note(format!("Defaults that `swift` has no use for: {}.", unused.join(", ")));
    }
}

async fn coverage(session: &Session, request: &Request, started: f64) -> Result<Coverage> {
    let mut args = vec!["test".to_owned(), "--show-codecov-path".to_owned()];
    args.extend(shared_args(request)?);
    let printed = process::stdout_of(command(session, request, &args)?, LIST_DEADLINE).await?;
    let printed = String::from_utf8_lossy(&printed);
    let export = PathBuf::from(printed.lines().last().unwrap_or_default());
    ensure!(
        collect::was_written_since(&export, started),
        "SwiftPM writes it only when every test passes."
    );
    request.blocking(move |request| swift::read_coverage(&export, &request.project.path)).await?
}

fn command(session: &Session, request: &Request, args: &[String]) -> Result<Command> {
    let mut command = session.toolchain.command("swift")?;
    command.current_dir(&request.project.path).args(args);
    Ok(command)
}
