//! Installs and launches an app on a physical device, and checks that it stays alive.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Result, bail};

use super::launches::Launches;
use super::observation::{self, CrashReports, Life, Observation, SETTLE};
use super::{console, console_limit};
use crate::apple::crash_report::CrashReport;
use crate::apple::devicectl::{self, DeviceControl};
use crate::apple::xcodebuild::App;
use crate::backend::sharing::device_lock;
use crate::job::Job;
use crate::model::Diagnostic;
use crate::os::file;
use crate::os::process::Child;

const LAUNCH_DEADLINE: Duration = Duration::from_secs(60);
const POLL: Duration = Duration::from_millis(250);

/// Lines that `devicectl` adds to the app's output.
const LAUNCHED: &str = "Launched application with ";
const WAITING: &str = "Waiting for the application to terminate";
const SIGNALLED: &str = "App terminated due to signal ";
const EXITED: &str = "The app terminated with the exit code ";

pub struct DeviceLaunch<'a> {
    pub control: DeviceControl,
    pub app: &'a App,
    pub bundle_id: &'a str,
    pub args: &'a [String],
    pub fresh: bool,
    pub env: &'a BTreeMap<String, String>,
    pub launches: &'a Launches,
    pub job: &'a Job,
}

impl DeviceLaunch<'_> {
    /// Only `devicectl --console` gives the app's output, and the app ends with that child of ours.
    pub async fn perform(&self) -> Result<Observation> {
        let (job, device) = (self.job, &self.control.device);
        device_lock::take(&device.udid, job).await;
        let description = format!("{} on {}", self.bundle_id, device.describe());
        self.launches.end_child(&description).await;
        let installed = self.install().await?;

        job.step("Launching");
        let launched = SystemTime::now();
        let command =
            self.control.launch_command(self.bundle_id, self.args, self.env, &self.reply_path())?;
        let mut child = console_limit::spawn_with_console(command, job)?;
        let first_pid = self.wait_for_launch(&mut child, &installed).await?;
        let exit = tokio::time::timeout(SETTLE, child.process.wait()).await.ok().transpose()?;
        if let Some(status) = exit.filter(|_| first_pid.is_none()) {
            self.ensure_launched(status)?;
        }
        let (life, pid) = match exit.and_then(|_| ending(&self.output())) {
            Some(how) => (Life::Died(how), first_pid),
            None => match self.control.pid_of(&installed).await {
                Ok(Some(pid)) => (Life::Alive, Some(pid)),
                Ok(None) => (Life::gone(), first_pid),
                Err(error) => (Life::Unknown(format!("{error:#}")), first_pid),
            },
        };

        let mut console = self.output();
        console.retain(|line| ![LAUNCHED, WAITING].iter().any(|own| line.starts_with(own)));
        let mut report = None;
        if !matches!(life, Life::Died(_)) {
            job.note("It runs until xcproof exits.");
            self.launches.add_child(job, description, child);
        } else if observation::cause_in_console(&console, false).is_none() {
            report = self.crash_report(pid, &installed).await;
        }
        let crash_reports = CrashReports::FromDevice(report);
        Ok(Observation {
            name: self.app.name(),
            pid,
            launched,
            life,
            console,
            screenshot: None,
            crash_reports,
        })
    }

    /// Returns the end of the app's path on the device: `CONTAINER/Shop.app`, where each install has a new container.
    async fn install(&self) -> Result<PathBuf> {
        if self.fresh {
            self.job.step("Removing the app and its data");
            self.control.uninstall(self.bundle_id).await?;
        }
        self.job.step("Installing");
        let (path, parts) = match self.control.install(&self.app.path).await? {
            Some(on_device) => (on_device, 2),
            None => (self.app.path.clone(), 1),
        };
        Ok(path.iter().skip(path.iter().count().saturating_sub(parts)).collect())
    }

    /// Waits until the app has begun or `devicectl` has ended. Returns the app's process id if it was seen.
    async fn wait_for_launch(&self, child: &mut Child, installed: &Path) -> Result<Option<i32>> {
        let began = Instant::now();
        while began.elapsed() < LAUNCH_DEADLINE {
            if tokio::time::timeout(POLL, child.process.wait()).await.is_ok() {
                return Ok(None);
            }
            // `devicectl` may buffer its own lines when they go to a file, so the device is asked too.
            let pid = self.control.pid_of(installed).await.ok().flatten();
            if pid.is_some() || has_launched(&self.output()) {
                return Ok(pid);
            }
        }
        bail!(
            "`devicectl` did not launch the app within {} s. Check that the device is unlocked and connected.",
            LAUNCH_DEADLINE.as_secs()
        )
    }

    /// Fails with `devicectl`'s reason if it ended without having launched the app.
    fn ensure_launched(&self, status: ExitStatus) -> Result<()> {
        let output = self.output();
        if has_launched(&output) {
            return Ok(());
        }
        match devicectl::read_reply(&self.reply_path()) {
            Some(reply) => reply.map(drop),
            None if status.success() => Ok(()),
            None => Err(devicectl::failure(&format!("{status}. {}", output.join("\n")))),
        }
    }

    /// The device's newest report for the app, if it is about this launch.
    async fn crash_report(&self, pid: Option<i32>, installed: &Path) -> Option<Diagnostic> {
        self.job.step("Fetching the crash report");
        let executable = self.app.executable.as_ref()?.file_name()?.to_str()?;
        let path = self.job.folder().join("crash.ips");
        self.control
            .copy_crash_report(executable, &path)
            .await
            .ok()
            .filter(|is_copied| *is_copied)?;
        let container = installed
            .parent()
            .and_then(Path::to_str)
            .filter(|name| !name.is_empty())
            .map(str::to_owned);
        let read = move || {
            let report = CrashReport::read(&path).ok()?;
            // An app that dies at once is never seen with a process id.
            let is_this_launch = match pid {
                Some(_) => report.pid == pid,
                None => file::read_to_string(&path).ok()?.contains(&container?),
            };
            let mut error = is_this_launch.then(|| report.error())?;
            error.notes.push(format!("Crash report: {}", path.display()));
            Some(error)
        };
        tokio::task::spawn_blocking(read).await.ok()?
    }

    fn output(&self) -> Vec<String> {
        console::read(&self.job.folder())
    }

    fn reply_path(&self) -> PathBuf {
        self.job.folder().join("launch.json")
    }
}

fn has_launched(output: &[String]) -> bool {
    output.iter().any(|line| line.starts_with(LAUNCHED)) || ending(output).is_some()
}

/// How the app ended, in words that follow its name.
fn ending(output: &[String]) -> Option<String> {
    output.iter().rev().map(|line| line.trim_end().trim_end_matches('.')).find_map(|line| {
        let signal =
            line.strip_prefix(SIGNALLED).map(|signal| format!("ended with signal {signal}"));
        signal.or_else(|| Some(format!("exited with status {}", line.strip_prefix(EXITED)?)))
    })
}
