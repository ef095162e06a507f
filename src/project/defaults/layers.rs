//! The defaults of one profile: which layer's value applies, and why the others do not.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use super::entry::{DefaultEntry, Origin};
use super::file::ConfigFile;
use super::keys::{Key, Value};
use super::parse::Profile;
use super::paths;
use crate::project::repository::checkout_root;
use crate::text;

#[derive(Clone, Debug, Default)]
pub struct Defaults {
    pub profile: Profile,
    pub file: Option<ConfigFile>,
    /// What turned the defaults off, if anything did.
    pub disabled_by: Option<String>,
    /// The error to show when the active profile does not exist.
    pub missing_profile: Option<String>,
    /// Faults of the file or the environment that leave the rest usable.
    pub problems: Vec<String>,
    /// The entries of every profile, from all layers.
    pub(super) profiles: BTreeMap<Profile, Vec<DefaultEntry>>,
    /// The base of relative paths that did not come from the config file.
    pub(super) folder: PathBuf,
    /// Keys whose value is not applied, each with the reason.
    pub(super) unused: BTreeMap<Key, String>,
}

impl Defaults {
    /// The entry that takes effect.
    pub fn get(&self, key: Key) -> Option<&DefaultEntry> {
        let applies = self.disabled_by.is_none() && !self.unused.contains_key(&key);
        self.stored(&self.profile, key).filter(|_| applies)
    }

    /// The strongest entry of a profile, whether or not it takes effect.
    pub fn stored(&self, profile: &Profile, key: Key) -> Option<&DefaultEntry> {
        let entries = self.profiles.get(profile)?.iter();
        entries.filter(|entry| entry.key == key).max_by_key(|entry| entry.origin.strength())
    }

    /// The strongest entry for each key of a profile.
    pub fn all_stored(&self, profile: &Profile) -> impl Iterator<Item = &DefaultEntry> {
        Key::ALL.into_iter().filter_map(move |key| self.stored(profile, key))
    }

    pub fn profiles(&self) -> impl Iterator<Item = &Profile> {
        self.profiles.keys()
    }

    /// Fails unless there is such a profile.
    pub fn require(&self, profile: &Profile) -> Result<()> {
        let Some(name) = profile.as_ref().filter(|_| !self.profiles.contains_key(profile)) else {
            return Ok(());
        };
        let names: Vec<&String> = self.profiles.keys().flatten().collect();
        let searched = match &self.file {
            Some(file) => format!("The config file is {}.", file.path.display()),
            None => "No config file was found.".to_owned(),
        };
        bail!("{} {searched}", text::unknown("profile", name, &names))
    }

    pub fn why_unused(&self, key: Key) -> Option<&str> {
        self.unused.get(&key).map(String::as_str)
    }

    pub fn mark_unused(&mut self, key: Key, reason: impl Into<String>) {
        self.unused.entry(key).or_insert_with(|| reason.into());
    }

    pub fn text(&self, key: Key) -> Option<&str> {
        self.get(key)?.value.text()
    }

    pub fn flag(&self, key: Key) -> Option<bool> {
        self.get(key).map(|entry| entry.value == Value::Flag(true))
    }

    pub fn path(&self, entry: &DefaultEntry) -> PathBuf {
        let base = match (&entry.origin, &self.file) {
            (Origin::File { .. }, Some(file)) => &file.base,
            _ => &self.folder,
        };
        paths::real(&base.join(paths::expand(entry.value.text().unwrap_or_default())))
    }

    pub fn origin(&self, entry: &DefaultEntry) -> String {
        match (&entry.origin, &self.file) {
            (Origin::Variable { name, .. }, _) => name.clone(),
            (Origin::File { line }, Some(file)) => format!("{}:{line}", file.short().display()),
            _ => "session".to_owned(),
        }
    }

    pub fn project(&self) -> Option<&DefaultEntry> {
        self.get(Key::WorkspacePath).or(self.get(Key::ProjectPath))
    }

