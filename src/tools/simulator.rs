//! The `simulator` tool and the `simulator://` resources.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::task::spawn_blocking;

use super::call::{Reply, ToolCall};
use crate::apple::simctl::{self, Device, Simulator};
use crate::backend::app::launches::Launch;
use crate::backend::app::record::AppRecord;
use crate::backend::sharing::{device_lock, installs, own_simulator};
use crate::backend::simulator::{self, describe, screenshot, terminate};
use crate::backend::simulator_settings::Change;
use crate::model::{Answer, Operation};
use crate::os::{cache, clock};
use crate::picture::Picture;
use crate::project::defaults::{Defaults, Key};
use crate::report::render::MAX_REPLY;
use crate::{history, request, text};

/// A first boot takes longer than clients wait for a reply. It continues after this deadline.
const BOOT_DEADLINE: Duration = Duration::from_secs(40);
const KEPT_SCREENSHOTS: usize = 50;

#[derive(Debug, Deserialize, JsonSchema, clap::Args)]
pub struct SimulatorArgs {
    #[arg(help = "What to do")]
    action: SimulatorAction,
    /// Name or UDID; default: the booted one
    #[arg(long)]
    device: Option<String>,
    /// Filter, URL, dark, bundle id, grant photos, extra-large, 9:41, LAT,LON, clear, or push text or JSON
    value: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "camelCase")]
#[value(rename_all = "camelCase")]
enum SimulatorAction {
    List,
    Boot,
    Shutdown,
    Screenshot,
    OpenUrl,
    Appearance,
    StopApp,
    Permission,
    TextSize,
    StatusBar,
    Location,
    Push,
}

pub async fn call(call: ToolCall, args: SimulatorArgs) -> Result<Reply> {
    let call = &call;
    let (device, value) = (args.device.as_deref(), args.value.as_deref().map(str::trim));
    let text = match (args.action, value) {
        (SimulatorAction::List, _) => {
            let devices = simctl::devices(&call.session.toolchain).await?;
            list(&devices, &Vec::from_iter(device.into_iter().chain(value)))
        }
        (
            SimulatorAction::Boot | SimulatorAction::Shutdown | SimulatorAction::Screenshot,
            Some(_),
        ) => {
            bail!("This action takes no `value`. Name the simulator with `device`.")
        }
        (SimulatorAction::Boot, None) => {
            let simulator = find(call, device).await?;
            let device = describe(&simulator.device);
            match tokio::time::timeout(BOOT_DEADLINE, simulator.boot()).await {
                Ok(booted) => booted.map(|()| format!("{device} is booted."))?,
                Err(_) => format!("{device} is still starting. Call `boot` again to wait for it."),
            }
        }
        (SimulatorAction::Shutdown, None) => {
            let simulator = find(call, device).await?;
            if simulator.device.state != "Shutdown" {
                simulator.shut_down().await?;
            } else if device.is_none() {
                return Ok("Nothing to shut down: the simulator is not booted.".to_owned().into());
            }
            format!("{} is shut down.", describe(&simulator.device))
        }
        (SimulatorAction::Screenshot, None) => {
            let simulator = find_booted(call, device).await?;
            let image = screenshot(&simulator, new_screenshot_path()?).await?;
            let text =
                format!("Screenshot of {}: {}", describe(&simulator.device), image.path.display());
            return Ok(Reply::Answer(Answer { images: vec![image], ..text.into() }));
        }
        (SimulatorAction::OpenUrl, url) => {
            let url = url.filter(|url| url.contains(':') && url.starts_with(char::is_alphabetic));
            let url = url.context(
                "`openUrl` needs a URL with its scheme as `value`, such as `shop://cart`.",
            )?;
            let simulator = find_booted(call, device).await?;
            simulator.ask("openurl", &[url]).await?;
            format!("Opened {} on {}.", text::shorten(url, 200), describe(&simulator.device))
        }
        (SimulatorAction::Appearance, _) => apply(call, device, Change::appearance(value)?).await?,
        (SimulatorAction::Permission, _) => apply(call, device, Change::permission(value)?).await?,
        (SimulatorAction::TextSize, _) => apply(call, device, Change::text_size(value)?).await?,
        (SimulatorAction::StatusBar, _) => apply(call, device, Change::status_bar(value)?).await?,
        (SimulatorAction::Location, _) => apply(call, device, Change::location(value)?).await?,
        (SimulatorAction::Push, _) => apply(call, device, Change::push(value)?).await?,
        (SimulatorAction::StopApp, bundle_id) => stop_app(call, device, bundle_id).await?,
    };
    Ok(text::printable(&text).into_owned().into())
}

/// The resource `simulator://devices`.
pub async fn devices_json(call: &ToolCall) -> Result<String> {
    Ok(serde_json::to_string(&simctl::devices(&call.session.toolchain).await?)?)
}

/// The resource `simulator://{udid}/screenshot`.
pub async fn screenshot_png(call: &ToolCall, udid: &str) -> Result<Vec<u8>> {
    let simulator = find_booted(call, Some(udid)).await?;
    let folder = cache::temporary_folder()?;
    let file = folder.path().join("screenshot.png");
    simulator.screenshot(&file).await?;
    spawn_blocking(move || Picture::open(&file)?.into_png()).await?
}

