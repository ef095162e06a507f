//! `exec`: runs a command that an agent or a person wrote, with no shell.

mod allow_list;
mod output;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tokio::process::Command;

use super::call::{Reply, ToolCall};
use crate::backend::attachments;
use crate::backend::command::{self, ResultsFolder, runner};
use crate::evidence::collect::Collected;
use crate::evidence::command_line::{CommandLine, without_xcrun};
use crate::job::{Access, Job, JobSpec};
use crate::model::{Doubt, Evidence, Expectation, Findings, Operation, Outcome, project_folder};
use crate::os::find_program;
use crate::os::process::{self, Pipe, Pipes};
use crate::project::defaults::Key;
use crate::project::sources::SourceScope;
use crate::report::render::MAX_REPLY;
use crate::session::Session;
use crate::{request, text};
use output::Ends;

#[derive(Debug, serde::Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ExecArgs {
    /// argv; no shell
    command: Vec<String>,
    /// Project whose folder to run in
    workspace_identifier: Option<String>,
    /// Give up after this long
    timeout_seconds: Option<f64>,
}

#[derive(Debug, clap::Args)]
pub struct ShellArgs {
    /// Give up after this long
    #[arg(long, value_name = "SECS")]
    timeout: Option<f64>,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<String>,
}

/// An allowed command, ready to run.
#[derive(Debug)]
struct Exec {
    argv: Vec<String>,
    folder: PathBuf,
    /// `None` for any program but `xcodebuild` and `swift`.
    command_line: Option<CommandLine>,
    /// The project whose products it changes, else its folder.
    project: PathBuf,
    expectation: Expectation,
}

/// An agent's command, which runs in the project's folder.
pub async fn call(call: ToolCall, args: ExecArgs) -> Result<Reply> {
    ensure!(
        !args.command.is_empty(),
        "`command` is empty. Give an argv array, such as [\"xcodebuild\", \"-list\"]."
    );
    allow_list::check(&args.command, &call.session.settings.allow_exec)?;
    let prepare = move |session: &Session| {
        let folder = working_folder(session, args.workspace_identifier.as_deref())?;
        Ok(Exec::new(session, args.command, folder))
    };
    start(&call, call.blocking(prepare).await?, args.timeout_seconds)
}

/// A person's command, which runs in the working directory and may be any use of `xcodebuild` or `swift`.
pub async fn call_from_shell(call: ToolCall, args: ShellArgs) -> Result<Reply> {
    if CommandLine::parse(&args.command).is_none() {
        allow_list::check(&args.command, &call.session.settings.allow_exec)?;
    }
    let folder = std::env::current_dir().context("The working directory no longer exists")?;
    start(&call, Exec::new(&call.session, args.command, folder), args.timeout)
}

/// The tests that a hand-written command requests. Of the defaults, only `allowSkipped` applies.
pub fn expectation(session: &Session, call: &CommandLine, folder: &Path) -> Expectation {
    let located = request::find_project_and_defaults(session, folder.to_str());
    Expectation {
        requested: call.requested_tests(folder),
        allow_skipped: located.is_ok_and(|it| it.defaults.flag(Key::AllowSkipped) == Some(true)),
    }
}

fn working_folder(session: &Session, named: Option<&str>) -> Result<PathBuf> {
    match request::find_project(session, named) {
        Ok(project) => Ok(project.folder().to_owned()),
        // The command may need no project, or name its own.
        Err(error) => {
            let folder = project_folder(&session.first_search_folder()).to_owned();
            if named.is_none() && folder.is_dir() { Ok(folder) } else { Err(error) }
        }
    }
}

fn start(call: &ToolCall, exec: Exec, timeout_seconds: Option<f64>) -> Result<Reply> {
    let command_line = exec.command_line.as_ref();
    let operation = command_line.map_or(Operation::Exec, CommandLine::operation);
    let access = match command_line.filter(|it| it.changes_products()) {
        None => Access::Reads,
        Some(_) if operation == Operation::Exec => Access::Changes,
        Some(it) if it.builds_tests() => Access::Compiles(SourceScope::ProductAndTests),
        Some(_) => Access::Compiles(SourceScope::Product),
    };
    let mut spec = JobSpec::new(operation, exec.project.clone(), access, &exec);
    spec.time_limit = timeout_seconds.map_or(Ok(spec.time_limit), request::time_limit)?;
    spec.notes.extend(command_line.and_then(CommandLine::note_on_ignored));
    let session = call.session.clone();
    call.start_job(spec, |job| async move {
        let mut findings = match exec.command_line.as_ref().filter(|_| operation != Operation::Exec)
        {
            Some(command_line) => exec.run_condensed(&session, command_line, &job).await?,
            None => exec.run_plain(&session, &job).await?,
        };
        let code = findings.attachments.exit.and_then(|exit| exit.code());
        findings.attachments.summary = code.map(|code| format!("exit code {code}"));
        Ok(findings)
    })
}

