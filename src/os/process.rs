//! Child processes. Each gets its own process group, which ends when its [`Child`] is dropped or xcproof
//! exits.

mod terminal;

use std::borrow::Cow;
use std::io::{self, Write};
use std::process::{ExitStatus, Output, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail};
use rustix::process::{Pid, Resource, Rlimit, getrlimit, setrlimit};
use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe::Receiver;
use tokio::process::{ChildStderr, ChildStdin, ChildStdout, Command};
use tokio_util::sync::CancellationToken;

use super::groups::{Group, Reach};
use crate::text;
use crate::text::secrets::HIDDEN;

/// How long output is awaited after the exit, since a daemon can hold the pipe for ever.
const DRAIN: Duration = Duration::from_millis(300);
const MAX_CAPTURED_BYTES: usize = 256 << 20;
const CHUNK_BYTES: usize = 64 << 10;

/// Runs a command that should be quick and returns its stdout. A failure carries its stderr.
pub async fn stdout_of(command: Command, deadline: Duration) -> Result<Vec<u8>> {
    let name = describe(&command);
    let output = capture(command, deadline).await?;
    let error_output = if output.stderr.is_empty() { &output.stdout } else { &output.stderr };
    require_success(&name, output.status, error_output)?;
    Ok(output.stdout)
}

/// Runs a command whose input and output are files, since they may be too large for memory.
pub async fn with_files(
    mut command: Command,
    input: std::fs::File,
    output: std::fs::File,
    deadline: Duration,
) -> Result<()> {
    let name = describe(&command);
    command.stdin(input).stdout(output).stderr(Stdio::piped());
    let mut child = Child::spawn_sparing_services(command)?;
    let mut stderr = child.process.stderr.take().context("the child has no stderr")?;
    let mut error_output = Vec::new();
    let exit = tokio::time::timeout(deadline, child.wait_reading(&mut stderr, &mut error_output));
    let status = exit.await.map_err(|_| overdue(&name, deadline))??;
    require_success(&name, status, &error_output)
}

fn overdue(name: &str, deadline: Duration) -> anyhow::Error {
    anyhow!("`{name}` did not finish within {} s", deadline.as_secs())
}

fn require_success(name: &str, status: ExitStatus, error_output: &[u8]) -> Result<()> {
    if !status.success() {
        let error_output = String::from_utf8_lossy(error_output);
        bail!("`{name}` failed ({status}): {}", text::shorten(error_output.trim(), 1500));
    }
    Ok(())
}

/// Runs a command that should be quick, whatever its exit status.
pub async fn capture(mut command: Command, deadline: Duration) -> Result<Output> {
    command.stdin(Stdio::null());
    collect(command, deadline).await
}

/// As [`capture`], with `input` on stdin. It must fit in a pipe, which holds 16 KB on macOS.
pub async fn capture_with_input(
    mut command: Command,
    input: &[u8],
    deadline: Duration,
) -> Result<Output> {
    let (stdin, mut writer) = io::pipe()?;
    writer.write_all(input)?;
    drop(writer);
    command.stdin(stdin);
    collect(command, deadline).await
}

