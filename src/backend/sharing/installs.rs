//! The record of which checkout installed each app on a simulator.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::model::Doubt;
use crate::os::cache::JsonFile;

const MAX_INSTALLS: usize = 200;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Install {
    pub checkout: PathBuf,
    pub name: String,
    /// Xcode's bridge does not tell it.
    pub bundle_id: Option<String>,
}

impl Install {
    /// The caller holds the simulator's lock, so no other process writes the record meanwhile.
    pub fn record(mut self, udid: &str) {
        let mut installs = read(udid);
        let known =
            || latest(udid, &self.checkout).filter(|earlier| earlier.name == self.name)?.bundle_id;
        self.bundle_id = self.bundle_id.clone().or_else(known);
        installs
            .retain(|earlier| !(earlier.checkout == self.checkout && earlier.is_same_app(&self)));
        installs.push(self);
        let newest = &installs[installs.len().saturating_sub(MAX_INSTALLS)..];
        let _ = record_file(udid).store(newest);
    }

    fn is_same_app(&self, other: &Self) -> bool {
        match (&self.bundle_id, &other.bundle_id) {
            (Some(ours), Some(theirs)) => ours == theirs,
            _ => self.name == other.name,
        }
    }
}

/// The app that `checkout` installed last. A record with a bundle id is preferred, since names can differ.
pub fn latest(udid: &str, checkout: &Path) -> Option<Install> {
    let installs = read(udid).into_iter().filter(|install| install.checkout == checkout);
    installs.max_by_key(|install| install.bundle_id.is_some())
}

/// A doubt if another checkout has replaced the app that `checkout` installed last.
pub fn doubt_if_replaced(udid: &str, checkout: &Path) -> Option<Doubt> {
    let ours = latest(udid, checkout)?;
    let current = read(udid).into_iter().rfind(|install| install.is_same_app(&ours))?;
    (current.checkout != checkout).then(|| {
        Doubt::with_detail(
            format!("another checkout has replaced {} on this simulator", ours.name),
            format!(
                "No step was run on that app, which came from {}. Call `run` again. With `--own-simulator`, each checkout gets a simulator of its own.",
                current.checkout.display()
            ),
        )
    })
}

pub fn forget(udid: &str) {
    record_file(udid).remove();
}

/// Oldest first.
fn read(udid: &str) -> Vec<Install> {
    record_file(udid).load().unwrap_or_default()
}

fn record_file(udid: &str) -> JsonFile {
    JsonFile::new("installs-1", format!("{udid}.json"))
}
