//! Flags, subcommands and exit statuses.

mod condense;
mod github;
mod junit;
mod logging;
mod operations;
mod output;
mod progress;
mod remote;
mod wording;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use clap::{ArgMatches, CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::apple::xcresult::native;
use crate::backend::app::console_limit;
use crate::os::{groups, process, runtime};
use crate::remote::{FetchArgs, RemoteCall, RemoteFlags};
use crate::server::{self, stdio};
use crate::session::{ServerFlags, Session, Settings};
use crate::tools::{build, exec, inspect, preview, report, run, simulator, status, test, ui};
use crate::{hook, setup, text, watch};
use operations::{OperationArgs, answer, operate};

const WRONG_USAGE: u8 = 2;

/// Xcode for coding agents, with answers they can trust. With no command, an MCP server on stdio.
#[derive(Debug, Parser)]
#[command(
    version,
    after_help = "Exit status: 0 passed, 1 failed, 2 wrong usage or set-up, 3 unverified or cancelled."
)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten, next_help_heading = "Server")]
    serve: ServeArgs,
    #[command(flatten, next_help_heading = "Everywhere")]
    settings: Settings,
}

#[derive(Debug, clap::Args)]
struct ServeArgs {
    #[command(flatten)]
    flags: ServerFlags,
    #[command(flatten)]
    remote: RemoteFlags,
}

// Only the chosen command's arguments are set up. A `///` comment on their struct would replace its help.
#[derive(Debug, Subcommand)]
#[command(defer = true)]
enum Command {
    /// Serve MCP on stdio (the default)
    Serve,
    /// Build the project
    Build(OperationArgs<build::BuildArgs>),
    /// Run tests and verify that they ran
    Test(OperationArgs<test::TestArgs>),
    /// Render a SwiftUI preview
    Preview(OperationArgs<preview::PreviewArgs>),
    /// Build and launch the app
    Run(OperationArgs<run::RunArgs>),
    /// Read the simulator's screen, or tap, type and scroll
    Ui(OperationArgs<ui::ShellArgs>),
    /// Explain a result bundle, a zip of one, a crash report or a log, on any machine
    Inspect(OperationArgs<inspect::InspectArgs>),
    /// Page through what a report left out, or search a job's raw log
    Report(report::ReportArgs),
    /// Show the project, scheme and backend in use, or list what can be chosen
    Status(status::StatusArgs),
    /// List or control simulators, or take a screenshot
    Simulator(simulator::SimulatorArgs),
    /// Turn a saved or piped log into a report
    Condense(condense::CondenseArgs),
    /// Run xcodebuild or swift as given, print the report, and exit with 0 only for a pass
    Exec(OperationArgs<exec::ShellArgs>),
    /// Follow this project's builds and tests in a terminal pane
    Watch(watch::WatchArgs),
    /// Print one line for Claude Code's or tmux's status bar
    Statusline,
    /// Handle one of Claude Code's Bash events
    Hook(hook::HookArgs),
    /// Check the set-up, and print the command that fixes each problem
    Doctor,
    /// Copy a recording, a result bundle or another file from the Mac that --host names
    Fetch(FetchArgs),
    /// Register the server with a coding agent
    Install(setup::InstallArgs),
    /// Print a completion script
    Completions { shell: clap_complete::Shell },
    /// Keep a launched app's console files small until it ends
    #[command(hide = true)]
    LimitConsole(console_limit::LimitArgs),
    /// Take checkouts from a machine that uses this one as its --host
    #[command(hide = true)]
    ReceiveMirrors,
}

impl Command {
    /// Whether the command runs locally even with `--host`.
    fn always_runs_here(&self) -> bool {
        match self {
            Self::Inspect(inspect) => inspect
                .args
                .path
                .as_ref()
                .map(Path::new)
                .is_some_and(|path| path.exists() || native::enclosing_zip(path).is_some()),
            Self::Serve
            | Self::Condense(_)
            | Self::Watch(_)
            | Self::Statusline
            | Self::Hook(_)
            | Self::Fetch(_)
            | Self::Install(_)
            | Self::Completions { .. }
            | Self::LimitConsole(_)
            | Self::ReceiveMirrors => true,
            _ => false,
        }
    }
}

