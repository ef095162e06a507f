//! Reads a project's files directly, which takes milliseconds where `xcodebuild` takes seconds. A missing or
//! unreadable file gives no result, and the caller then asks `xcodebuild`.

mod imports;
mod launch;
mod manifest;
mod package_targets;
mod paths;
mod pbxproj;
mod project;
mod scheme;
mod spec;
mod xcconfig;
mod xcproj;

use std::path::{Path, PathBuf};

use crate::model::{Kind, project_folder};
use crate::os::cache;
use crate::os::file::{self, read_text};
pub use launch::RunAction;
pub use manifest::Manifest;
pub use package_targets::{Membership, PackageTargets};
pub use paths::normalized;
pub use project::{Product, ProjectFile, Target};
pub use scheme::{Reference, Scheme};
pub use spec::{SourceRule, Spec, is_spec_name, specs_in};

/// Folders that hold the projects of dependency managers.
const DEPENDENCY_FOLDERS: [&str; 5] =
    ["Pods", "Carthage", "node_modules", ".build", "SourcePackages"];

/// The schemes on disk of a workspace, project or package folder. Xcode may create more on its own.
pub fn schemes(container: &Path) -> Vec<Scheme> {
    let files = scheme_files(container).into_iter();
    files.filter_map(|(owner, file)| Scheme::read(&owner, &file)).collect()
}

pub fn scheme(container: &Path, name: &str) -> Option<Scheme> {
    let mut files = scheme_files(container).into_iter();
    let (owner, file) =
        files.find(|(_, file)| file.file_stem().is_some_and(|stem| stem == name))?;
    Scheme::read(&owner, &file)
}

/// The container itself, then the projects and packages that it lists if it is a workspace.
pub fn members(container: &Path) -> Vec<PathBuf> {
    let mut members = vec![container.to_owned()];
    let text = file::read_to_string(container.join("contents.xcworkspacedata")).unwrap_or_default();
    let Ok(contents) = roxmltree::Document::parse(&text) else {
        return members;
    };
    let top = project_folder(container);
    for file in contents.descendants().filter(|node| node.has_tag_name("FileRef")) {
        let mut locations: Vec<&str> =
            file.ancestors().filter_map(|node| node.attribute("location")).collect();
        locations.reverse();
        let path = locations.iter().fold(top.to_owned(), |group, location| {
            match location.split_once(':') {
                Some(("group", path)) => group.join(path),
                Some((_, path)) => top.join(path),
                None => group,
            }
        });
        if is_project(&path) || path.join("Package.swift").exists() {
            members.push(normalized(&path));
        }
    }
    members
}

/// The `.xcodeproj` files among the [`members`] that no dependency manager made.
pub fn own_projects(container: &Path) -> Vec<ProjectFile> {
    own_project_paths(container).iter().filter_map(|path| read_project(path)).collect()
}

pub fn own_project_paths(container: &Path) -> Vec<PathBuf> {
    let mut members = members(container);
    members.retain(|member| is_project(member) && !is_dependency(member, container));
    members
}

/// An `.xcodeproj` in either format.
pub fn read_project(project: &Path) -> Option<ProjectFile> {
    match read_text(project.join("project.xcproj")) {
        Some(text) => xcproj::parse(&text, project),
        None => pbxproj::parse(&read_text(project.join("project.pbxproj"))?, project),
    }
}

/// Git leaves an `.xcodeproj` folder behind when it ignores or removes only the file inside.
pub fn has_project_file(project: &Path) -> bool {
    ["project.pbxproj", "project.xcproj"].iter().any(|name| project.join(name).exists())
}

pub fn is_dependency(member: &Path, container: &Path) -> bool {
    let inside = member.strip_prefix(project_folder(container)).unwrap_or(Path::new(""));
    inside.iter().any(|name| DEPENDENCY_FOLDERS.iter().any(|folder| name == *folder))
}

/// Changes whenever one of the files that define the container's schemes and targets does.
pub fn fingerprint(container: &Path) -> String {
    let definitions = members(container).into_iter().flat_map(|member| {
        ["project.pbxproj", "project.xcproj", "contents.xcworkspacedata", "Package.swift"]
            .map(|name| member.join(name))
    });
    let files = definitions.chain(scheme_files(container).into_iter().map(|(_, file)| file));
    let stamps: Vec<_> = files
        .map(|file| (file.metadata().ok().map(|file| (file.len(), file.modified().ok())), file))
        .collect();
    cache::name_for(stamps)
}

/// Each scheme file that Xcode shows this user, paired with the member that holds it.
pub fn scheme_files(container: &Path) -> Vec<(PathBuf, PathBuf)> {
    let user = std::env::var("USER").unwrap_or_default();
    let mut found = Vec::new();
    for member in members(container) {
        let data = if Kind::of_bundle(&member).is_some() {
            member.clone()
        } else {
            member.join(".swiftpm/xcode")
        };
        for folder in ["xcshareddata".to_owned(), format!("xcuserdata/{user}.xcuserdatad")] {
            let mut files = Vec::from_iter(file::entries(data.join(folder).join("xcschemes")));
            files.retain(|path| file::has_extension(path, "xcscheme"));
            files.sort();
            found.extend(files.into_iter().map(|file| (member.clone(), file)));
        }
    }
    found
}

fn is_project(path: &Path) -> bool {
    Kind::of_bundle(path) == Some(Kind::Project)
}
