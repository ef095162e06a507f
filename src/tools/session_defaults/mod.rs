//! The tools that set, show and clear defaults and switch profiles.

mod args;
mod listing;

use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, ensure};

use crate::project::defaults::{
    self, Change, ConfigFile, Defaults, Key, Origin, Profile, Value, Values,
};
use crate::request::{
    ProjectAndDefaults, absolute_path, find_project_and_defaults, find_unnamed_project,
};
use crate::session::Session;
pub use args::{ClearArgs, SetArgs, ShowArgs, UseProfileArgs};

const MAX_PROFILE_BYTES: usize = 200;

/// Changes nothing unless all of it can be done.
pub fn set(session: &Session, args: SetArgs) -> Result<String> {
    let mut values = args.values()?;
    let project = anchor_paths(session, &mut values);
    let located = find_unnamed_project(
        session,
        project.clone().or(session.defaults.session_project()).as_deref(),
    )?;
    let named = profile_named(args.profile)?;
    let profile = named.clone().or(located.defaults.profile.clone());
    if !args.create_if_not_exists {
        let exists = located.defaults.require(&profile);
        exists.map_err(|error| {
            anyhow!("{error} Pass `createIfNotExists: true` to create the profile.")
        })?;
    }
    let mut heading = "Set for this session.".to_owned();
    let mut saved = Values::new();
    if args.persist {
        ensure!(
            named.is_some() || !values.is_empty(),
            "Nothing was saved: `persist` saves the keys given in the same call. Give them again."
        );
        let change =
            Change { profile: profile.clone(), values: values.clone(), activate: named.is_some() };
        heading = save(session, &located, project, change)?;
        saved.clone_from(&values);
    }
    if named.is_some() {
        session.defaults.select(profile.clone());
    }
    session.defaults.set(&profile, values, &saved);
    listing::active(session, &heading)
}

pub fn show(session: &Session, _: ShowArgs) -> Result<String> {
    listing::all(session)
}

pub fn clear(session: &Session, args: ClearArgs) -> Result<String> {
    let defaults = find_project_and_defaults(session, None)?.defaults;
    let named = profile_named(args.profile)?;
    defaults.require(&named)?;
    let profile = named.clone().or(defaults.profile.clone());
    if args.all {
        ensure!(
            named.is_none() && args.keys.is_none(),
            "`all` cannot be combined with `keys` or `profile`"
        );
        for profile in defaults.profiles().chain([&profile]) {
            session.defaults.delete(&defaults, profile);
        }
    } else if let Some(names) = args.keys {
        let keys = names.iter().map(|name| Key::named(name));
        session.defaults.clear(&defaults, &profile, &keys.collect::<Result<Vec<_>>>()?);
    } else {
        session.defaults.delete(&defaults, &profile);
    }
    listing::active(session, "Cleared for this session; no file was changed.")
}

pub fn use_profile(session: &Session, args: UseProfileArgs) -> Result<String> {
    let located = find_project_and_defaults(session, None)?;
    let named = profile_named(args.profile)?;
    ensure!(named.is_none() || !args.global, "Give either `profile` or `global: true`, not both");
    let is_switch = named.is_some() || args.global;
    let profile = if is_switch { named } else { located.defaults.profile.clone() };
    located.defaults.require(&profile)?;
    let mut heading = String::new();
    if args.persist {
        let change = Change { profile: profile.clone(), values: Values::new(), activate: true };
        heading = save(session, &located, None, change)?;
        let unsaved = session_only_keys(&located.defaults, &profile);
        if !unsaved.is_empty() {
            heading += &format!(
                " Only the choice of profile was saved. To save {} too, call `session_set_defaults` with `persist`.",
                unsaved.join(", ")
            );
        }
    }
    if is_switch {
        session.defaults.select(profile);
    }
    listing::active(session, &heading)
}

/// Makes paths absolute, so that they keep their meaning, and returns the project's.
fn anchor_paths(session: &Session, values: &mut Values) -> Option<PathBuf> {
    let mut project = None;
    for (key, value) in values.iter_mut().filter(|(key, _)| key.is_path()) {
        let path = absolute_path(session, value.text().unwrap_or_default());
        *value = Value::Text(path.to_string_lossy().into_owned());
        if key.names_project() {
            project.get_or_insert(path);
        }
    }
    project
}

fn profile_named(name: Option<String>) -> Result<Profile> {
    let Some(name) = name.as_deref().map(str::trim) else {
        return Ok(None);
    };
    ensure!(
        (1..=MAX_PROFILE_BYTES).contains(&name.len()) && !name.contains(char::is_control),
        "`profile` must be a name of 1 to {MAX_PROFILE_BYTES} bytes, on one line"
    );
    Ok(Some(name.to_owned()))
}

fn session_only_keys(defaults: &Defaults, profile: &Profile) -> Vec<String> {
    let unsaved =
        defaults.all_stored(profile).filter(|entry| matches!(entry.origin, Origin::Session { .. }));
    unsaved.map(|entry| format!("`{}`", entry.key)).collect()
}

fn save(
    session: &Session,
    located: &ProjectAndDefaults,
    project: Option<PathBuf>,
    change: Change,
) -> Result<String> {
    let place = match &located.defaults.file {
        Some(place) => place.clone(),
        None => {
            let project = project.filter(|path| path.exists());
            let found = located.project.as_ref().ok().map(|project| project.path.clone());
            ConfigFile::for_new(project.or(found).as_deref(), &absolute_path(session, "."))?
        }
    };
    defaults::persist(&place, change).context("Nothing was changed")?;
    Ok(format!("Saved in {}.", place.path.display()))
}
