//! `xcrun simctl`. Every command names its device by UDID, since `booted` picks one of several.

pub mod created;
mod device;
pub mod setting;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use tokio::process::Command;

use super::toolchain::Toolchain;
use crate::os::process;
use crate::text;
pub use device::{Device, NoSuchDevice, parse_devices, resolve};

/// The first call after a login starts CoreSimulator, which takes many seconds.
const QUICK: Duration = Duration::from_secs(45);
/// A first boot migrates data, and the launch that follows it is slow too.
const SLOW: Duration = Duration::from_secs(600);

/// Every simulator, available or not.
pub async fn devices(toolchain: &Toolchain) -> Result<Vec<Device>> {
    let json = run(simctl(toolchain, &["list", "devices", "-j"])?, QUICK).await?;
    let mut devices = parse_devices(json.as_bytes())
        .context("`simctl list devices` printed no list of devices")?;
    let mut owners = created::owners();
    devices.iter_mut().for_each(|device| device.owner = owners.remove(&device.udid));
    Ok(devices)
}

/// The messages that a process in a simulator has logged in the last five minutes.
pub async fn recent_log(toolchain: &Toolchain, udid: &str, pid: i32) -> Result<Vec<String>> {
    let predicate = format!("processID == {pid}");
    let show = ["log", "show", "--last", "5m", "--style", "ndjson", "--predicate", &predicate];
    let entries = run(simctl(toolchain, &[&["spawn", udid], &show[..]].concat())?, QUICK).await?;
    let message = |line| {
        let entry: serde_json::Value = serde_json::from_str(line).ok()?;
        entry["eventMessage"].as_str().map(str::to_owned)
    };
    Ok(entries.lines().filter_map(message).collect())
}

/// The commands for one device.
#[derive(Clone, Debug)]
pub struct Simulator {
    pub toolchain: Toolchain,
    pub device: Device,
}

/// An app that `simctl` has started.
pub struct Launched {
    pub pid: Option<i32>,
    /// The paths at which the stdout file and the stderr file may appear.
    pub output: [Vec<PathBuf>; 2],
}

impl Simulator {
    /// Returns once the device can run apps.
    pub async fn boot(&self) -> Result<()> {
        self.start_boot().await?;
        self.wait_until_booted().await
    }

    /// The device goes on booting after this returns.
    pub async fn start_boot(&self) -> Result<()> {
        if !self.device.is_booted() {
            // Another process may have begun to boot it since the list was read.
            ok_if_already("Boot", run(self.command("boot", &[])?, SLOW).await)?;
        }
        Ok(())
    }

    /// Also boots a device that was shut down meanwhile.
    pub async fn wait_until_booted(&self) -> Result<()> {
        // A device is listed as booted well before its home screen is up.
        let Err(error) = run(self.command("bootstatus", &["-b"])?, SLOW).await else {
            return Ok(());
        };
        // `bootstatus` only waits, so its failure is ignored if the device is booted.
        let is_up = |each: &Device| each.udid == self.device.udid && each.is_booted();
        match devices(&self.toolchain).await?.iter().any(is_up) {
            true => Ok(()),
            false => Err(error),
        }
    }

    pub async fn shut_down(&self) -> Result<()> {
        ok_if_already("Shut", self.ask("shutdown", &[]).await)
    }

    /// Creates an empty simulator of the same type and runtime.
    pub async fn create_alike(&self, name: &str) -> Result<Self> {
        let Device { device_type_identifier, runtime, .. } = &self.device;
        let kind = device_type_identifier.as_ref().context("`simctl` lists no device type")?;
        let printed = run(simctl(&self.toolchain, &["create", name, kind, runtime])?, SLOW).await?;
        let is_udid = |word: &&str| word.split('-').map(str::len).eq([8, 4, 4, 4, 12]);
        let udid =
            printed.split_whitespace().rfind(is_udid).context("`simctl create` printed no UDID")?;
        let device = Device { udid: udid.to_owned(), name: name.to_owned(), ..Device::default() };
        Ok(Self { toolchain: self.toolchain.clone(), device })
    }

    pub async fn delete(&self) -> Result<()> {
        if self.device.is_booted() {
            self.shut_down().await?;
        }
        self.ask("delete", &[]).await.map(drop)
    }