    /// The file's project, even when a stronger layer names another.
    pub fn project_in_file(&self) -> Option<&DefaultEntry> {
        self.project_of_layer(&Origin::File { line: 0 })
    }

    /// The project that was named in the same layer as `origin`.
    pub fn project_of_layer(&self, origin: &Origin) -> Option<&DefaultEntry> {
        let layer = origin.strength().0;
        let entries =
            self.profiles.get(&self.profile).filter(|_| self.disabled_by.is_none())?.iter();
        entries
            .filter(|other| other.key.names_project() && other.origin.strength().0 == layer)
            .min_by_key(|other| other.key)
    }

    /// Where a project entry points. A repository's file can only point into that repository.
    pub fn project_path(&self, entry: &DefaultEntry) -> Result<PathBuf> {
        let path = self.path(entry);
        let checkout = match (&entry.origin, &self.file) {
            (Origin::File { .. }, Some(file)) if !path.starts_with(&file.base) => {
                checkout_root(&file.base)
            }
            _ => None,
        };
        let Some(checkout) = checkout.filter(|checkout| !path.starts_with(checkout)) else {
            return Ok(path);
        };
        match same_project_in(&path, checkout) {
            Some(ours) => Ok(ours),
            None => bail!(
                "`{}` ({}) points outside the repository, to {}. A config file cannot do that: make the path relative, or name the project with `workspaceIdentifier` or `session_set_defaults`",
                entry.key,
                self.origin(entry),
                path.display()
            ),
        }
    }

    pub fn simulator(&self) -> Option<&DefaultEntry> {
        self.get(Key::SimulatorId).or(self.get(Key::SimulatorName))
    }

    /// As [`Self::simulator`], but also when a Mac or device default overrides it.
    pub fn stored_simulator(&self) -> Option<&DefaultEntry> {
        let entries =
            [Key::SimulatorName, Key::SimulatorId].map(|key| self.stored(&self.profile, key));
        let strongest = entries.into_iter().flatten().max_by_key(|entry| entry.origin.strength());
        strongest.filter(|_| self.disabled_by.is_none())
    }

    /// The `simulatorName` set beside `simulatorId`, used on a Mac that has no simulator with that id.
    pub fn fallback_simulator(&self) -> Option<&str> {
        let id = self.stored_simulator().filter(|entry| entry.key == Key::SimulatorId)?;
        let name = self.stored(&self.profile, Key::SimulatorName)?;
        name.value.text().filter(|_| !id.outranks(name))
    }

    pub fn destination(&self) -> Option<&DefaultEntry> {
        self.simulator().or(self.get(Key::DeviceId))
    }

    /// The platform of the default destination. With a default simulator, `iOS` becomes `iOS Simulator`.
    pub fn platform(&self) -> Option<String> {
        let platform = self.text(Key::SimulatorPlatform).or(self.text(Key::Platform))?;
        Some(match self.simulator() {
            Some(_) if !is_simulated(platform) => format!("{platform} Simulator"),
            _ => platform.to_owned(),
        })
    }

    /// Marks as unused each key that another one contradicts or makes irrelevant.
    pub(super) fn resolve_conflicts(&mut self) {
        use Key::{DeviceId, Platform, SimulatorId, SimulatorName, SimulatorPlatform, UseLatestOs};
        self.keep_stronger(Key::WorkspacePath, Key::ProjectPath);
        self.keep_stronger(SimulatorId, SimulatorName);
        let platform = self.text(Platform).unwrap_or_default().to_lowercase();
        if is_simulated(&platform) {
            self.keep_stronger(Platform, DeviceId);
        } else if platform.starts_with("mac") {
            for other in [SimulatorId, SimulatorName, SimulatorPlatform, DeviceId] {
                self.keep_stronger(Platform, other);
            }
        }
        // On a tie the simulator wins, so that nothing reaches a real device unasked.
        self.keep_stronger(SimulatorId, DeviceId);
        self.keep_stronger(SimulatorName, DeviceId);
        self.keep_stronger(DeviceId, SimulatorPlatform);
        if let Some(chosen) = self.destination().cloned() {
            for platform in [SimulatorPlatform, Platform] {
                if self.get(platform).is_some_and(|entry| chosen.outranks(entry)) {
                    self.mark_unused(platform, format!("`{}` wins", chosen.key));
                }
            }
            if chosen.key != SimulatorName {
                self.mark_unused(UseLatestOs, format!("`{}` fixes the OS", chosen.key));
            }
        }
        self.keep_stronger(SimulatorPlatform, Platform);
        if platform.starts_with("mac") && self.get(Platform).is_some() {
            self.mark_unused(UseLatestOs, "`platform` fixes the OS");
        }
    }

