//! What one `ui` call leaves for the next.

use std::collections::HashMap;

use parking_lot::Mutex;

use super::screen::refs::Shown;
use super::screen::{Screen, lines};
use super::secrets::Secrets;
use crate::apple::simctl::Simulator;
use crate::os::cache::JsonFile;
use crate::os::clock;

#[derive(Default)]
pub struct UiMemory {
    pub secrets: Secrets,
    /// The last screen that this process showed of each simulator.
    shown: Mutex<HashMap<String, Shown>>,
    /// The simulator on which this process last ran an app.
    last_launch: Mutex<Option<Simulator>>,
}

impl UiMemory {
    pub fn last_launch_simulator(&self) -> Option<Simulator> {
        self.last_launch.lock().clone()
    }

    pub fn note_launch(&self, simulator: &Simulator) {
        *self.last_launch.lock() = Some(simulator.clone());
    }

    /// The stored copy serves the command line, where each call is a process. A server prefers its own,
    /// since another agent may have been shown another screen.
    pub fn last_shown(&self, udid: &str) -> Shown {
        let stored = || refs_file(udid).load();
        self.shown.lock().get(udid).cloned().or_else(stored).unwrap_or_default()
    }

    /// The lines of a reply for `screen`, which becomes the one that refs point into.
    pub fn show(
        &self,
        udid: &str,
        screen: &Screen,
        find: Option<&str>,
        max_bytes: usize,
    ) -> Vec<String> {
        let shown = Shown::of(screen, clock::now());
        let _ = refs_file(udid).store(&shown);
        self.shown.lock().insert(udid.to_owned(), shown);
        let screen = self.secrets.masked(screen);
        match find {
            Some(query) => lines::found(&screen, query, max_bytes),
            None => lines::visible(&screen, max_bytes),
        }
    }
}

fn refs_file(udid: &str) -> JsonFile {
    JsonFile::new("ui-1", format!("{udid}.refs.json"))
}
