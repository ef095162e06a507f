//! What one `ui` call leaves for the next.

use std::collections::HashMap;

use parking_lot::Mutex;

use super::screen::refs::Shown;
use super::secrets::Secrets;
use crate::apple::simctl::Simulator;
use crate::backend::app::observation::is_process;
use crate::backend::app::record::AppRecord;
use crate::os::cache::JsonFile;

#[derive(Default)]
pub struct UiMemory {
    pub secrets: Secrets,
    /// The last screen that this process showed of each simulator.
    shown: Mutex<HashMap<String, Shown>>,
    /// The simulator on which this process last ran an app.
    last_launch_device: Mutex<Option<String>>,
    /// That simulator, as `simctl` last listed it.
    listed: Mutex<Option<Simulator>>,
}

impl UiMemory {
    pub fn last_launch_device(&self) -> Option<String> {
        self.last_launch_device.lock().clone()
    }

    /// Spares the slow `simctl list`: a simulator is booted for as long as its app lives.
    pub fn still_booted(&self, udid: &str) -> Option<Simulator> {
        let listed = self.listed.lock().clone().filter(|listed| listed.device.udid == udid)?;
        AppRecord::last_launched(udid).is_some_and(|app| is_process(app.pid)).then_some(listed)
    }

    pub fn note_booted(&self, simulator: &Simulator) {
        *self.listed.lock() = Some(simulator.clone());
    }

    pub fn note_launch(&self, udid: &str) {
        *self.last_launch_device.lock() = Some(udid.to_owned());
    }

    /// The stored copy serves the command line, where each call is a process. A server prefers its own,
    /// since another agent may have been shown another screen.
    pub fn last_shown(&self, udid: &str) -> Shown {
        let stored = || refs_file(udid).load();
        self.shown.lock().get(udid).cloned().or_else(stored).unwrap_or_default()
    }

    pub fn remember(&self, udid: &str, shown: Shown) {
        let _ = refs_file(udid).store(&shown);
        self.shown.lock().insert(udid.to_owned(), shown);
    }
}

fn refs_file(udid: &str) -> JsonFile {
    JsonFile::new("ui-1", format!("{udid}.refs.json"))
}
