//! The `devicectl` commands. Results are read from its JSON file, since its text is for people.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use percent_encoding::percent_decode_str;
use serde_json::Value;
use tokio::process::Command;

use super::device::{PhysicalDevice, parse_devices};
use super::reply::{failure, read_reply};
use crate::apple::toolchain::Toolchain;
use crate::os::{cache, process};

const LIST_TIMEOUT: Duration = Duration::from_secs(5);
const QUERY_TIMEOUT: Duration = Duration::from_secs(30);
const INSTALL_TIMEOUT: Duration = Duration::from_secs(600);
/// Lets `devicectl` report its own timeout before it is ended.
const TIMEOUT_GRACE: Duration = Duration::from_secs(5);
const CRASH_LOGS: [&str; 2] = ["--domain-type", "systemCrashLogs"];

/// Every physical device that this Mac knows, connected or not.
pub async fn devices(toolchain: &Toolchain) -> Result<Vec<PhysicalDevice>> {
    let command = toolchain.xcrun(["devicectl", "list", "devices"])?;
    Ok(parse_devices(&run(command, LIST_TIMEOUT, None).await?))
}

/// The commands for one device.
#[derive(Clone, Debug)]
pub struct DeviceControl {
    pub toolchain: Toolchain,
    pub device: PhysicalDevice,
}

impl DeviceControl {
    /// Returns the app's folder on the device, if `devicectl` names it.
    pub async fn install(&self, app: &Path) -> Result<Option<PathBuf>> {
        let command = self.command(&["install", "app"])?;
        let result = run(command, INSTALL_TIMEOUT, Some(app.as_os_str())).await?;
        Ok(path_of(&result["installedApplications"][0]["installationURL"]))
    }

    /// Succeeds also when the app is not installed.
    pub async fn uninstall(&self, bundle_id: &str) -> Result<()> {
        let command = self.command(&["uninstall", "app"])?;
        let Err(error) = run(command, QUERY_TIMEOUT, Some(bundle_id.as_ref())).await else {
            return Ok(());
        };
        let listed = self.query(&["info", "apps"]).await.unwrap_or_default();
        match listed["apps"].as_array() {
            Some(apps) if apps.iter().all(|app| app["bundleIdentifier"] != bundle_id) => Ok(()),
            _ => Err(error),
        }
    }

    /// The command that launches an app and prints its output until it ends. Ending the command ends the app.
    pub fn launch_command(
        &self,
        bundle_id: &str,
        args: &[String],
        env: &BTreeMap<String, String>,
        reply: &Path,
    ) -> Result<Command> {
        let mut command = self.command(&["process", "launch"])?;
        command.args(["--terminate-existing", "--console", "--json-output"]).arg(reply);
        // Otherwise `devicectl` would take an argument such as `-t` as its own.
        command.args(args.iter().any(|arg| arg.starts_with('-')).then_some("--"));
        command.arg(bundle_id).args(args);
        command.envs(env.iter().map(|(name, value)| (format!("DEVICECTL_CHILD_{name}"), value)));
        Ok(command)
    }

    /// The process whose executable lies directly in a folder whose path ends in `app`.
    /// An extension's executable lies deeper, and can run while the app does not.
    pub async fn pid_of(&self, app: &Path) -> Result<Option<i32>> {
        let result = self.query(&["info", "processes"]).await?;
        let rows = result["runningProcesses"]
            .as_array()
            .ok_or_else(|| failure("it listed no processes"))?;
        let is_app = |row: &&Value| {
            path_of(&row["executable"])
                .is_some_and(|path| path.parent().is_some_and(|folder| folder.ends_with(app)))
        };
        Ok(rows
            .iter()
            .filter(is_app)
            .find_map(|row| row["processIdentifier"].as_i64()?.try_into().ok()))
    }

    /// Copies the newest crash report of `executable` to `destination`. `false` if the device has none.
    pub async fn copy_crash_report(&self, executable: &str, destination: &Path) -> Result<bool> {
        let listed = self.query(&[&["info", "files"], &CRASH_LOGS[..]].concat()).await?;
        let files = listed["files"].as_array().into_iter().flatten();
        // A name such as `Shop-2026-04-30-213023.ips` sorts by time.
        let is_report = |name: &&str| {
            let rest = name.strip_prefix(executable).and_then(|rest| rest.strip_prefix('-'));
            rest.is_some_and(|rest| {
                rest.starts_with(|first: char| first.is_ascii_digit()) && rest.ends_with(".ips")
            })
        };
        let Some(newest) =
            files.filter_map(|file| file["relativePath"].as_str()).filter(is_report).max()
        else {
            return Ok(false);
        };
        let mut command = self.command(&["copy", "from"])?;
        command.args(CRASH_LOGS).args(["--source", newest, "--destination"]).arg(destination);
        run(command, QUERY_TIMEOUT, None).await.map(|_| true)
    }

    async fn query(&self, words: &[&str]) -> Result<Value> {
        run(self.command(words)?, QUERY_TIMEOUT, None).await
    }

    fn command(&self, words: &[&str]) -> Result<Command> {
        self.toolchain
            .xcrun([&["devicectl", "device"], words, &["--device", &self.device.udid]].concat())
    }
}

async fn run(mut command: Command, timeout: Duration, operand: Option<&OsStr>) -> Result<Value> {
    let folder = cache::temporary_folder()?;
    let reply = folder.path().join("reply.json");
    command.args(["--timeout", &timeout.as_secs().to_string(), "--json-output"]).arg(&reply);
    command.args(operand);
    let output = process::capture(command, timeout + TIMEOUT_GRACE).await?;
    read_reply(&reply).unwrap_or_else(|| {
        Err(failure(&format!("{}. {}", output.status, String::from_utf8_lossy(&output.stderr))))
    })
}

fn path_of(url: &Value) -> Option<PathBuf> {
    let path = url.as_str()?.trim_start_matches("file://");
    Some(percent_decode_str(path).decode_utf8_lossy().into_owned().into())
}
