//! A project's DerivedData folders, and the result bundles that Xcode keeps in them.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::{APPLE_EPOCH, canonical_project};
use crate::model::{Kind, project_folder};
use crate::os::file::{self, entries};

/// A test run that Xcode recorded, finished or not.
#[derive(Clone, Debug, PartialEq)]
pub struct Candidate {
    pub path: PathBuf,
    pub scheme: Option<String>,
    /// In Unix seconds.
    pub started: Option<f64>,
}

/// The folders whose `info.plist` says that they belong to `project`.
pub fn folders(project: &Path) -> Vec<PathBuf> {
    folders_at_home(project, &std::env::home_dir().unwrap_or_default())
}

/// The runs that began at or after `since`, oldest first. The bundle called `name` is always included, even
/// if it is older or no manifest lists it.
pub fn test_bundles(folders: &[PathBuf], since: f64, name: Option<&OsStr>) -> Vec<Candidate> {
    #[derive(Default, Deserialize)]
    struct Manifest {
        logs: HashMap<String, Entry>,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Entry {
        file_name: Option<PathBuf>,
        #[serde(rename = "schemeIdentifier-schemeName")]
        scheme: Option<String>,
        time_started_recording: Option<f64>,
    }

    let mut candidates: Vec<Candidate> = Vec::new();
    for logs in folders.iter().map(|folder| folder.join("Logs/Test")) {
        let manifest: Manifest =
            file::read_plist(logs.join("LogStoreManifest.plist")).unwrap_or_default();
        for entry in manifest.logs.into_values() {
            let file = entry.file_name.as_deref().and_then(Path::file_name);
            let Some(file) = file else { continue };
            let started = entry.time_started_recording.map(|time| time + APPLE_EPOCH);
            if Some(file) == name || started.is_some_and(|started| started >= since) {
                candidates.push(Candidate { path: logs.join(file), scheme: entry.scheme, started });
            }
        }
        if let Some(path) = name.map(|name| logs.join(name))
            && path.is_dir()
            && !candidates.iter().any(|candidate| candidate.path == path)
        {
            candidates.push(Candidate { path, scheme: None, started: None });
        }
    }
    let start = |candidate: &Candidate| candidate.started.unwrap_or(f64::INFINITY);
    // Bundle names are precise only to the second, so a later run can replace an earlier one. Keep the later.
    candidates.sort_by(|a, b| a.path.cmp(&b.path).then(start(b).total_cmp(&start(a))));
    candidates.dedup_by(|a, b| a.path == b.path);
    candidates.sort_by(|a, b| start(a).total_cmp(&start(b)));
    candidates
}

/// The bundles of test runs, finished or not, whether or not a manifest lists them yet.
pub fn all_test_bundles(folders: &[PathBuf]) -> Vec<PathBuf> {
    folders.iter().flat_map(|folder| entries(folder.join("Logs/Test"))).collect()
}

/// The bundle of the project's latest test run, launch or build, finished or not.
pub fn newest_bundle(project: &Path) -> Option<PathBuf> {
    let folders = folders(project);
    let logs = folders.iter().flat_map(|folder| entries(folder.join("Logs")));
    let bundles = logs.flat_map(entries).filter(|path| file::has_extension(path, "xcresult"));
    // Reading a finished bundle changes its folder's time, but not that of `Info.plist`.
    bundles.max_by_key(|bundle| {
        file::modified(bundle.join("Info.plist")).or_else(|| file::modified(bundle))
    })
}

/// As [`folders`], for the user whose home folder is `home`.
pub fn folders_at_home(project: &Path, home: &Path) -> Vec<PathBuf> {
    #[derive(Deserialize)]
    #[serde(rename_all = "PascalCase")]
    struct Info {
        workspace_path: PathBuf,
    }

    let project = canonical_project(project);
    let belongs = |folder: &PathBuf| {
        file::read_plist(folder.join("info.plist"))
            .is_some_and(|info: Info| canonical_project(&info.workspace_path) == project)
    };
    let mut roots: Vec<PathBuf> = custom_locations(&project, home)
        .map(|location| match location.strip_prefix("~") {
            Ok(rest) => home.join(rest),
            Err(_) => project_folder(&project).join(location),
        })
        .chain([home.join("Library/Developer/Xcode/DerivedData")])
        .filter_map(|root| root.canonicalize().ok())
        .collect();
    roots.sort();
    roots.dedup();
    // Check every folder, since a folder's name depends on the path by which the project was opened.
    let mut folders: Vec<PathBuf> =
        roots.iter().flat_map(|root| entries(root).chain([root.clone()])).filter(belongs).collect();
    folders.sort();
    folders.dedup();
    folders
}

/// Every DerivedData location that a setting names, active or not. `info.plist` decides which folders are the
/// project's.
fn custom_locations(project: &Path, home: &Path) -> impl Iterator<Item = PathBuf> {
    #[derive(Deserialize)]
    struct Settings {
        #[serde(rename = "IDECustomDerivedDataLocation")]
        everywhere: Option<PathBuf>,
        #[serde(rename = "IDEDerivedDataPathOverride")]
        overridden: Option<PathBuf>,
        #[serde(rename = "DerivedDataCustomLocation")]
        for_workspace: Option<PathBuf>,
    }

    let workspace = match Kind::of_bundle(project) {
        Some(Kind::Workspace) => project.to_owned(),
        Some(Kind::Project) => project.join("project.xcworkspace"),
        _ => project.join(".swiftpm/xcode/package.xcworkspace"),
    };
    entries(workspace.join("xcuserdata"))
        .chain([workspace.join("xcshareddata")])
        .map(|folder| folder.join("WorkspaceSettings.xcsettings"))
        .chain([home.join("Library/Preferences/com.apple.dt.Xcode.plist")])
        .filter_map(file::read_plist::<Settings>)
        .flat_map(|each| [each.everywhere, each.overridden, each.for_workspace])
        .flatten()
}