impl Exec {
    fn new(session: &Session, argv: Vec<String>, folder: PathBuf) -> Self {
        let folder = folder.canonicalize().unwrap_or(folder);
        let command_line = CommandLine::parse(&argv);
        let changing = command_line.as_ref().filter(|it| it.changes_products());
        let project = changing.map_or_else(|| folder.clone(), |it| it.project(&folder));
        let expectation = changing.map(|it| expectation(session, it, &folder)).unwrap_or_default();
        Self { argv, folder, command_line, project, expectation }
    }

    /// Runs a build or test command with an added option that saves its results, and reports as `build` or
    /// `test` does.
    async fn run_condensed(
        &self,
        session: &Session,
        command_line: &CommandLine,
        job: &Job,
    ) -> Result<Findings> {
        job.update_context(|context| command_line.describe(context));
        let program = self.argv.len() - without_xcrun(&self.argv).len();
        let folder = ResultsFolder::new(job);
        let saving = match command_line {
            CommandLine::Xcodebuild(call) if call.can_add_bundle() => {
                Some((program + 1, "-resultBundlePath", folder.bundle()))
            }
            CommandLine::Swift(call)
                if job.operation == Operation::Test && call.xunit_output.is_none() =>
            {
                Some((program + 2, "--xunit-output", folder.xunit()))
            }
            _ => None,
        };
        let mut argv = self.argv.clone();
        if let Some((index, option, path)) = &saving {
            argv.splice(index..index, [(*option).to_owned(), path.display().to_string()]);
        }
        let results = saving.as_ref().map(|(.., path)| path.as_path());
        let command = self.command(session, &argv)?;
        let doubt = command::unknown_configuration(session, command_line, &self.project).await;
        let Collected { mut findings, bundle } =
            runner::run(session, command_line, &self.project, command, results, job).await?;
        findings.expectation = self.expectation.clone();
        let has_succeeded = findings.attachments.exit.is_some_and(|exit| exit.success());
        findings.evidence.doubts.extend(doubt.filter(|_| has_succeeded).map(Doubt::from));
        if let Some(bundle) = &bundle {
            let coverage = matches!(command_line, CommandLine::Xcodebuild(call) if call.coverage.as_deref() == Some("YES"));
            attachments::attach(&mut findings.attachments, session, bundle, coverage, job).await;
        }
        Ok(findings)
    }

    async fn run_plain(&self, session: &Session, job: &Job) -> Result<Findings> {
        let command = self.command(session, &self.argv)?;
        job.step(&format!("Running {}", self.argv.join(" ")));
        let (mut log, mut stdout, mut stderr) = (job.open_log(), Ends::default(), Ends::default());
        let _cleanup = job.cleanup_guard();
        let exit = process::stream(command, Pipes::Separate, &job.stop, |pipe, chunk| {
            log.append(chunk);
            if pipe == Pipe::Stdout { &mut stdout } else { &mut stderr }.append(chunk);
        })
        .await?;
        if stdout.bytes.saturating_add(stderr.bytes) > MAX_REPLY * 9 / 10 {
            job.note("The whole output is in the job's log, which report(section: \"log\") pages and searches.");
        }
        let has_succeeded = exit.is_some_and(|exit| exit.success());
        let excerpts = [stdout.into_excerpt("stdout"), stderr.into_excerpt("stderr")];
        let mut findings = Findings::from(Evidence {
            outcome: if has_succeeded { Outcome::Succeeded } else { Outcome::Failed },
            excerpts: excerpts.into_iter().flatten().collect(),
            ..Evidence::default()
        });
        if let Some(exit) = exit.filter(|exit| exit.code().is_none()) {
            findings.evidence.doubt(format!("it was ended by {exit}"));
        }
        findings.attachments.exit = exit;
        Ok(findings)
    }

    fn command(&self, session: &Session, argv: &[String]) -> Result<Command> {
        let (program, args) = argv.split_first().context("There is no command")?;
        let path = if program.contains('/') {
            Some(self.folder.join(program))
        } else {
            find_program(program)
        };
        let path = path.with_context(|| {
            format!("`{}` is not on PATH or in /usr/bin", text::shorten(program, 200))
        })?;
        let mut command = session.toolchain.command_at(&path);
        command.args(args).current_dir(&self.folder);
        Ok(command)
    }
}
