//! `run` through Xcode's bridge.

use std::time::SystemTime;

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::json;

use super::console;
use super::launches::{Launch, Launches};
use super::observation::{self, CrashReports, Life, Mask, Observation, OnDrawn, SETTLE};
use super::record::AppRecord;
use super::xcode_launch::{Console, Handle, is_reference};
use crate::apple::simctl::{self, Simulator};
use crate::backend::options::LaunchOptions;
use crate::backend::sharing::device_lock;
use crate::backend::sharing::installs::Install;
use crate::backend::xcode::Xcode;
use crate::bridge::payload::{self, Destinations, Issue, RunDestination};
use crate::bridge::{self, Workspace};
use crate::job::Job;
use crate::model::{Evidence, Findings, Outcome};
use crate::{log, text};

pub const TOOL: &str = "RunProject";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct RunReply {
    #[serde(default)]
    run_result: String,
    #[serde(default)]
    build_errors: Vec<Issue>,
    full_log_path: Option<String>,
    launch_session_reference: Option<String>,
    process_identifier: Option<i32>,
}

pub async fn run(
    xcode: &Xcode<'_>,
    options: &LaunchOptions,
    launches: &Launches,
    on_drawn: OnDrawn,
    mask: Mask<'_>,
) -> Result<Findings> {
    if let Some(wanted) = &options.bundle_id {
        xcode.job.note(format!(
            "Xcode launches the scheme's app, whatever the default `bundleId` ({wanted})."
        ));
    }
    let toolchain = &xcode.session.toolchain;
    let device = device_lock::take_on_xcode_destination(toolchain, xcode.job).await?;
    let simulator = device.map(|device| Simulator { device, toolchain: toolchain.clone() });
    let booted = start_boot(simulator.as_ref(), xcode.job).await;
    let began = SystemTime::now();
    let ran: RunReply = match xcode.perform("Building and launching", TOOL, json!({})).await {
        Err(bridge::Error::Refused(said)) => return xcode.explain_refusal(said).await,
        ran => ran?,
    };
    let settled = tokio::time::sleep(SETTLE);
    let handle = Handle {
        reference: ran.launch_session_reference.filter(|reference| is_reference(reference)),
        pid: ran.process_identifier.filter(|&pid| pid > 0),
    };
    let mut build = payload::issues(ran.build_errors);
    let has_failed =
        !build.errors.is_empty() || payload::outcome(&ran.run_result) == Outcome::Failed;
    let said = format!("Xcode said `{}`", text::shorten(&ran.run_result, 1_000));
    if has_failed || (handle.reference.is_none() && handle.pid.is_none()) {
        build.outcome = if has_failed { Outcome::Failed } else { Outcome::Unknown };
        xcode.add_build_issues(&mut build, ran.full_log_path).await;
        match build.outcome {
            Outcome::Failed if !build.errors.is_empty() => {}
            Outcome::Failed => {
                build.merge(Evidence::failed(said));
                // When `dyld` cannot start the app, it prints the reason to the console.
                if handle.reference.is_some()
                    && let Ok(console) = handle.console(&xcode.workspace).await
                {
                    let mut lines = console.lines();
                    lines.iter_mut().for_each(mask);
                    console::keep(&xcode.job.folder(), &lines);
                    build.excerpts.extend(log::crash_cause(lines.join("\n").as_bytes()));
                }
            }
            _ => build.doubt(format!("no process was named; {said}")),
        }
        return Ok(build.into());
    }
    build.outcome = Outcome::Succeeded;
    xcode.add_build_issues(&mut build, ran.full_log_path).await;
    let launch = Launch::Xcode { request: Box::new(xcode.request.clone()), handle: handle.clone() };
    launches.add(xcode.job, launch);
    xcode.job.step("Watching the app");
    let observation = observe(xcode, options, &handle, began, booted, settled, on_drawn).await;
    console::keep(&xcode.job.folder(), &observation.console);
    if let Some(simulator) = simulator {
        let (checkout, name) = (device_lock::checkout_of_job(xcode.job), observation.name.clone());
        Install { checkout, name, bundle_id: None }.record(&simulator.device.udid);
    }
    Ok(observation.judge(build.into(), mask, xcode.job).await)
}

/// Lets the simulator boot while Xcode builds. `None` if it is not known to be booted or booting.
async fn start_boot(simulator: Option<&Simulator>, job: &Job) -> Option<Simulator> {
    let simulator = simulator?;
    job.stop.run_until_cancelled(simulator.start_boot()).await?.ok()?;
    Some(simulator.clone())
}

