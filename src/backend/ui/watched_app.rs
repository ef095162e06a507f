//! The app during the steps: whether its process is still there, and what it printed.
//! Another app in front is no crash.

use std::time::SystemTime;

use super::screen::Screen;
use crate::backend::app::console::Cursor;
use crate::backend::app::observation::{is_living, is_process};
use crate::backend::app::record::AppRecord;
use crate::history;
use crate::job::Job;
use crate::model::Via;

pub struct WatchedApp {
    udid: String,
    /// Only an app whose process this Mac was seen to have.
    pub app: Option<AppRecord>,
    /// The app that `run` launched, if it had ended before the steps began.
    pub ended_earlier: Option<AppRecord>,
    /// Whether this very job launched `app`, so that its end at any time fails the job.
    pub is_own: bool,
    console: Option<Cursor>,
    pub since: SystemTime,
}

impl WatchedApp {
    pub fn begin(udid: &str, job: &Job) -> Self {
        let launched = AppRecord::last_launched(udid);
        let folder = launched.as_ref().and_then(|app| history::job_folder(app.launch_job?).ok());
        let is_own = launched.as_ref().is_some_and(|app| app.launch_job == Some(job.id));
        // A launch through Xcode passes only if this Mac had the process.
        let was_seen = is_own && job.context().via == Some(Via::Xcode);
        let is_running = was_seen || launched.as_ref().is_some_and(|app| is_process(app.pid));
        let (app, ended_earlier) = if is_running { (launched, None) } else { (None, launched) };
        let console = folder.filter(|_| is_running).map(|folder| Cursor::at_end(&folder));
        let (is_own, since) = (is_own && is_running, SystemTime::now());
        Self { udid: udid.to_owned(), app, ended_earlier, is_own, console, since }
    }

    /// Looks at the first screen, before any step. An app in front that `run` did not launch is watched
    /// in place of one that an earlier job launched.
    pub async fn choose(&mut self, first: &Screen) {
        if self.is_own || self.app.as_ref().is_some_and(|app| Some(app.pid) == first.pid) {
            return;
        }
        if self.has_ended(Some(first)).await {
            self.ended_earlier = self.app.take();
        }
        if let Some(front) = self.front(first) {
            (self.app, self.console) = (Some(front), None);
        }
    }

    /// `screen` is the one just read, unless the read failed.
    pub async fn has_ended(&mut self, screen: Option<&Screen>) -> bool {
        match &self.app {
            // An app that answered is no zombie, which spares the launch of `ps`.
            Some(app)
                if screen.is_some_and(|screen| {
                    screen.pid == Some(app.pid) || (screen.pid.is_none() && !screen.app.is_empty())
                }) =>
            {
                !is_process(app.pid)
            }
            Some(app) => !is_living(app.pid).await,
            None => {
                self.app = screen.and_then(|screen| self.front(screen));
                false
            }
        }
    }

    /// What it has printed since the steps began.
    pub async fn new_output(&mut self) -> Vec<String> {
        let Some(cursor) = self.console.take() else { return Vec::new() };
        tokio::task::spawn_blocking(move || cursor.read_on()).await.unwrap_or_default()
    }

    fn front(&self, screen: &Screen) -> Option<AppRecord> {
        let pid = screen.pid.filter(|&pid| !screen.app.is_empty() && is_process(pid))?;
        Some(AppRecord { udid: self.udid.clone(), pid, name: screen.app.clone(), launch_job: None })
    }
}
