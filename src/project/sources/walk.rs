//! Lists the source files in a project's folders.

use std::collections::HashMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use walkdir::{DirEntry, WalkDir};

use crate::os::file::has_extension;
use crate::project::is_linked_worktree;

/// Resources are left out, because Xcode and tests write them.
const SOURCE_EXTENSIONS: &str =
    "swift m mm h hh hpp c cc cpp cxx metal modulemap storyboard xib xcconfig";
/// The files besides sources that decide what is built or tested.
const DEFINING_EXTENSIONS: &str = "pbxproj xcproj xcworkspacedata xcscheme xctestplan";
const BUNDLE_EXTENSIONS: &str =
    "app framework xcframework xcassets xcarchive xcresult xcodeproj xcworkspace noindex";
const DEPENDENCY_FOLDERS: &str = "Pods Carthage node_modules SourcePackages DerivedData";
/// Skipped only at the top level. Deeper down, these are also names of modules and features.
const TOP_BUILD_FOLDERS: &str = "build Build target";

/// Differs after any write, even one that sets the modification time back.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp {
    pub modified: SystemTime,
    status_changed: (i64, i64),
    bytes: u64,
}

pub type Stamps = HashMap<PathBuf, Stamp>;

/// Reading the stamps takes most of the time, so all cores share it.
pub fn stamps(roots: &[PathBuf]) -> Stamps {
    sources(roots).into_par_iter().filter_map(|path| stamp(&path).map(|it| (path, it))).collect()
}

/// A root may also be a single file.
pub fn sources(roots: &[PathBuf]) -> Vec<PathBuf> {
    let is_file = |entry: &DirEntry| entry.file_type().is_file() || entry.path().is_file();
    let walk = |root| WalkDir::new(root).into_iter().filter_entry(|entry| !is_skipped(entry));
    let entries = roots.iter().flat_map(walk).flatten();
    let files = entries.filter(|entry| is_source(entry.path()) && is_file(entry));
    files.map(DirEntry::into_path).collect()
}

pub fn sorted(paths: impl IntoIterator<Item = PathBuf>) -> Vec<PathBuf> {
    let mut paths = Vec::from_iter(paths);
    paths.sort_unstable_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
    paths
}

pub fn is_source(path: &Path) -> bool {
    has_extension(path, SOURCE_EXTENSIONS)
}

pub fn stamp(path: &Path) -> Option<Stamp> {
    let file = path.metadata().ok()?;
    Some(Stamp {
        modified: file.modified().ok()?,
        status_changed: (file.ctime(), file.ctime_nsec()),
        bytes: file.len(),
    })
}

fn is_skipped(entry: &DirEntry) -> bool {
    if entry.depth() == 0 {
        return false;
    }
    let name = entry.file_name().to_string_lossy();
    let is_among = |names: &str| names.split(' ').any(|each| each == name);
    name.starts_with('.')
        || entry.file_type().is_dir()
            && (is_among(DEPENDENCY_FOLDERS)
                || entry.depth() == 1 && is_among(TOP_BUILD_FOLDERS)
                || has_extension(entry.path(), BUNDLE_EXTENSIONS)
                || is_linked_worktree(entry.path()))
}

/// Xcode keeps its own state in `xcuserdata` and `.swiftpm`.
pub fn is_defining(path: &Path) -> bool {
    has_extension(path, DEFINING_EXTENSIONS)
        && !path.iter().any(|name| name == "xcuserdata" || name == ".swiftpm")
}
