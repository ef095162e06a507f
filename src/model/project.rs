//! A workspace, project or package.

use std::path::{Path, PathBuf};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Project {
    /// Canonical. For a package, its folder.
    pub path: PathBuf,
    pub kind: Kind,
}

/// In order of preference.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Workspace,
    Project,
    Package,
}

impl Kind {
    /// `None` for a package, whose folder can have any name.
    pub fn of_bundle(path: &Path) -> Option<Self> {
        match path.extension()?.to_str()? {
            "xcworkspace" => Some(Self::Workspace),
            "xcodeproj" => Some(Self::Project),
            _ => None,
        }
    }
}

impl Project {
    /// Where commands run, and what paths in reports are relative to.
    pub fn folder(&self) -> &Path {
        project_folder(&self.path)
    }
}

/// The folder that holds a project or workspace. A package is its own folder.
pub fn project_folder(project: &Path) -> &Path {
    project.parent().filter(|_| Kind::of_bundle(project).is_some()).unwrap_or(project)
}

/// `file` as messages give it: from the folder of `project`, if it lies there.
pub fn relative_name(file: &Path, project: &Path) -> String {
    file.strip_prefix(project_folder(project)).unwrap_or(file).display().to_string()
}
