//! Runs any subcommand on the Mac, with its arguments as typed.
//!
//! The call goes to the Mac as one line on stdin, where `ps` cannot show a password in it. The end
//! of stdin then means that the caller was interrupted or is gone, so the Mac cancels its job.

use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Output, Stdio};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use rustix::process::{Signal, getpid, kill_process};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use tokio::io::AsyncReadExt;

use super::flags::RemoteFlags;
use super::host::{self, Host, MARK};
use super::junit;
use super::placement::{self, Placement};
use super::protocol;
use super::reply::Additions;
use super::sync::Mirrors;
use crate::os::cache;
use crate::os::process::Child;
use crate::os::shutdown::{OrphanUnderNohup, shutdown_signal};
use crate::project::{checkout, defaults};
use crate::report::Verdict;
use crate::session::Settings;
use crate::tools::ToolCall;

const SSH_FAILED: i32 = 255;
/// How long the Mac gets to report a job that we interrupted.
const CANCEL_GRACE: Duration = Duration::from_secs(10);
/// The one flag that names a file for the subcommand to write.
const JUNIT_FLAG: &str = "--junit";

pub struct Subcommand {
    /// The name of the tool that it calls, or its own.
    pub tool: String,
    /// The whole command line.
    pub args: Vec<String>,
    /// Rewords one of our sentences for a shell.
    pub for_shell: fn(&str) -> String,
}

/// What the Mac printed, in the caller's paths.
pub struct RemoteOutput {
    pub stdout: String,
    pub stderr: String,
    pub status: u8,
}

/// A subcommand as it is sent to the Mac.
#[derive(Serialize, Deserialize)]
pub struct RemoteCall {
    pub args: Vec<String>,
    /// Whether the subcommand's own input follows on stdin, whose end then cancels nothing.
    has_input: bool,
    /// As in an MCP call.
    meta: Map<String, Value>,
    /// Where to run. Without it, the subcommand runs in the home folder.
    folder: Option<PathBuf>,
    project: Option<PathBuf>,
}

impl Subcommand {
    /// `None` means that the first usable host is this machine, which should run the subcommand itself.
    pub async fn forward(
        mut self,
        remote: &RemoteFlags,
        settings: Settings,
    ) -> Result<Option<RemoteOutput>> {
        let hosts = remote.hosts()?;
        if hosts.iter().all(|host| *host == Host::Local) {
            return Ok(None);
        }
        let project = settings.project.clone();
        let local = ToolCall::new(Settings { project: None, trace: None, ..settings })?;
        let connect = async |host: &Host| match host {
            Host::Local => Ok(None),
            _ => Mirrors::connect(host, project.as_deref()).await.map(Some),
        };
        let Some(mac) = host::first_usable(&hosts, &local.session.toolchain, connect).await? else {
            return Ok(None);
        };
        let is_own = placement::mirrors(project.as_deref(), &mac.greeting);
        let mac = Arc::new(mac);
        let mirrors = is_own.then(|| mac.clone());
        let own_project = project.as_ref().filter(|_| is_own).and_then(|it| it.canonicalize().ok());
        let named = own_project.as_ref().map(|path| path.display().to_string());
        let Placement { meta, paths, sent, notes } =
            placement::place(&local, mirrors.clone(), &remote.sync_include, &self.tool, named)
                .await?;

        let junit_there = mac.greeting.mirrors.join(cache::unique_name());
        let junit_here = self.redirect_junit(&junit_there);
        let has_input = self.options().any(|arg| arg == "-" || arg == "--step=-");
        let mut call = RemoteCall { args: self.args, has_input, meta, folder: None, project };
        if let Some(paths) = &paths {
            // Steps hold text to type, which must arrive as written.
            let mut follows_step_flag = false;
            for arg in call.args.iter_mut().filter(|_| self.tool != "ui") {
                let is_step = follows_step_flag || arg.starts_with("--step=");
                follows_step_flag = arg == "--step";
                if !is_step {
                    *arg = paths.to_mac(arg);
                }
            }
            let working = std::env::current_dir().ok().and_then(|folder| paths.in_mirror(&folder));
            call.folder = Some(working.unwrap_or_else(|| paths.there.clone().into()));
            call.project = own_project.and_then(|path| paths.in_mirror(&path));
        }
        let variables =
            [placement::default_variables(mirrors.as_deref()), flag_variables()].concat();
        let output = call.run(&mac.host, &variables).await?;

        let (stdout, stderr) =
            (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
        let stdout = host::after_mark(&stdout).trim_end();
        let host = mac.host.name();
        let status = match output.status.code() {
            Some(status) if status != SSH_FAILED || !stdout.is_empty() => status as u8,
            _ => bail!("{}.", mac.host.lost_connection(&format!("{} {stderr}", output.status))),
        };
        let mut additions = Additions::default();
        if let Some((sent, paths)) = sent.as_ref().zip(paths.as_ref()) {
            let reply = if stdout.is_empty() { &stderr } else { stdout };
            additions = Additions::find(reply, sent, paths, host).await;
        }
        additions.notes.extend(notes.iter().map(|note| (self.for_shell)(note)));
        if let Some(file) = junit_here.filter(|_| !stdout.is_empty()) {
            let doubt = additions.doubt.as_deref();
            junit::fetch(&mac.host, &junit_there, &file, paths.as_ref(), doubt).await?;
        }
        let translate =
            |text: &str| paths.as_ref().map_or(text.to_owned(), |it| it.to_caller(text));
        Ok(Some(RemoteOutput::new(translate(stdout), translate(&stderr), status, &additions, host)))
    }

    fn options(&self) -> impl Iterator<Item = &String> {
        self.args.iter().take_while(|&arg| arg != "--")
    }

    /// Makes the subcommand write its JUnit file at `there`, and returns the path that was asked for.
    fn redirect_junit(&mut self, there: &Path) -> Option<PathBuf> {
        let index = self.options().position(|arg| arg.split('=').next() == Some(JUNIT_FLAG))?;
        let given =
            std::mem::replace(&mut self.args[index], format!("{JUNIT_FLAG}={}", there.display()));
        let joined = given.split_once('=').map(|(_, path)| path.to_owned());
        joined
            .or_else(|| (index + 1 < self.args.len()).then(|| self.args.remove(index + 1)))
            .map(PathBuf::from)
    }
}

impl RemoteCall {
    /// On the Mac: reads the call, and enters its folder.
    pub fn accept() -> Result<Self> {
        let mut line = String::new();
        std::io::stdin().read_line(&mut line)?;
        let call: Self = serde_json::from_str(&line).context(
            "The call cannot be read. Install the same version of xcproof on both machines",
        )?;
        // The caller's working directory may be empty or ignored, and so not in the mirror.
        if let Some(folder) =
            call.folder.iter().flat_map(|it| it.ancestors()).find(|it| it.is_dir())
        {
            std::env::set_current_dir(folder)?;
        }
        if !call.has_input {
            std::thread::spawn(|| {
                let _ = std::io::stdin().read(&mut [0]);
                let _ = kill_process(getpid(), Signal::TERM);
            });
        }
        writeln!(std::io::stdout(), "{MARK}")?;
        Ok(call)
    }

