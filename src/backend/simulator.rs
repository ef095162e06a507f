//! Chooses a simulator, takes its screenshot and stops its apps.

use std::path::PathBuf;

use anyhow::Result;
use tokio::task::spawn_blocking;

use super::command;
use super::sharing::{device_lock, own_simulator};
use crate::apple::simctl::{self, Device, Simulator};
use crate::job::Job;
use crate::model::{Image, Operation, XcodebuildInvocation};
use crate::os::cache;
use crate::picture;
use crate::project::choice::Purpose;
use crate::project::defaults::Defaults;
use crate::request::{Choice, Request, is_from_call, locate};
use crate::session::Session;

/// The UDID or name of the simulator that the defaults choose.
pub fn default_simulator(defaults: &Defaults, devices: &[Device]) -> Result<Option<String>> {
    locate::require_profile(defaults)?;
    let chosen = defaults.stored_simulator().and_then(|entry| entry.value.text());
    let fallback =
        defaults.fallback_simulator().filter(|_| chosen.is_some_and(|id| is_missing(devices, id)));
    Ok(fallback.or(chosen).map(str::to_owned))
}

/// Falls back to the default `simulatorName` when this Mac lacks the default `simulatorId`.
pub async fn with_simulator_of_this_mac(
    session: &Session,
    request: &Request,
    job: &Job,
) -> Request {
    let mut local = request.clone();
    if let (Some(id), Some(name)) = (&request.destination, &request.fallback_simulator)
        && !is_from_call(&request.destination)
        && !has_device_folder(&id.value)
        && simctl::devices(&session.toolchain).await.is_ok_and(|all| is_missing(&all, &id.value))
    {
        job.note("The default `simulatorId` is not on this Mac, so `simulatorName` was used.");
        local.destination = Some(Choice { value: name.clone(), from_call: false });
    }
    local
}

/// Applies `--own-simulator` to a job that runs an app or tests, and deletes simulators whose checkout is gone.
pub async fn with_own_simulator(
    session: &Session,
    mut request: Request,
    job: &Job,
) -> Result<Request> {
    let purpose = match job.operation {
        Operation::Run => Purpose::Run,
        Operation::Test => Purpose::Test(Vec::new()),
        _ => return Ok(request),
    };
    own_simulator::delete_abandoned(&session.toolchain).await;
    let extra = XcodebuildInvocation::parse(&request.extra_args);
    if !session.settings.own_simulator
        || is_from_call(&request.destination)
        || !extra.destinations.is_empty()
        || extra.sdk.is_some()
    {
        return Ok(request);
    }
    if request.destination.is_some() {
        job.note("`--own-simulator` was not applied, because the defaults name a device.");
    } else if let Some(model) = command::default_simulator(session, &request, &purpose).await? {
        let checkout = device_lock::checkout_of(&request.project.path);
        let udid = own_simulator::find_or_create(&session.toolchain, &checkout, &model).await?;
        // As a call's own argument, it does not stay selected in Xcode.
        request.destination = Some(Choice { value: udid, from_call: true });
    }
    Ok(request)
}

/// Shows that this Mac has the simulator, without the cost of launching `simctl`.
fn has_device_folder(id: &str) -> bool {
    cache::home()
        .is_some_and(|home| home.join("Library/Developer/CoreSimulator/Devices").join(id).is_dir())
}

fn is_missing(devices: &[Device], id: &str) -> bool {
    !devices.iter().any(|device| device.is_available && device.udid.eq_ignore_ascii_case(id))
}

/// Takes a screenshot, and keeps the full-size original at `file`.
pub async fn screenshot(simulator: &Simulator, file: PathBuf) -> Result<Image> {
    simulator.screenshot(&file).await?;
    spawn_blocking(move || picture::load("Screenshot", &file)).await?
}

pub async fn terminate(simulator: &Simulator, bundle_id: &str) -> Result<String> {
    let device = describe(&simulator.device);
    match simulator.ask("terminate", &[bundle_id]).await {
        Ok(_) => Ok(format!("Stopped {bundle_id} on {device}.")),
        Err(error) if error.to_string().contains("found nothing to terminate") => {
            Ok(format!("No app {bundle_id} was running on {device}."))
        }
        Err(error) => Err(error),
    }
}

pub fn describe(device: &Device) -> String {
    format!("{} {}", device.title(), device.udid)
}
