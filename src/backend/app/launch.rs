//! `run` without the bridge: builds, then launches through `simctl` or `devicectl`, or directly on the Mac.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};
use tokio::task::JoinSet;

use super::launches::{Launch, Launches};
use super::observation::{self, CrashReports, Life, Mask, Observation, OnDrawn, SETTLE};
use super::on_device::DeviceLaunch;
use super::record::AppRecord;
use super::{console, console_limit};
use crate::apple::devicectl::{self, DeviceControl};
use crate::apple::simctl::Simulator;
use crate::apple::xcodebuild::App;
use crate::backend::command::{BuildAction, Destination, DestinationKind, Selection};
use crate::backend::options::LaunchOptions;
use crate::backend::sharing::device_lock;
use crate::backend::sharing::installs::Install;
use crate::job::Job;
use crate::model::{Evidence, Findings, Specifier};
use crate::request::Request;
use crate::session::Session;

/// Xcode sets these too. They make `print` unbuffered, and make `Logger` write to stderr.
const CONSOLE_ENV: [(&str, &str); 2] = [("NSUnbufferedIO", "YES"), ("OS_ACTIVITY_DT_MODE", "YES")];

/// Where the app is launched.
enum Target {
    Simulator(Simulator),
    Device(DeviceControl),
    Mac,
}

struct Launcher<'a> {
    session: &'a Session,
    launches: &'a Launches,
    job: &'a Job,
    app: App,
    args: &'a [String],
    env: BTreeMap<String, String>,
    options: &'a LaunchOptions,
}

/// The caller holds the project's lock.
pub async fn run(
    session: &Session,
    request: &Request,
    options: &LaunchOptions,
    launches: &Launches,
    on_drawn: OnDrawn,
    mask: Mask<'_>,
    job: &Job,
) -> Result<Findings> {
    let selection = Selection::new(session, request, BuildAction::Run, job).await?;
    let target = Target::of(session, &selection.destination).await?;
    ensure!(
        !(options.fresh && matches!(target, Target::Mac)),
        "`fresh` is for simulators and devices: xcproof does not delete a Mac app's data."
    );
    ensure!(
        !options.has_steps || matches!(target, Target::Simulator(_)),
        "`steps` need a simulator. Name one with `destination`."
    );
    // The simulator boots while the app builds. Dropping the set stops waiting for it.
    let mut booting = JoinSet::new();
    if let Target::Simulator(simulator) = &target
        && !(simulator.device.is_booted() && observation::has_running_app(&simulator.device.udid))
    {
        let simulator = simulator.clone();
        booting.spawn(async move { simulator.boot().await });
    }
    let (built, app) = selection.build_app(&options.bundle_id, job).await?;
    let Some(app) = app else { return Ok(built) };
    if let Some((wanted, actual)) = options.bundle_id.as_ref().zip(app.bundle_id.as_ref())
        && wanted != actual
    {
        job.note(format!(
            "The default `bundleId` {wanted} was not applied: the scheme launches {actual}."
        ));
    }

    let mut env =
        BTreeMap::from(CONSOLE_ENV.map(|(name, value)| (name.to_owned(), value.to_owned())));
    env.extend(selection.run_action.variables(&app.settings));
    env.extend(options.env.clone());
    let args = [selection.run_action.arguments(&app.settings), options.args.clone()].concat();
    let launcher = Launcher { session, launches, job, app, args: &args, env, options };
    let observed = match target {
        Target::Simulator(simulator) => launcher.on_simulator(simulator, booting, on_drawn).await,
        Target::Device(control) => launcher.on_device(control).await,
        Target::Mac => launcher.on_mac().await,
    };
    Ok(match observed {
        Ok(observation) => observation.judge(built, mask, job).await,
        Err(error) => {
            let summary = format!("{} was built, and did not launch", launcher.app.name());
            observation::after_build(built, Evidence::failed(format!("{error:#}")), summary)
        }
    })
}

impl Target {
    async fn of(session: &Session, destination: &Destination) -> Result<Self> {
        let toolchain = session.toolchain.clone();
        let device = match &destination.kind {
            DestinationKind::Simulator(device) => {
                return Ok(Self::Simulator(Simulator { toolchain, device: device.clone() }));
            }
            DestinationKind::Mac => return Ok(Self::Mac),
            DestinationKind::Device(device) => device.clone(),
            DestinationKind::Elsewhere => {
                let title = &destination.title;
                let specifier = Specifier::parse(title);
                let wanted = specifier.id.or(specifier.name).unwrap_or(title);
                devicectl::resolve(devicectl::devices(&toolchain).await?, wanted)?.with_context(|| {
                    format!("`run` cannot launch on `{title}`. Name a simulator, this Mac or a device that `status` lists with `destination`.")
                })?
            }
        };
        Ok(Self::Device(DeviceControl { toolchain, device }))
    }
}