async fn collect(command: Command, deadline: Duration) -> Result<Output> {
    let name = describe(&command);
    let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
    let overflow = CancellationToken::new();
    let run = follow(Child::spawn_brief, command, Pipes::Separate, &overflow, |pipe, chunk| {
        let kept = if pipe == Pipe::Stdout { &mut stdout } else { &mut stderr };
        kept.extend_from_slice(chunk);
        if kept.len() > MAX_CAPTURED_BYTES {
            overflow.cancel();
        }
    });
    let status = tokio::time::timeout(deadline, run)
        .await
        .map_err(|_| overdue(&name, deadline))??
        .with_context(|| format!("`{name}` printed more than {} MB", MAX_CAPTURED_BYTES >> 20))?;
    Ok(Output { status, stdout, stderr })
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pipe {
    Stdout,
    Stderr,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pipes {
    /// One pipe, reported as stdout, which keeps the order in which a terminal would show both.
    Merged,
    Separate,
    /// As `Separate`, but stdout is a terminal if one can be had.
    Terminal,
}

/// Runs a command, handing over its output as it comes. `None` means that `stop` ended its group.
pub async fn stream(
    mut command: Command,
    pipes: Pipes,
    stop: &CancellationToken,
    on_output: impl FnMut(Pipe, &[u8]),
) -> Result<Option<ExitStatus>> {
    command.stdin(Stdio::null());
    follow(Child::spawn, command, pipes, stop, on_output).await
}

async fn follow(
    spawn: fn(Command) -> Result<Child>,
    mut command: Command,
    pipes: Pipes,
    stop: &CancellationToken,
    mut on_output: impl FnMut(Pipe, &[u8]),
) -> Result<Option<ExitStatus>> {
    let (mut stdout, stdout_end) = match (pipes == Pipes::Terminal).then(terminal::open) {
        Some(Ok((ours, theirs))) => (Receiver::from_owned_fd_unchecked(ours)?, theirs),
        _ => {
            let (ours, theirs) = io::pipe()?;
            (Receiver::from_owned_fd(ours.into())?, theirs.into())
        }
    };
    let (stderr, stderr_end) = io::pipe()?;
    let stderr_end = if pipes == Pipes::Merged {
        drop(stderr_end);
        stdout_end.try_clone()?
    } else {
        stderr_end.into()
    };
    command.stdout(stdout_end).stderr(stderr_end);
    let mut child = spawn(command)?;
    let mut stderr = Receiver::from_owned_fd(stderr.into())?;

    let (mut stdout_chunk, mut stderr_chunk) = (vec![0; CHUNK_BYTES], vec![0; CHUNK_BYTES]);
    let (mut stdout_open, mut stderr_open) = (true, true);
    let mut status = None;
    let drained = tokio::time::sleep(DRAIN);
    tokio::pin!(drained);
    while stdout_open || stderr_open || status.is_none() {
        tokio::select! {
            biased;
            () = stop.cancelled() => {
                child.end().await;
                return Ok(status);
            }
            exit = child.process.wait(), if status.is_none() => {
                status = Some(exit?);
                drained.as_mut().reset(tokio::time::Instant::now() + DRAIN);
            }
            read = stderr.read(&mut stderr_chunk), if stderr_open => match read? {
                0 => stderr_open = false,
                length => on_output(Pipe::Stderr, &stderr_chunk[..length]),
            },
            read = stdout.read(&mut stdout_chunk), if stdout_open => match terminal::length_or_end(read)? {
                0 => stdout_open = false,
                length => on_output(Pipe::Stdout, &stdout_chunk[..length]),
            },
            () = &mut drained, if status.is_some() => break,
        }
    }
    Ok(status)
}

/// A running program. Dropping it ends whatever is left of its process group.
#[derive(Debug)]
pub struct Child {
    pub process: tokio::process::Child,
    group: Group,
    began: Instant,
    _watchdog: Option<tokio::process::Child>,
}

impl Child {
    /// The caller sets all three standard streams: ours carry MCP and must never be inherited.
    /// Taking the command closes our copies of the pipes that it holds.
    pub fn spawn(command: Command) -> Result<Self> {
        Self::start(command, Reach::Descendants).map(Self::with_watchdog)
    }

    /// As [`Self::spawn`], for a program that soon ends by itself even if we are killed.
    fn spawn_brief(command: Command) -> Result<Self> {
        Self::start(command, Reach::Descendants)
    }

    /// As [`Self::spawn`], for the bridge and `ssh`, which may start a service that others share.
    pub fn spawn_sparing_services(command: Command) -> Result<Self> {
        Self::start(command, Reach::OwnGroup).map(Self::with_watchdog)
    }

    fn with_watchdog(mut self) -> Self {
        self._watchdog = self.group.watchdog().ok();
        self
    }

    fn start(mut command: Command, reach: Reach) -> Result<Self> {
        let process = command
            .process_group(0)
            .spawn()
            .with_context(|| format!("cannot start `{}`", describe(&command)))?;
        let group = process
            .id()
            .and_then(|id| Pid::from_raw(id.try_into().ok()?))
            .context("the child has no process id")?;
        tracing::debug!("process {group} runs {}", loggable(&command));
        let group = Group::register(group, reach);
        Ok(Self { process, group, began: Instant::now(), _watchdog: None })
    }

    /// The ends of the three pipes that the command asked for.
    pub fn take_pipes(&mut self) -> Result<(ChildStdin, ChildStdout, ChildStderr)> {
        let process = &mut self.process;
        let pipes = process.stdin.take().zip(process.stdout.take()).zip(process.stderr.take());
        let ((stdin, stdout), stderr) = pipes.context("its pipes could not be opened")?;
        Ok((stdin, stdout, stderr))
    }

    /// Waits for the exit, and meanwhile reads `stderr` into `error_output`.
    pub async fn wait_reading(
        &mut self,
        stderr: &mut ChildStderr,
        error_output: &mut Vec<u8>,
    ) -> io::Result<ExitStatus> {
        let mut reading = std::pin::pin!(stderr.read_to_end(error_output));
        tokio::select! {
            _ = &mut reading => {}
            _ = self.process.wait() => drop(tokio::time::timeout(DRAIN, reading).await),
        }
        self.process.wait().await
    }

    /// Ends the process group and returns once it is gone.
    pub async fn end(self) {
        let group = self.group;
        let _ = tokio::task::spawn_blocking(move || group.end()).await;
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        let how = self.process.try_wait().ok().flatten();
        let how = how.map_or("stopped".to_owned(), |status| status.to_string());
        tracing::debug!(
            "process {} ended after {:.0?}: {how}",
            self.group.id,
            self.began.elapsed()
        );
        self.group.end_in_background();
    }
}

/// A job holds about ten files open, and macOS allows a process 256 until it asks for more.
pub fn raise_open_file_limit() {
    const WANTED: u64 = 4096;
    let limit = getrlimit(Resource::Nofile);
    let allowed = limit.maximum.map_or(WANTED, |maximum| maximum.min(WANTED));
    if limit.current.is_some_and(|current| current < allowed) {
        let _ = setrlimit(Resource::Nofile, Rlimit { current: Some(allowed), ..limit });
    }
}

/// The whole command for the log, hiding arguments that can hold a variable's value or typed text.
fn loggable(command: &Command) -> String {
    let command = command.as_std();
    let words = [command.get_program()].into_iter().chain(command.get_args());
    let words = Vec::from_iter(words.map(|word| word.to_string_lossy()));
    let hide = |(index, word): (usize, &Cow<str>)| {
        let is_typed = words[0].ends_with("/axe") && index > 1;
        let is_setting = |name: &str| {
            name.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_')
        };
        match word.split_once('=') {
            _ if is_typed || word.starts_with('{') => HIDDEN.to_owned(),
            Some((name, _)) if is_setting(name) => format!("{name}={HIDDEN}"),
            _ => word.to_string(),
        }
    };
    format!("{:?}", Vec::from_iter(words.iter().enumerate().map(hide)))
}

/// The program and its first arguments: enough to tell which call failed.
fn describe(command: &Command) -> String {
    let command = command.as_std();
    let program = std::path::Path::new(command.get_program()).file_name();
    let words = program.into_iter().chain(command.get_args().take(2));
    words.map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" ")
}