    /// On the Mac: gives the subcommand the caller's project and code.
    pub fn apply_to(self, settings: &mut Settings) {
        settings.project = self.project;
        settings.caller_checkout = checkout::of_caller(&self.meta).map(Arc::new);
    }

    async fn run(&self, host: &Host, variables: &[String]) -> Result<Output> {
        let interrupted = shutdown_signal(OrphanUnderNohup::Continues)?;
        let mut command = host.xcproof(variables, &["--from-remote".into()])?;
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = Child::spawn_sparing_services(command)?;
        let (mut input, mut stdout_pipe, mut stderr_pipe) = child.take_pipes()?;
        let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
        let cancel = async {
            // If this fails, `ssh` has ended, and its exit says why.
            let _ = protocol::send(&mut input, self).await;
            if self.has_input {
                let pass_on = async move {
                    let _ = tokio::io::copy(&mut tokio::io::stdin(), &mut input).await;
                    drop(input);
                    std::future::pending().await
                };
                return tokio::select! { () = interrupted => {}, () = pass_on => {} };
            }
            interrupted.await;
            drop(input);
            tokio::time::sleep(CANCEL_GRACE).await;
        };
        let ended = async {
            let reading = stdout_pipe.read_to_end(&mut stdout);
            tokio::join!(reading, child.wait_reading(&mut stderr_pipe, &mut stderr)).1
        };
        let status = tokio::select! {
            status = ended => status?,
            () = cancel => bail!("Interrupted, and {} has not confirmed that it stopped.", host.name()),
        };
        Ok(Output { status, stdout, stderr })
    }
}

impl RemoteOutput {
    fn new(
        mut stdout: String,
        mut stderr: String,
        mut status: u8,
        additions: &Additions,
        host: &str,
    ) -> Self {
        match serde_json::from_str(&stdout) {
            Ok(Value::Object(mut report)) => {
                additions.apply_to_json(&mut report, host);
                stdout = Value::Object(report).to_string();
            }
            Ok(_) => {}
            Err(_) if stdout.is_empty() => {
                stderr = additions.apply_to_text(stderr.trim_end(), host)
            }
            Err(_) => stdout = additions.apply_to_text(&stdout, host),
        }
        if additions.doubt.is_some() {
            status = Verdict::Unverified.exit_status();
        }
        Self { stdout, stderr, status }
    }
}

/// The variables that stand for flags, as `NAME=value`.
fn flag_variables() -> Vec<String> {
    let texts = std::env::vars_os()
        .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
    let defaults = defaults::assignments();
    let ours = texts
        .filter(|(name, _)| name.starts_with("XCPROOF_"))
        .map(|(name, value)| format!("{name}={value}"));
    ours.filter(|assignment| !defaults.contains(assignment)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_our_own_junit_flag_is_redirected() {
        let redirect = |line: &str| {
            let args = line.split(' ').map(str::to_owned).collect();
            let mut command = Subcommand { tool: String::new(), args, for_shell: str::to_owned };
            (command.redirect_junit(Path::new("/there")), command.args.join(" "))
        };
        for line in ["test --junit a.xml Cart", "test --junit=a.xml Cart"] {
            assert_eq!(redirect(line), (Some("a.xml".into()), "test --junit=/there Cart".into()));
        }
        assert_eq!(redirect("exec -- tool --junit a.xml").0, None);
    }
}
