//! Stored defaults: this session's, the config file's and the environment's.
//!
//! The file is read again for every call, so an edit counts at once. Only its parsing is cached.

mod entry;
mod environment;
mod file;
mod keys;
mod layers;
mod parse;
mod patch;
mod paths;
mod persist;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use parking_lot::Mutex;

pub use entry::{DefaultEntry, Origin};
use environment::Environment;
pub use environment::assignments;
pub use file::ConfigFile;
pub use keys::{Key, Value, Values};
pub use layers::Defaults;
use parse::Config;
pub use parse::Profile;
pub use patch::Change;
pub use paths::expand as expand_path;
pub use persist::{persist, replace as replace_file};

pub struct Store {
    /// From `--profile`.
    first_profile: Profile,
    environment: Environment,
    session_layer: Mutex<SessionLayer>,
    last_parsed: Mutex<Option<(String, Arc<Config>)>>,
}

/// What the session tools changed.
#[derive(Default)]
struct SessionLayer {
    /// The profile that a tool selected. It overrides `--profile` and the file's active profile.
    selected: Option<Profile>,
    profiles: BTreeMap<Profile, Vec<DefaultEntry>>,
    calls: u64,
    /// Values from the file or the environment that a tool cleared. A value applies again once it is edited.
    hidden: Vec<(Profile, Key, Value)>,
    deleted: BTreeSet<Profile>,
    /// The project last set or saved. Its config file defines the profiles.
    project: Option<PathBuf>,
}

impl Store {
    pub fn new(profile: Option<String>) -> Self {
        Self {
            first_profile: profile
                .map(|name| name.trim().to_owned())
                .filter(|name| !name.is_empty()),
            environment: Environment::read(|name| std::env::var(name).ok()),
            session_layer: Mutex::default(),
            last_parsed: Mutex::default(),
        }
    }

    /// The folder that `XCPROOF_CWD` puts in place of the working directory.
    pub fn working_folder(&self) -> Option<&Path> {
        self.environment.folder.as_deref()
    }

    /// The project set in this session, whose config file comes before the working directory's.
    pub fn session_project(&self) -> Option<PathBuf> {
        let session_layer = self.session_layer.lock();
        let entries =
            session_layer.selected.as_ref().and_then(|profile| session_layer.profiles.get(profile));
        let own = entries.into_iter().flatten().find(|entry| entry.key.names_project());
        own.and_then(|entry| entry.value.text())
            .map(paths::expand)
            .or_else(|| session_layer.project.clone())
    }

    /// All layers, with `file` as the config file. Other layers' relative paths start at `folder`.
    pub fn load(&self, file: Option<ConfigFile>, folder: &Path) -> Result<Defaults> {
        let config = file.as_ref().map(|file| self.parsed(file)).transpose()?.unwrap_or_default();
        let short = file.as_ref().map_or(Path::new(""), ConfigFile::short).display().to_string();
        let session_layer = self.session_layer.lock();
        let (profile, chooser) =
            match (&session_layer.selected, &self.first_profile, &config.active) {
                (Some(selected), ..) => (selected.clone(), "The session's profile".to_owned()),
                (_, Some(name), _) => (Some(name.clone()), "`--profile`".to_owned()),
                (.., Some((name, line))) => (Some(name.clone()), format!("{short}:{line}")),
                _ => (None, String::new()),
            };
        let disabled_by = match config.disabled {
            Some(disabled) => disabled.then(|| format!("`disableSessionDefaults` in {short}")),
            None => self.environment.disabled_by.clone(),
        };
        let problems =
            config.problems.iter().map(|(line, problem)| format!("{short}:{line}: {problem}."));
        let mut defaults = Defaults {
            problems: problems.chain(self.environment.problems.clone()).collect(),
            profiles: session_layer.overlay(&config, &self.environment),
            folder: folder.to_owned(),
            profile,
            disabled_by,
            file,
            ..Defaults::default()
        };
        defaults.missing_profile =
            defaults.require(&defaults.profile).err().map(|error| format!("{chooser}: {error}"));
        defaults.resolve_conflicts();
        Ok(defaults)
    }