impl Launcher<'_> {
    async fn on_simulator(
        &self,
        simulator: Simulator,
        booting: JoinSet<Result<()>>,
        on_drawn: OnDrawn,
    ) -> Result<Observation> {
        let (job, folder) = (self.job, self.job.folder());
        let bundle_id = self.bundle_id()?.to_owned();
        job.step("Booting the simulator");
        booting.join_all().await.into_iter().collect::<Result<()>>()?;
        device_lock::take_to_install(&simulator.device, job).await;
        match self.install(&simulator, &bundle_id).await {
            // Someone shut it down while the app was being built.
            Err(error) if error.to_string().contains("current state: Shut") => {
                simulator.wait_until_booted().await?;
                self.install(&simulator, &bundle_id).await?;
            }
            installed => installed?,
        }
        job.step("Launching");
        let launched = SystemTime::now();
        let stem = format!("xcproof-{}", crate::os::cache::name_for((&folder, launched)));
        let process = simulator.launch(&bundle_id, self.args, &self.env, &stem).await?;
        let launch = Launch::Simulator {
            simulator: Box::new(simulator.clone()),
            bundle_id: bundle_id.clone(),
        };
        self.launches.add(job, launch);

        let collect_output = || {
            for (places, file) in process.output.iter().zip(console::files(&folder)) {
                move_to_job(places, &file);
            }
        };
        // This runs now in case the job is cancelled, and again at the end for files that appear late.
        collect_output();
        let pid = match process.pid {
            None => simulator.pid_of(&bundle_id).await.ok().flatten(),
            pid => pid,
        };
        console_limit::start(pid, job);
        AppRecord::store_launch(job, &simulator.device.udid, pid, &self.app.name());

        // A sandbox can hide the process, so the simulator is asked too before the app counts as dead.
        let is_seen = || pid.is_some_and(observation::is_process);
        let life = async || match pid {
            Some(pid) if observation::is_living(pid).await => Life::Alive,
            _ if console::read(&folder).iter().any(|line| observation::is_fatal(line)) => {
                Life::gone()
            }
            _ => match simulator.pid_of(&bundle_id).await {
                Ok(Some(_)) => Life::Alive,
                Err(error) if pid.is_none() => Life::Unknown(format!("{error:#}")),
                _ => Life::gone(),
            },
        };
        let settled = tokio::time::sleep(SETTLE);
        observation::poll(SETTLE, || !is_seen()).await;
        let (mut seen, mut screenshot) = (life().await, None);
        if !matches!(seen, Life::Died(_)) {
            settled.await;
            let _ = on_drawn.send(simulator.clone());
            if !self.options.has_steps {
                screenshot = observation::take_screenshot(Ok(simulator.clone()), job).await;
            }
            seen = life().await;
        }
        collect_output();
        Ok(Observation { screenshot, ..self.observed(pid, launched, seen) })
    }

    async fn install(&self, simulator: &Simulator, bundle_id: &str) -> Result<()> {
        if self.options.fresh {
            self.job.step("Removing the app and its data");
            simulator.ask("uninstall", &[bundle_id]).await?;
        }
        self.job.step("Installing");
        simulator.install(&self.app.path).await?;
        let (checkout, bundle_id) =
            (device_lock::checkout_of_job(self.job), Some(bundle_id.to_owned()));
        Install { checkout, name: self.app.name(), bundle_id }.record(&simulator.device.udid);
        Ok(())
    }

    async fn on_device(&self, control: DeviceControl) -> Result<Observation> {
        let Self { launches, job, app, args, env, options, .. } = self;
        let bundle_id = self.bundle_id()?;
        DeviceLaunch { control, app, bundle_id, args, env, fresh: options.fresh, launches, job }
            .perform()
            .await
    }

    /// The app is a child of xcproof, so its exit status is known, and it ends with xcproof.
    async fn on_mac(&self) -> Result<Observation> {
        let executable =
            self.app.executable.as_ref().context("its build settings have no EXECUTABLE_PATH")?;
        self.job.step("Launching");
        let description = executable.display().to_string();
        self.launches.end_child(&description).await;
        let mut command = self.session.toolchain.command_at(executable);
        command.args(self.args).envs(&self.env);
        let launched = SystemTime::now();
        let mut child = console_limit::spawn_with_console(command, self.job)?;
        let pid = child.process.id().and_then(|pid| pid.try_into().ok());
        let life = match tokio::time::timeout(SETTLE, child.process.wait()).await {
            Err(_) => Life::Alive,
            Ok(status) => match status? {
                status if status.success() => Life::Exited,
                status => Life::Died(format!("ended with {status}")),
            },
        };
        if life == Life::Alive {
            self.job.note("It runs until xcproof exits.");
            self.launches.add_child(self.job, description, child);
        }
        Ok(self.observed(pid, launched, life))
    }

    fn observed(&self, pid: Option<i32>, launched: SystemTime, life: Life) -> Observation {
        Observation {
            name: self.app.name(),
            pid,
            launched,
            life,
            screenshot: None,
            crash_reports: CrashReports::OnThisMac,
            console: console::read(&self.job.folder()),
        }
    }

    fn bundle_id(&self) -> Result<&str> {
        self.app
            .bundle_id
            .as_deref()
            .context("its build settings have no PRODUCT_BUNDLE_IDENTIFIER")
    }
}

/// Moves the app's open output file into the job's folder. The app keeps writing to it, and the history deletes it later.
fn move_to_job(places: &[PathBuf], file: &Path) {
    if let Some(place) = places.iter().find(|place| place.is_file()) {
        let _ = fs::rename(place, file).or_else(|_| std::os::unix::fs::symlink(place, file));
    }
}
