//! The screen with which a reply of `run` ends.

use std::time::Duration;

use super::connect::connect;
use super::memory::UiMemory;
use super::screen::Screen;
use crate::job::Job;
use crate::model::Via;
use crate::session::{Backend, Session};

/// `run` has more to tell, and `ui` has the rest.
const MAX_BYTES: usize = 1_000;
const DEADLINE: Duration = Duration::from_secs(10);

pub struct FirstScreen {
    udid: String,
    /// `None` if the driver could not read it.
    screen: Option<Screen>,
}

impl FirstScreen {
    /// `None` without a driver.
    pub async fn read(session: &Session, udid: &str, job: &Job) -> Option<Self> {
        // A job that did not use Xcode's bridge must not raise its approval dialog now.
        let backend =
            if job.context().via == Some(Via::Xcode) { Backend::Xcode } else { Backend::Cli };
        let _cleanup = job.cleanup_guard();
        let mut driver = connect(session, udid, backend, None).await.ok()?;
        let read =
            job.stop.run_until_cancelled(tokio::time::timeout(DEADLINE, driver.read())).await;
        driver.close().await;
        let screen = read.and_then(|read| read.ok()?.ok()).filter(|it| !it.bounds.is_empty());
        Some(Self { udid: udid.to_owned(), screen })
    }

    pub fn show(&self, memory: &UiMemory, job: &Job) -> Vec<String> {
        let Some(screen) = &self.screen else {
            job.note("The screen could not be read; `ui` says why.");
            return Vec::new();
        };
        memory.show(&self.udid, screen, None, MAX_BYTES)
    }
}
