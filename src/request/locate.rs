//! Finds the project that a call means, and its config file.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};

use crate::apple::project_files;
use crate::model::{Kind, Project, project_folder};
use crate::project::defaults::{self, ConfigFile, DefaultEntry, Defaults, Key, Origin};
use crate::project::{NoProject, checkout_root, has_linked_worktrees};
use crate::session::Session;

/// The defaults in force. They can be shown and changed even when there is no project.
pub struct ProjectAndDefaults {
    pub defaults: Defaults,
    pub project: Result<Project>,
}

impl ProjectAndDefaults {
    pub(super) fn complete(self) -> Result<(Defaults, Project)> {
        require_profile(&self.defaults)?;
        Ok((self.defaults, self.project?))
    }
}

/// The project that `named` or, without it, the defaults and the search folders point to.
/// Every forwarded call comes through here, so it has to be quick.
pub fn find_project(session: &Session, named: Option<&str>) -> Result<Project> {
    let located = match named.map(|named| absolute_path(session, named)) {
        Some(path) if project_folder(&path) != path => return Project::find(&path),
        Some(path) => find_named_project(session, &path)?,
        None => find_project_and_defaults(session, None)?,
    };
    Ok(located.complete()?.1)
}

/// Fails only when the config file cannot be read.
pub fn find_project_and_defaults(
    session: &Session,
    named: Option<&str>,
) -> Result<ProjectAndDefaults> {
    match named {
        Some(named) => find_named_project(session, &absolute_path(session, named)),
        None => find_unnamed_project(session, session.defaults.session_project().as_deref()),
    }
}

/// For a call that names no project. The config file of `preferred`, if it has one, comes first.
pub fn find_unnamed_project(
    session: &Session,
    preferred: Option<&Path>,
) -> Result<ProjectAndDefaults> {
    let preferred = preferred.and_then(ConfigFile::find);
    let mut first_miss = None;
    for start in search_folders(session) {
        let folder = project_folder(&start);
        let file = preferred.clone().or_else(|| ConfigFile::find(folder));
        let defaults = session.defaults.load(file, folder)?;
        let project = match (defaults.project(), &preferred) {
            (Some(entry), _) => default_project(&defaults, entry),
            (None, Some(file)) if ConfigFile::find(folder).as_ref() != Some(file) => {
                Project::find(&file.base)
            }
            (None, _) => Project::find(&start),
        };
        let located = ProjectAndDefaults { defaults, project };
        match &located.project {
            Err(error) if error.is::<NoProject>() => drop(first_miss.get_or_insert(located)),
            _ => return with_project_config(session, located, folder),
        }
    }
    first_miss.context("There is no folder to search for a project")
}

/// An absolute path for one that a call gave.
pub fn absolute_path(session: &Session, named: &str) -> PathBuf {
    let named = defaults::expand_path(named);
    if named.is_absolute() {
        return named;
    }
    let search_folders = search_folders(session);
    let mut places = search_folders.iter().map(|start| project_folder(start).join(&named));
    let first = places.clone().next();
    places.find(|place| place.exists()).or(first).unwrap_or(named.clone())
}

pub fn require_profile(defaults: &Defaults) -> Result<()> {
    match &defaults.missing_profile {
        Some(problem) if defaults.disabled_by.is_none() => bail!("{problem}"),
        _ => Ok(()),
    }
}

/// Drops the defaults that were set for another project. Returns a note that lists them.
pub(super) fn drop_other_projects_defaults(
    defaults: &mut Defaults,
    project: &Project,
) -> Option<String> {
    let keys = [Key::Scheme, Key::TestPlan, Key::BundleId, Key::DerivedDataPath];
    let entries = keys.into_iter().filter_map(|key| defaults.get(key));
    let foreign: Vec<(Key, PathBuf)> = entries
        .filter_map(|entry| Some((entry.key, other_owner(defaults, entry, project)?)))
        .collect();
    let mut names = Vec::new();
    for (key, _) in &foreign {
        defaults.mark_unused(*key, "it is another project's");
        names.push(format!("`{key}`"));
    }
    let (_, owner) = foreign.first()?;
    Some(format!("Not applied, being defaults for {}: {}.", owner.display(), names.join(", ")))
}

