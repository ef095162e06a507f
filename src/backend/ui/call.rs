//! One `ui` call, from the choice of a driver to the last screen.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;

use super::conclusion;
use super::connect::connect;
use super::driver::{AppState, Driver};
use super::memory::UiMemory;
use super::play::{Observer, Player, Stop};
use super::recording::Recording;
use super::screen::Screen;
use super::step::{self, Step};
use super::watched_app::WatchedApp;
use crate::apple::simctl::Simulator;
use crate::backend::app::launches::Launches;
use crate::backend::app::{observation, output};
use crate::job::Job;
use crate::model::{Attachments, Diagnostic, Findings, Operation};
use crate::session::{Backend, Session};
use crate::text;

const SCREEN_BYTES: usize = 6_000;

#[derive(Clone, Default, PartialEq, Hash)]
pub struct UiOptions {
    pub steps: Vec<Step>,
    pub find: Option<String>,
    pub screenshot: bool,
    pub record: bool,
}

impl UiOptions {
    /// How much longer than usual the steps may take.
    pub fn timeouts(&self) -> Duration {
        self.steps.iter().filter_map(|step| step.timeout).sum()
    }
}

pub struct UiCall<'a> {
    pub session: &'a Session,
    pub backend: Backend,
    pub launches: &'a Launches,
    pub memory: &'a UiMemory,
    pub job: &'a Job,
    pub simulator: &'a Simulator,
    pub project: Option<PathBuf>,
    pub options: &'a UiOptions,
}

/// How far the steps got.
struct Played {
    /// The step at which they ended, or the last one.
    step: usize,
    stop: Option<Stop>,
    /// `None` if it could not be read after the last input.
    screen: Option<Arc<Screen>>,
}

