//! Makes jobs take turns on a simulator or device, across projects and processes.
//! A job takes its project's lock first, so two jobs cannot wait for each other.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};
use serde::Deserialize;

use super::installs::Install;
use crate::apple::Toolchain;
use crate::apple::simctl::{self, Device};
use crate::backend::command::newest_namesake;
use crate::job::Job;
use crate::model::{DestinationQuery, Specifier, project_folder};
use crate::os::file;
use crate::os::lock::{self, Lock};
use crate::project::checkout_root;

/// Waits until no other job uses the device, and keeps it until `job` ends.
pub async fn take(udid: &str, job: &Job) {
    if let Some(lock) = wait_for(udid, job).await {
        job.hold(udid, lock);
    }
}

/// As [`take`], for a job that installs apps. They are recorded as its checkout's when it ends.
pub async fn take_to_install(simulator: &Device, job: &Job) {
    let Some(_lock) = wait_for(&simulator.udid, job).await else { return };
    let (before, checkout) = (installed_apps(simulator), checkout_of_job(job));
    job.hold(
        &simulator.udid,
        InstallWatch { simulator: simulator.clone(), checkout, before, _lock },
    );
}

/// As [`take_to_install`], for the destination that is active in Xcode. `None` if that is no known simulator.
pub async fn take_on_xcode_destination(toolchain: &Toolchain, job: &Job) -> Result<Option<Device>> {
    let take = async {
        let title = job.context().destination?;
        let DestinationQuery::Device(title) = DestinationQuery::parse(&title) else { return None };
        let devices = simctl::devices(toolchain).await.ok()?;
        let simulator = simctl::resolve(&devices, Some(title), None).ok()?;
        take_to_install(simulator, job).await;
        Some(simulator.clone())
    };
    // A cancelled job is not dropped while it restores Xcode's selection, so the wait has to end by itself.
    job.stop.run_until_cancelled(take).await.context("The job was cancelled")
}

/// As [`take_to_install`], for each simulator among the values of `xcodebuild`'s `-destination`.
pub async fn take_on_specifiers(toolchain: &Toolchain, specifiers: &[String], job: &Job) {
    let specifiers = specifiers.iter().map(|specifier| Specifier::parse(specifier));
    let specifiers = specifiers.filter(|fields| !fields.id.is_some_and(|udid| job.holds(udid)));
    let named: Vec<_> =
        specifiers.filter_map(|fields| Some((fields.simulator_query()?, fields))).collect();
    if named.is_empty() {
        return;
    }
    let devices = simctl::devices(toolchain).await.unwrap_or_default();
    let simulators = named.iter().filter_map(|(wanted, fields)| {
        let device = simctl::resolve(&devices, Some(wanted), fields.platform).ok()?;
        // Without `OS`, `xcodebuild` takes the latest.
        let is_pinned = fields.id.or(fields.os).is_some();
        Some(if is_pinned { device } else { newest_namesake(&devices, device) })
    });
    // Every job takes them in the same order, so that two cannot wait for each other.
    let simulators = BTreeMap::from_iter(simulators.map(|device| (&device.udid, device)));
    for simulator in simulators.into_values() {
        take_to_install(simulator, job).await;
    }
}

/// The repository or worktree that holds a project, or else the project's folder.
pub fn checkout_of(project: &Path) -> PathBuf {
    let checkout = checkout_root(project).unwrap_or(project_folder(project));
    checkout.canonicalize().unwrap_or_else(|_| checkout.to_owned())
}

pub fn checkout_of_job(job: &Job) -> PathBuf {
    checkout_of(&job.context().project.unwrap_or_default())
}

/// `None` if the job holds the lock already.
async fn wait_for(udid: &str, job: &Job) -> Option<Lock> {
    if job.holds(udid) {
        return None;
    }
    Some(lock::lock_named(udid, || job.step("Waiting for another job on this device")).await)
}

/// Xcode and `xcodebuild test` do not say what they install, so the simulator's apps are compared
/// before and after. That happens on drop, since a cancelled job may have installed one too.
#[derive(Debug)]
struct InstallWatch {
    simulator: Device,
    checkout: PathBuf,
    before: BTreeSet<(PathBuf, SystemTime)>,
    _lock: Lock,
}

#[derive(Deserialize)]
struct InfoPlist {
    #[serde(rename = "CFBundleIdentifier")]
    bundle_id: String,
}

impl Drop for InstallWatch {
    fn drop(&mut self) {
        for (app, _) in installed_apps(&self.simulator).difference(&self.before) {
            let info = file::read_plist::<InfoPlist>(app.join("Info.plist"));
            // The runner of UI tests is not the app that `ui` drives.
            if let Some(InfoPlist { bundle_id }) =
                info.filter(|info| !info.bundle_id.ends_with(".xctrunner"))
            {
                let name = app.file_stem().unwrap_or_default().to_string_lossy().into_owned();
                Install { checkout: self.checkout.clone(), name, bundle_id: Some(bundle_id) }
                    .record(&self.simulator.udid);
            }
        }
    }
}

/// Each app's folder with its modification time. An install changes one or both.
fn installed_apps(simulator: &Device) -> BTreeSet<(PathBuf, SystemTime)> {
    let root = simulator.data_path.iter().map(|data| data.join("Containers/Bundle/Application"));
    let paths = root.flat_map(file::entries).flat_map(file::entries);
    let apps = paths.filter(|path| file::has_extension(path, "app"));
    apps.filter_map(|app| Some((app.clone(), file::modified(app)?))).collect()
}