    /// If both keys are set, keeps the one from the stronger layer. `preferred` wins a tie.
    fn keep_stronger(&mut self, preferred: Key, other: Key) {
        let (Some(first), Some(second)) = (self.get(preferred), self.get(other)) else {
            return;
        };
        let (winner, loser) =
            if second.outranks(first) { (other, preferred) } else { (preferred, other) };
        self.mark_unused(loser, format!("`{winner}` wins"));
    }
}

fn is_simulated(platform: &str) -> bool {
    platform.to_lowercase().ends_with("simulator")
}

/// The same project in `checkout`, for an absolute path that was saved in another clone or worktree.
fn same_project_in(path: &Path, checkout: &Path) -> Option<PathBuf> {
    crate::model::Kind::of_bundle(path)?;
    let folders: Vec<&Path> = path.ancestors().skip(1).collect();
    folders.iter().rev().find_map(|folder| {
        let ours = checkout.join(path.strip_prefix(folder).ok()?).canonicalize().ok()?;
        ours.starts_with(checkout).then_some(ours)
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use Key::*;

    /// The destination and platform that result from a file's keys and a session's.
    fn chosen(file: &[(Key, &str)], session: &[(Key, &str)]) -> String {
        let layers = [(file, Origin::File { line: 1 }), (session, Origin::Session { call: 1 })];
        let entries = layers.iter().flat_map(|(values, origin)| {
            values.iter().map(|&(key, text)| DefaultEntry {
                key,
                value: Value::Text(text.to_owned()),
                origin: origin.clone(),
            })
        });
        let mut defaults =
            Defaults { profiles: [(None, entries.collect())].into(), ..Defaults::default() };
        defaults.resolve_conflicts();
        let destination = defaults.destination().map(|entry| entry.value.to_string());
        format!("{}|{}", destination.unwrap_or_default(), defaults.platform().unwrap_or_default())
    }

    #[test]
    fn within_a_layer_the_more_exact_and_the_safer_choice_wins() {
        assert_eq!(chosen(&[(SimulatorName, "name"), (SimulatorId, "id")], &[]), "id|");
        assert_eq!(
            chosen(&[(SimulatorName, "name"), (DeviceId, "phone"), (Platform, "iOS")], &[]),
            "name|iOS Simulator"
        );
        assert_eq!(chosen(&[(DeviceId, "phone"), (Platform, "iOS")], &[]), "phone|iOS");
        assert_eq!(chosen(&[(SimulatorName, "name"), (Platform, "macOS")], &[]), "|macOS");
        assert_eq!(chosen(&[(SimulatorPlatform, "tvOS Simulator")], &[]), "|tvOS Simulator");
    }

    #[test]
    fn a_stronger_layer_replaces_the_whole_choice() {
        let file = [(SimulatorId, "id"), (SimulatorPlatform, "iOS Simulator")];
        assert_eq!(chosen(&file, &[(SimulatorName, "watch")]), "watch|");
        assert_eq!(chosen(&file, &[(DeviceId, "phone")]), "phone|");
        assert_eq!(chosen(&file, &[(Platform, "macOS")]), "|macOS");
        assert_eq!(chosen(&[(Platform, "macOS")], &[(SimulatorName, "name")]), "name|");
    }
}