async fn observe(
    xcode: &Xcode<'_>,
    options: &LaunchOptions,
    handle: &Handle,
    launched: SystemTime,
    booted: Option<Simulator>,
    settled: impl Future,
    on_drawn: OnDrawn,
) -> Observation {
    let destination = active_destination(&xcode.workspace).await;
    let host = destination.as_ref().map_or(Host::Unknown, Host::of);
    let look = async || {
        let console = handle.console(&xcode.workspace).await;
        let said = match &console {
            Ok(console) => console.life(),
            Err(error) => Life::Unknown(format!("{error:#}")),
        };
        let console = console.ok();
        let pid = handle.pid.or(console.as_ref().and_then(Console::pid));
        match host.check_process(said, pid).await {
            Life::Exited if host != Host::Mac => (Life::gone(), console),
            life => (life, console),
        }
    };
    let (mut life, mut console) = look().await;
    let (mut screenshot, mut udid) = (None, None);
    if !matches!(life, Life::Died(_) | Life::Exited) {
        settled.await;
        if let Some(destination) = destination.as_ref().filter(|each| each.is_simulator) {
            let is_destination = |Simulator { device, .. }: &Simulator| {
                destination.display_title.starts_with(&device.name)
                    && destination.os_version.as_deref().is_none_or(|os| device.runs(os))
            };
            let simulator = match booted.filter(is_destination) {
                Some(simulator) => Ok(simulator),
                None => simulator(xcode, destination).await,
            };
            if let Ok(simulator) = &simulator {
                udid = Some(simulator.device.udid.clone());
                let _ = on_drawn.send(simulator.clone());
            }
            if !options.has_steps {
                screenshot = observation::take_screenshot(simulator, xcode.job).await;
            }
        } else if host != Host::Mac {
            xcode.job.note("No screenshot: the destination is not known to be a simulator.");
        }
        (life, console) = look().await;
    }
    let name = console.as_ref().and_then(|console| console.field("Launch Session"));
    let name = name.unwrap_or("The app").to_owned();
    let pid = handle.pid.or(console.as_ref().and_then(Console::pid));
    if let Some(udid) = &udid {
        AppRecord::store_launch(xcode.job, udid, pid, &name);
    }
    Observation {
        name,
        pid,
        launched,
        life,
        screenshot,
        crash_reports: CrashReports::OnThisMac,
        console: console.map(|console| console.lines()).unwrap_or_default(),
    }
}

/// Where the app runs.
#[derive(Clone, Copy, PartialEq)]
enum Host {
    Mac,
    Simulator,
    Device,
    Unknown,
}

impl Host {
    fn of(destination: &RunDestination) -> Self {
        match &destination.platform_identifier {
            _ if destination.is_simulator => Self::Simulator,
            Some(platform) if platform.contains("macos") => Self::Mac,
            Some(_) => Self::Device,
            None => Self::Unknown,
        }
    }

    /// Checks what Xcode `said` against this Mac's processes, since Xcode is slow to notice that an app ended.
    async fn check_process(self, said: Life, pid: Option<i32>) -> Life {
        if self == Self::Device || !matches!(said, Life::SaidAlive | Life::Unknown(_)) {
            return said;
        }
        let Some(pid) = pid else {
            return Life::Unknown("Xcode named no process".to_owned());
        };
        match (self, observation::is_living(pid).await) {
            (Self::Unknown, true) => said,
            (Self::Unknown, false) => Life::Unknown(format!(
                "this Mac has no process {pid}, and Xcode did not say whether the app is on a device"
            )),
            (_, true) => Life::Alive,
            (_, false) => Life::Exited,
        }
    }
}

async fn active_destination(workspace: &Workspace) -> Option<RunDestination> {
    let listed: Destinations = workspace.call("XcodeListRunDestinations", json!({})).await.ok()?;
    let active = listed.active_destination_display_title?;
    listed.destinations.into_iter().find(|each| each.display_title == active)
}

/// Xcode's destinations carry no UDID, so this finds the booted simulator with that name and version.
async fn simulator(xcode: &Xcode<'_>, destination: &RunDestination) -> Result<Simulator> {
    let toolchain = xcode.session.toolchain.clone();
    let mut devices = simctl::devices(&toolchain).await?;
    let os = destination.os_version.as_deref();
    devices.retain(|device| device.is_booted() && os.is_none_or(|os| device.runs(os)));
    let title = &destination.display_title;
    let device = simctl::resolve(&devices, Some(title), None)
        .with_context(|| format!("`{title}` is not one booted simulator"))?;
    Ok(Simulator { device: device.clone(), toolchain })
}