impl UiCall<'_> {
    /// An error means that no step was run.
    pub async fn perform(&self) -> Result<Findings> {
        let (job, udid) = (self.job, &self.simulator.device.udid);
        // A cancelled call still ends Xcode's session and finishes its video.
        let _cleanup = job.cleanup_guard();
        let mut watched = WatchedApp::begin(udid, job);
        let mut driver = connect(self.session, udid, self.backend, self.project.as_deref()).await?;
        job.update_context(|context| context.via = context.via.or(Some(driver.via())));
        let (secrets, ended) = (&self.memory.secrets, watched.ended_earlier.as_ref());
        secrets.recall(udid, |pid| {
            observation::is_process(pid) || ended.is_some_and(|app| app.pid == pid)
        });
        let played = self.play_recorded(&mut driver, &mut watched).await;
        secrets.store(udid, watched.app.as_ref().map(|app| app.pid));
        let state = driver.app_state();
        driver.close().await;
        Ok(self.conclude(played?, watched, state).await)
    }

    async fn play_recorded(&self, driver: &mut Driver, watched: &mut WatchedApp) -> Result<Played> {
        for (step, number) in self.options.steps.iter().zip(1..) {
            let text = step.verb.text().unwrap_or_default();
            driver.check_text(text).map_err(|problem| step::refusal(number, &problem))?;
        }
        if !self.options.record {
            return Ok(self.play(driver, watched).await);
        }
        self.job.step("Starting the recording");
        let recording = Recording::start(self.simulator, &self.job.folder()).await;
        let recording =
            recording.map_err(|error| anyhow::anyhow!("No step was run, because {error:#}."))?;
        self.job.note(format!("Video: {}", recording.file.display()));
        let played = self.play(driver, watched).await;
        self.job.step("Finishing the video");
        if let Err(error) = recording.finish().await {
            self.job.note(format!("The video may be unusable: {error:#}."));
        }
        Ok(played)
    }

    async fn play(&self, driver: &mut Driver, watched: &mut WatchedApp) -> Played {
        let (steps, secrets) = (&self.options.steps, &self.memory.secrets);
        let mut shown = self.memory.last_shown(&self.simulator.device.udid);
        // An app that was launched again only looks as if it had kept still.
        shown.time.take_if(|_| self.job.operation == Operation::Run);
        let observer = Observer::new(driver, watched, &self.job.stop);
        let mut player = Player::new(observer, self.simulator, &shown, secrets);
        let ending = player
            .play(steps, |index| self.job.step(&conclusion::step_title(steps, index, secrets)))
            .await;
        let (step, stop) = match ending {
            Ok(()) => (steps.len().saturating_sub(1), None),
            Err((step, stop)) => (step, Some(stop)),
        };
        Played { step, stop, screen: player.observer.is_current.then_some(player.observer.screen) }
    }

    async fn conclude(
        &self,
        Played { step, stop, screen }: Played,
        mut watched: WatchedApp,
        state: AppState,
    ) -> Findings {
        let Self { job, memory, options, .. } = *self;
        let title = conclusion::step_title(&options.steps, step, &memory.secrets);
        if let Some(Stop::Cancelled) = stop {
            memory.secrets.erase_from_console(watched.app.as_ref()).await;
            let summary = (!title.is_empty()).then(|| format!("stopped at {title}"));
            return Findings {
                attachments: Attachments { summary, ..Attachments::default() },
                ..Findings::default()
            };
        }
        let mut attachments = Attachments::default();
        if options.screenshot {
            attachments
                .images
                .extend(observation::take_screenshot(Ok(self.simulator.clone()), job).await);
        }
        if let Some(launch) = watched.app.as_ref().and_then(|app| app.launch_job) {
            let _ = output::refresh(self.session, self.launches, launch).await;
        }
        memory.secrets.erase_from_console(watched.app.as_ref()).await;
        let mut console = watched.new_output().await;
        console.iter_mut().for_each(|line| memory.secrets.mask(line));
        let has_ended =
            matches!(stop, Some(Stop::AppEnded)) || watched.has_ended(screen.as_deref()).await;
        let name = watched.app.as_ref().map_or("The app", |app| &app.name);
        let pid = watched.app.as_ref().map(|app| app.pid);
        let mut crash = observation::cause_in_console(&console, !has_ended);
        if has_ended && crash.is_none() {
            let mask = |text: &mut String| memory.secrets.mask(text);
            let reported = observation::find_crash_report(pid, watched.since, true, &mask, job);
            crash = reported
                .await
                .or_else(|| Some(Diagnostic::unlocated(observation::without_cause(name, "ended"))));
        }
        let summary = match (&crash, &stop) {
            (Some(_), _) if title.is_empty() => format!("{name} crashed"),
            (Some(_), _) => format!("{name} crashed at {title}"),
            (None, Some(Stop::Failed(_))) => {
                let place = format!("stopped at step {} of {}", step + 1, options.steps.len());
                [place].into_iter().chain(self.unrun(step)).collect::<Vec<_>>().join(", ")
            }
            (None, Some(_)) => self.unrun(step).unwrap_or_default(),
            (None, None) => self.passed(screen.as_deref()),
        };
        let errors = conclusion::console_errors(&console).filter(|_| crash.is_none());
        let mut evidence = conclusion::evidence(stop, &title, crash);
        evidence.excerpts.extend(errors);
        evidence
            .doubts
            .extend((state == AppState::Hanging).then(|| "Xcode says that the app hangs".into()));
        self.note_app(&watched, has_ended, screen.as_deref()).await;
        let (udid, find) = (&self.simulator.device.udid, options.find.as_deref());
        let lines = screen.map(|screen| memory.show(udid, &screen, find, SCREEN_BYTES));
        attachments.screen = lines.unwrap_or_default();
        attachments.summary = Some(summary).filter(|summary| !summary.is_empty());
        Findings { attachments, ..evidence.into() }
    }

    /// `3 steps · Shop`.
    fn passed(&self, screen: Option<&Screen>) -> String {
        let steps = Some(self.options.steps.len())
            .filter(|&count| count > 0)
            .map(|count| text::count(count, "step"));
        let app = screen
            .map(|screen| text::shorten(&screen.app, 60).into_owned())
            .filter(|app| !app.is_empty());
        steps.into_iter().chain(app).collect::<Vec<_>>().join(" · ")
    }

    fn unrun(&self, step: usize) -> Option<String> {
        let later = self.options.steps.iter().skip(step + 1);
        let actions = later.filter(|later| !later.verb.is_expectation()).count();
        (actions > 0).then(|| format!("{} not run", text::count(actions, "later action")))
    }

    /// Records the app for `report`, and tells once of an app that ended between two calls.
    async fn note_app(&self, watched: &WatchedApp, has_ended: bool, screen: Option<&Screen>) {
        let Some(app) = watched.app.as_ref().or(watched.ended_earlier.as_ref()) else { return };
        app.store(&self.job.folder());
        if has_ended && app.launch_job.is_some() {
            app.forget_launch();
        }
        // A sandbox can hide a process that the screen shows to be there.
        let Some(ended) = watched
            .ended_earlier
            .as_ref()
            .filter(|app| screen.is_some_and(|screen| screen.pid != Some(app.pid)))
        else {
            return;
        };
        ended.forget_launch();
        let mut console =
            output::of_app(self.session, self.launches, ended).await.unwrap_or_default();
        self.memory.secrets.mask_console(Some(ended), &mut console).await;
        let cause = observation::cause_in_console(&console, false)
            .map(|cause| format!(" It printed: {}", cause.message.replace('\n', " ")));
        if watched.app.is_none() || cause.is_some() {
            self.job.note(format!(
                "{} ended before this call.{}",
                ended.name,
                cause.unwrap_or_default()
            ));
        }
    }
}