    /// Updates a profile, creating it if needed. A project's path must be absolute. Keys in `saved` are not
    /// kept in memory, so that a later edit of the config file takes effect.
    pub fn set(&self, profile: &Profile, values: Values, saved: &Values) {
        let mut session_layer = self.session_layer.lock();
        session_layer.calls += 1;
        let origin = Origin::Session { call: session_layer.calls };
        let project = values.iter().find(|(key, _)| key.names_project());
        if let Some((key, project)) = project
            && (session_layer.selected.is_none() || saved.contains_key(key))
        {
            session_layer.project = project.text().map(paths::expand);
        }
        if !saved.is_empty() {
            session_layer.deleted.remove(profile);
            session_layer
                .hidden
                .retain(|(owner, key, _)| owner != profile || !saved.contains_key(key));
        }
        let entries = session_layer.profiles.entry(profile.clone()).or_default();
        entries.retain(|entry| !replaces(&values, entry.key));
        let unsaved = values.into_iter().filter(|(key, _)| !saved.contains_key(key));
        entries.extend(unsaved.map(|(key, value)| DefaultEntry {
            key,
            value,
            origin: origin.clone(),
        }));
    }

    pub fn select(&self, profile: Profile) {
        self.session_layer.lock().selected = Some(profile);
    }

    /// Removes keys from every layer of a profile, in memory only.
    pub fn clear(&self, defaults: &Defaults, profile: &Profile, keys: &[Key]) {
        let mut session_layer = self.session_layer.lock();
        if let Some(entries) = session_layer.profiles.get_mut(profile) {
            entries.retain(|entry| !keys.contains(&entry.key));
        }
        let entries = defaults.profiles.get(profile).into_iter().flatten();
        for entry in entries.filter(|entry| keys.contains(&entry.key)) {
            if entry.key.names_project()
                && session_layer
                    .project
                    .as_ref()
                    .is_some_and(|project| paths::real(project) == defaults.path(entry))
            {
                session_layer.project = None;
            }
            if !matches!(entry.origin, Origin::Session { .. }) {
                session_layer.hidden.push((profile.clone(), entry.key, entry.value.clone()));
            }
        }
    }

    /// Empties the global profile, or deletes a named one. Deleting the active profile selects the global
    /// one.
    pub fn delete(&self, defaults: &Defaults, profile: &Profile) {
        self.clear(defaults, profile, &Key::ALL);
        if profile.is_some() {
            let mut session_layer = self.session_layer.lock();
            session_layer.profiles.remove(profile);
            session_layer.deleted.insert(profile.clone());
            if *profile == defaults.profile {
                session_layer.selected = Some(None);
            }
        }
    }

    fn parsed(&self, file: &ConfigFile) -> Result<Arc<Config>> {
        let text = file.read()?;
        let mut last = self.last_parsed.lock();
        if let Some((_, config)) = last.as_ref().filter(|(known, _)| *known == text) {
            return Ok(config.clone());
        }
        let config = Arc::new(parse::parse(&text, &file.path)?);
        *last = Some((text, config.clone()));
        Ok(config)
    }
}

impl SessionLayer {
    fn overlay(
        &self,
        config: &Config,
        environment: &Environment,
    ) -> BTreeMap<Profile, Vec<DefaultEntry>> {
        let mut profiles = config.profiles.clone();
        profiles.entry(None).or_default().extend(environment.entries.iter().cloned());
        profiles.retain(|profile, _| !self.deleted.contains(profile));
        for (profile, key, value) in &self.hidden {
            if let Some(entries) = profiles.get_mut(profile) {
                entries.retain(|entry| entry.key != *key || entry.value != *value);
            }
        }
        for (profile, entries) in &self.profiles {
            profiles.entry(profile.clone()).or_default().extend(entries.iter().cloned());
        }
        profiles
    }
}

/// Whether setting `values` removes an earlier value of `key`.
fn replaces(values: &Values, key: Key) -> bool {
    values.contains_key(&key)
        || key.alternative().is_some_and(|alternative| values.contains_key(&alternative))
}
