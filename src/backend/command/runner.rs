//! Runs a build or test command as part of a job.

mod live_log;

use std::path::Path;

use anyhow::Result;
use tokio::process::Command;

use crate::backend::sharing::device_lock;
use crate::evidence::collect::{Collected, FinishedCommand, collect, collect_cancelled};
use crate::evidence::command_line::CommandLine;
use crate::evidence::earlier_results::EarlierResults;
use crate::evidence::staged;
use crate::job::Job;
use crate::model::Operation;
use crate::os::clock;
use crate::os::process::{self, Pipes};
use crate::session::Session;
use live_log::LiveLog;

/// The job's step until the log names a target.
pub const STARTING_STEP: &str = "Building";

/// Streams the output of `command` into the job's log and progress, then gathers the findings.
/// `results` is as in [`FinishedCommand`].
pub async fn run(
    session: &Session,
    command_line: &CommandLine,
    project: &Path,
    mut command: Command,
    results: Option<&Path>,
    job: &Job,
) -> Result<Collected> {
    if let CommandLine::Xcodebuild(call) = command_line
        && call.operation() == Operation::Test
    {
        device_lock::take_on_specifiers(&session.toolchain, &call.destinations, job).await;
    }
    let folder = command.as_std().get_current_dir().unwrap_or(Path::new(".")).to_owned();
    // Without this `xcodebuild` holds its output back when it writes to a pipe.
    command.env("NSUnbufferedIO", "YES");
    let (started, earlier_results) = (clock::now(), EarlierResults::find(command_line, &folder));
    let is_swift_test =
        matches!(command_line, CommandLine::Swift(call) if call.operation() == Operation::Test);
    // Through a pipe, `swift test` holds back what the tests print, so a test that hangs is never
    // seen. A terminal as stderr would rebuild the package, and `--parallel` would draw a progress bar.
    let pipes = match command_line {
        CommandLine::Swift(call) if is_swift_test && !call.is_parallel => Pipes::Terminal,
        _ => Pipes::Merged,
    };
    let live = LiveLog::new(job);
    let is_xcodebuild_test = !is_swift_test && command_line.operation() == Operation::Test;
    let bundle = Vec::from_iter(command_line.bundle(&folder).or(results.map(Path::to_owned)));
    let staged = staged::follow(move || bundle.clone(), started, |tests| live.set_staged(tests));
    job.step(STARTING_STEP);
    let cleanup = job.cleanup_guard();
    let exit = tokio::select! {
        exit = process::stream(command, pipes, &job.stop, |pipe, chunk| live.append(pipe, chunk)) => exit?,
        never = live.show_progress() => match never {},
        never = staged, if is_xcodebuild_test => match never {},
    };
    let mut log = live.finish();
    if job.stop.is_cancelled() {
        return Ok(collect_cancelled(command_line, project, log.into_evidence(exit)).await);
    }
    drop(cleanup);
    if is_swift_test && exit.and_then(|exit| exit.code()).is_some_and(|code| code != 0) {
        log.blame_exit();
    }

    job.step("Reading the results");
    let (folder, earlier_results) = (&folder, &earlier_results);
    let finished = FinishedCommand {
        command_line,
        project,
        folder,
        log,
        exit,
        started,
        earlier_results,
        results,
    };
    Ok(collect(&session.toolchain, finished).await)
}