/// The available devices that have every filter in their line, booted ones first.
fn list(devices: &[Device], filters: &[&str]) -> String {
    let mut available: Vec<&Device> = devices.iter().filter(|device| device.is_available).collect();
    available.sort_by_key(|device| !device.is_booted());
    let mut lines: Vec<String> = available
        .iter()
        .map(|device| format!("{} {} {}", describe(device), device.platform, device.state))
        .collect();
    for filter in filters {
        lines.retain(|line| line.to_lowercase().contains(&filter.to_lowercase()));
    }
    let mut text = match filters {
        [] => text::count(lines.len(), "simulator"),
        _ => format!("{} of {} match", lines.len(), text::count(available.len(), "simulator")),
    };
    if devices.len() > available.len() {
        text += &format!("; {} unavailable left out", devices.len() - available.len());
    }
    for (shown, line) in lines.iter().enumerate() {
        if text.len() + line.len() + 100 > MAX_REPLY {
            return format!(
                "{text}\n… {} more. Narrow the list with `value`.",
                lines.len() - shown
            );
        }
        text = format!("{text}\n{line}");
    }
    text
}

async fn apply(call: &ToolCall, device: Option<&str>, change: Change) -> Result<String> {
    let simulator = find_booted(call, device).await?;
    change.apply(&simulator, current_app(call, &simulator.device)).await
}

/// The bundle id of the app that this checkout last installed on `device`, or else the default one.
async fn current_app(call: &ToolCall, device: &Device) -> Result<String> {
    let installed = installs::latest(&device.udid, &current_checkout(call).await?);
    if let Some(bundle_id) = installed.and_then(|install| install.bundle_id) {
        return Ok(bundle_id);
    }
    let default = defaults(call).await?.text(Key::BundleId).map(str::to_owned);
    default.filter(|id| id.starts_with(char::is_alphanumeric)).context(
        "No app is known on this simulator. Call `run` first, or begin `value` with the app's bundle id.",
    )
}

/// The checkout whose app this process ran last, or else the one that a call without a project would use.
pub async fn current_checkout(call: &ToolCall) -> Result<PathBuf> {
    if let Some(checkout) = call.launches.latest_checkout() {
        return Ok(checkout);
    }
    call.blocking(|session| {
        let project = request::find_project(session, None).map(|project| project.path);
        Ok(device_lock::checkout_of(&project.unwrap_or_else(|_| session.first_search_folder())))
    })
    .await
}

async fn stop_app(
    call: &ToolCall,
    device: Option<&str>,
    bundle_id: Option<&str>,
) -> Result<String> {
    let (device, bundle_id) = match (bundle_id, device, call.launches.latest()) {
        (Some(named), ..) => (device.map(str::to_owned), Some(named.to_owned())),
        (None, None, Some(launch)) => return launch.stop(&call.session, &call.launches).await,
        (None, Some(device), Some(Launch::Simulator { bundle_id, .. })) => {
            (Some(device.to_owned()), Some(bundle_id))
        }
        _ => {
            let checkout = current_checkout(call).await?;
            let (udid, ran) = call.blocking(move |_| Ok(last_run(&checkout))).await?.unzip();
            let default = defaults(call).await?.text(Key::BundleId).map(str::to_owned);
            (device.map(str::to_owned).or(udid), ran.or(default))
        }
    };
    let bundle_id = bundle_id.filter(|id| id.starts_with(char::is_alphanumeric));
    let bundle_id =
        bundle_id.context("`stopApp` needs a bundle id as `value`, such as `com.example.Shop`.")?;
    terminate(&find_booted(call, device.as_deref()).await?, &bundle_id).await
}

/// The simulator and the bundle id of the app that any process last ran from `checkout`.
fn last_run(checkout: &Path) -> Option<(String, String)> {
    let run = history::entries().find(|entry| {
        entry.operation == Operation::Run && device_lock::checkout_of(&entry.project) == checkout
    })?;
    let udid = AppRecord::of_job(run.id)?.udid;
    let bundle_id = installs::latest(&udid, checkout)?.bundle_id?;
    Some((udid, bundle_id))
}

/// The defaults in force, which can be read without a project.
async fn defaults(call: &ToolCall) -> Result<Defaults> {
    call.blocking(|session| Ok(request::find_project_and_defaults(session, None)?.defaults)).await
}

async fn find(call: &ToolCall, named: Option<&str>) -> Result<Simulator> {
    let toolchain = call.session.toolchain.clone();
    let mut devices = simctl::devices(&toolchain).await?;
    let mut wanted = match named {
        Some(named) => Some(named.to_owned()),
        None => simulator::default_simulator(&defaults(call).await?, &devices)?,
    };
    if wanted.is_none() && call.session.settings.own_simulator {
        wanted = Some(
            own_simulator::without_project(&toolchain, &current_checkout(call).await?, devices)
                .await?,
        );
        devices = simctl::devices(&toolchain).await?;
    }
    let device = simctl::resolve(&devices, wanted.as_deref(), None)?.clone();
    Ok(Simulator { toolchain, device })
}

/// Refuses a device that is not booted, for which `simctl` can take a minute to fail.
pub async fn find_booted(call: &ToolCall, named: Option<&str>) -> Result<Simulator> {
    let simulator = find(call, named).await?;
    let device = &simulator.device;
    ensure!(
        device.is_booted(),
        "{} is not booted (state: {}). Boot it with simulator(action: \"boot\", device: \"{}\"), or call `run`.",
        device.title(),
        device.state,
        device.udid
    );
    Ok(simulator)
}

/// Also deletes the oldest screenshots. Names begin with the time, so they sort by age.
fn new_screenshot_path() -> Result<PathBuf> {
    let folder = cache::folder("screenshots")
        .and_then(|folder| cache::create_private(&folder).map(|()| folder))
        .or_else(|_| cache::temporary_folder().map(tempfile::TempDir::keep))?;
    let mut files: Vec<PathBuf> =
        fs::read_dir(&folder)?.flatten().map(|file| file.path()).collect();
    files.sort_unstable();
    for old in files.iter().rev().skip(KEPT_SCREENSHOTS - 1) {
        let _ = fs::remove_file(old);
    }
    Ok(folder.join(format!("{:.6}.png", clock::now())))
}