/// The project or checkout that `entry` is meant for, unless it suits `project` too.
fn other_owner(defaults: &Defaults, entry: &DefaultEntry, project: &Project) -> Option<PathBuf> {
    let owner = owner(defaults, entry).filter(|owner| owner != project);
    if entry.key == Key::DerivedDataPath {
        // Two checkouts that shared a DerivedData folder would corrupt each other's builds.
        let path = defaults.path(entry);
        let holder = checkout_root(&path).filter(|&holder| {
            Some(holder) != checkout_root(&project.path) && has_linked_worktrees(holder)
        });
        let owner = owner.filter(|owner| owner.folder() != project.folder());
        return owner.map(|owner| owner.path).or(holder.map(Path::to_owned));
    }
    let owner = owner.filter(|owner| !is_same_project(owner, project))?;
    let scheme =
        defaults.text(Key::Scheme).and_then(|name| project_files::scheme(&project.path, name));
    scheme.is_none().then_some(owner.path)
}

fn search_folders(session: &Session) -> Vec<PathBuf> {
    let mut search_folders = session.search_folders();
    if let (None, Some(folder)) = (&session.settings.project, session.defaults.working_folder()) {
        search_folders.insert(0, folder.to_owned());
    }
    search_folders
}

fn find_named_project(session: &Session, path: &Path) -> Result<ProjectAndDefaults> {
    let search_folders = search_folders(session);
    let folder = search_folders.first().map_or(path, |start| project_folder(start));
    let defaults = session.defaults.load(ConfigFile::find(path), folder)?;
    // A call that names a folder leaves the choice among its projects to the defaults.
    let folder_named = path.canonicalize().ok().filter(|path| project_folder(path) == path);
    let candidates = [defaults.project(), defaults.project_in_file()];
    let inside = folder_named.and_then(|named| {
        let mut projects = candidates
            .into_iter()
            .flatten()
            .filter_map(|entry| default_project(&defaults, entry).ok());
        projects.find(|project| {
            let is_below = project.path.starts_with(&named)
                && checkout_root(&project.path) == checkout_root(&named);
            project.folder() == named || is_below && !named.join("Package.swift").exists()
        })
    });
    let project = inside.map_or_else(|| Project::find(path), Ok);
    let own = project.as_ref().ok().and_then(|project| ConfigFile::find(&project.path));
    let defaults = match own {
        Some(own) if defaults.file.is_none() => session.defaults.load(Some(own), folder)?,
        _ => defaults,
    };
    Ok(ProjectAndDefaults { defaults, project })
}

/// Switches to the project's own config file, if it has one and lies outside `folder` or below it, as in
/// `ios/`.
fn with_project_config(
    session: &Session,
    found: ProjectAndDefaults,
    folder: &Path,
) -> Result<ProjectAndDefaults> {
    let entry = found.defaults.project();
    let is_files_choice = entry.is_some_and(|entry| matches!(entry.origin, Origin::File { .. }));
    let own = match &found.project {
        Ok(project) if !is_files_choice && !folder.starts_with(project.folder()) => {
            ConfigFile::find(project.folder())
        }
        _ => None,
    };
    if own.is_none() || own == found.defaults.file {
        return Ok(found);
    }
    let defaults = session.defaults.load(own, folder)?;
    let project =
        defaults.project().map_or(found.project, |entry| default_project(&defaults, entry));
    Ok(ProjectAndDefaults { defaults, project })
}

fn default_project(defaults: &Defaults, entry: &DefaultEntry) -> Result<Project> {
    let path = defaults.project_path(entry)?;
    // The path is canonical already, so the usual case needs no search.
    let kind = Kind::of_bundle(&path).filter(|_| !path.ends_with("project.xcworkspace"));
    if let Some(kind) = kind.filter(|_| path.is_dir()) {
        return Ok(Project { path, kind });
    }
    // Turn the error into text, so that callers do not see `NoProject` and search on past a broken default.
    Project::find(&path).map_err(|error| {
        anyhow!("The default `{}` ({}): {error:#}", entry.key, defaults.origin(entry))
    })
}

/// The project that an entry was written for, if it was for one.
fn owner(defaults: &Defaults, entry: &DefaultEntry) -> Option<Project> {
    match (defaults.project_of_layer(&entry.origin), &entry.origin) {
        (Some(project), _) => default_project(defaults, project).ok(),
        (None, Origin::File { .. }) => Project::find(&defaults.file.as_ref()?.base).ok(),
        (None, _) => None,
    }
}

/// Whether these are one project in two checkouts, or a project and its workspace.
fn is_same_project(a: &Project, b: &Project) -> bool {
    fn within(project: &Project) -> Option<&Path> {
        project.path.strip_prefix(checkout_root(&project.path)?).ok()
    }
    match (a.kind, b.kind) {
        (Kind::Package, Kind::Package) => within(a).is_some() && within(a) == within(b),
        (Kind::Package, _) | (_, Kind::Package) => false,
        _ => {
            a.folder() == b.folder() && a.kind != b.kind || a.path.file_stem() == b.path.file_stem()
        }
    }
}