pub fn main() -> ExitCode {
    if groups::end_group_for_watchdog() {
        return ExitCode::SUCCESS;
    }
    let matches = match Cli::command().try_get_matches_from(arguments()) {
        Ok(matches) => matches,
        // Status 2 from a hook would block the agent's command.
        Err(error)
            if error.use_stderr()
                && std::env::args_os().nth(1).is_some_and(|word| word == "hook") =>
        {
            return ExitCode::SUCCESS;
        }
        Err(error) => error.exit(),
    };
    let junit =
        matches.subcommand().and_then(|(_, args)| args.try_get_one::<PathBuf>("junit").ok()?);
    let status = match junit {
        Some(path) => junit::guard(path, || dispatch(&matches)),
        None => dispatch(&matches),
    };
    let status = status.unwrap_or_else(|error| {
        let message = wording::for_shell(&format!("{error:#}"));
        let _ = writeln!(std::io::stderr(), "error: {}", text::printable(&message));
        WRONG_USAGE.into()
    });
    groups::end_all();
    status
}

/// Keeps clap from reading the test name `-[Suite test]` as flags. Names are trimmed later.
fn arguments() -> Vec<std::ffi::OsString> {
    let mut words = Vec::from_iter(std::env::args_os());
    let after_test =
        words.iter_mut().take_while(|word| *word != "--").skip_while(|word| *word != "test");
    for word in after_test.filter(|word| word.as_encoded_bytes().starts_with(b"-[")) {
        *word = format!(" {}", word.display()).into();
    }
    words
}

fn dispatch(matches: &ArgMatches) -> Result<ExitCode> {
    let mut cli = Cli::from_arg_matches(matches)?;
    if cli.serve.remote.from_remote {
        let call = RemoteCall::accept()?;
        cli = Cli::try_parse_from(&call.args)?;
        cli.serve.remote.host.clear();
        call.apply_to(&mut cli.settings);
    }
    let Cli { command, serve, settings } = cli;
    // An error from the hook would block the agent's command.
    logging::start().or_else(|error| {
        if matches!(command, Some(Command::Hook(_))) { Ok(()) } else { Err(error) }
    })?;
    let done = |()| ExitCode::SUCCESS;
    if !serve.remote.host.is_empty()
        && command.as_ref().is_some_and(|command| !command.always_runs_here())
        && let Some(name) = matches.subcommand_name()
        && let Some(status) =
            block_on(remote::forward(name, arguments(), &serve.remote, settings.clone()))?
    {
        return Ok(status);
    }
    let is_server = matches!(command, None | Some(Command::Serve));
    let _modes = is_server.then(stdio::BlockingModes::save).transpose()?;
    match command {
        None | Some(Command::Serve) => {
            block_on(server::serve(settings, serve.flags, &serve.remote)).map(done)
        }
        Some(Command::Build(args)) => block_on(operate(settings, args, build::call)),
        Some(Command::Test(args)) => block_on(operate(settings, args, test::call)),
        Some(Command::Preview(args)) => block_on(operate(settings, args, preview::call)),
        Some(Command::Run(args)) => block_on(operate(settings, args, run::call)),
        Some(Command::Ui(args)) => block_on(operate(settings, args, ui::call_from_shell)),
        Some(Command::Inspect(args)) => block_on(operate(settings, args, inspect::call)),
        // A page quotes the user's own text, so it is not reworded.
        Some(Command::Report(args)) => {
            block_on(answer(settings, args, report::call, str::to_owned))
        }
        Some(Command::Status(args)) => {
            block_on(answer(settings, args, status::call, wording::for_shell))
        }
        Some(Command::Simulator(args)) => {
            block_on(answer(settings, args, simulator::call, wording::for_shell))
        }
        Some(Command::Condense(args)) => condense::run(args),
        Some(Command::Exec(args)) => block_on(operations::exec(settings, args)),
        Some(Command::Watch(args)) => watch::watch(settings.project.as_deref(), args).map(done),
        Some(Command::Statusline) => watch::statusline(settings.project.as_deref()).map(done),
        Some(Command::Hook(args)) => {
            hook::run(settings, args);
            Ok(ExitCode::SUCCESS)
        }
        Some(Command::LimitConsole(args)) => block_on(async {
            console_limit::trim_until_app_ends(args).await;
            Ok(ExitCode::SUCCESS)
        }),
        Some(Command::Doctor) => block_on(setup::doctor(&Session::new(settings)?)),
        Some(Command::Fetch(args)) => block_on(remote::fetch(&serve.remote, args)).map(done),
        Some(Command::ReceiveMirrors) => {
            block_on(crate::remote::receive_mirrors(settings.project.as_deref())).map(done)
        }
        Some(Command::Install(args)) => block_on(setup::install(&settings, args)),
        Some(Command::Completions { shell }) => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "xcproof", &mut script);
            let _ = std::io::stdout().write_all(&script);
            Ok(ExitCode::SUCCESS)
        }
    }
}

fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    process::raise_open_file_limit();
    runtime::block_on(work)
}