    /// Runs `simctl VERB UDID ARGS`, which should be quick, and returns what it printed.
    pub async fn ask(&self, verb: &str, args: &[&str]) -> Result<String> {
        run(self.command(verb, args)?, QUICK).await
    }

    /// Always to a file: since Xcode 26.6, `-` no longer means stdout.
    pub async fn screenshot(&self, file: &Path) -> Result<()> {
        let mut command = self.command("io", &["screenshot", "--type=png"])?;
        command.arg(file);
        run(command, QUICK).await.map(drop)
    }

    /// The command that records until it gets SIGINT.
    pub fn record_video(&self, file: &Path) -> Result<Command> {
        let mut command = self.command("io", &["recordVideo", "--codec=h264", "--force"])?;
        command.arg(file);
        Ok(command)
    }

    pub async fn install(&self, app: &Path) -> Result<()> {
        let mut command = self.command("install", &[])?;
        command.arg(app);
        run(command, SLOW).await.map(drop)
    }

    /// Output goes to files, named after `stem`. With `--console` instead, a `simctl` would have to
    /// stay for as long as the app, and ending it would end the app.
    pub async fn launch(
        &self,
        bundle_id: &str,
        args: &[String],
        env: &BTreeMap<String, String>,
        stem: &str,
    ) -> Result<Launched> {
        let [out, err] = ["out", "err"].map(|kind| format!("tmp/{stem}.{kind}"));
        let mut command = simctl(&self.toolchain, &["launch", "--terminate-running-process"])?;
        command
            .args([format!("--stdout=/{out}"), format!("--stderr=/{err}")])
            .args([&self.device.udid, bundle_id])
            .args(args)
            .envs(env.iter().map(|(name, value)| (format!("SIMCTL_CHILD_{name}"), value)));
        let printed = run(command, SLOW).await?;
        let pid = printed
            .lines()
            .find_map(|line| line.strip_prefix(bundle_id)?.strip_prefix(':')?.trim().parse().ok());
        // `simctl` is reported to resolve these paths in the device's data folder, and sometimes on the Mac.
        let roots = self.device.data_path.as_deref().into_iter().chain([Path::new("/")]);
        let output = [out, err].map(|file| roots.clone().map(|root| root.join(&file)).collect());
        Ok(Launched { pid, output })
    }

    /// The app's process, if the device's own `launchd` has one.
    pub async fn pid_of(&self, bundle_id: &str) -> Result<Option<i32>> {
        let services = self.ask("spawn", &["launchctl", "list"]).await?;
        // A row is `486  0  UIKitApplication:com.example.Shop[1a2b]`, or begins with `-` once it ended.
        let rows = services.lines().filter(|row| row.split([':', '[']).nth(1) == Some(bundle_id));
        Ok(rows.filter_map(|row| row.split_whitespace().next()).find_map(|pid| pid.parse().ok()))
    }

    fn command(&self, verb: &str, args: &[&str]) -> Result<Command> {
        simctl(&self.toolchain, &[&[verb, &self.device.udid], args].concat())
    }
}

fn simctl(toolchain: &Toolchain, args: &[&str]) -> Result<Command> {
    toolchain.xcrun(["simctl"].iter().chain(args))
}

async fn run(command: Command, deadline: Duration) -> Result<String> {
    let verb = command.as_std().get_args().nth(1).unwrap_or_default().display().to_string();
    let output = process::capture(command, deadline).await?;
    if output.status.success() {
        return Ok(String::from_utf8_lossy(&output.stdout).into_owned());
    }
    let printed = String::from_utf8_lossy(&[output.stderr, output.stdout].concat()).into_owned();
    if printed.contains("CoreSimulatorService connection became invalid") {
        bail!(
            "`simctl {verb}` cannot reach CoreSimulatorService. A sandbox around the agent is the usual cause: run xcproof outside it."
        );
    }
    let printed = text::printable(printed.trim());
    Err(anyhow!("`simctl {verb}` failed ({}): {}", output.status, text::shorten(&printed, 1_200)))
}

/// Ignores the error that the device is already in a state that begins with `state`.
fn ok_if_already(state: &str, result: Result<String>) -> Result<()> {
    match result {
        Err(error) if !error.to_string().contains(&format!("current state: {state}")) => Err(error),
        _ => Ok(()),
    }
}
