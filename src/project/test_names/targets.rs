//! Which test targets compile a source file, by the project files and manifests around it.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use crate::apple::project_files::{self, Membership, PackageTargets, Product};
use crate::model::{Kind, Project};
use crate::os::file;
use crate::text::comparable_path;

pub struct Targets<'a> {
    project: &'a Project,
    own_projects: Vec<PathBuf>,
    /// For each file or folder, the targets that list it and whether they hold tests.
    listed: HashMap<String, Vec<(String, bool)>>,
    /// Whether every project file was read, and tells the sources of its targets.
    is_complete: bool,
    folders: HashMap<PathBuf, Folder>,
}

struct Folder {
    package: Option<PackageTargets>,
    has_other_project: bool,
}

impl<'a> Targets<'a> {
    pub fn read(project: &'a Project) -> Self {
        let own_projects = project_files::own_project_paths(&project.path);
        let (mut listed, mut is_complete) = (HashMap::<_, Vec<_>>::new(), true);
        for file in own_projects.iter().map(|path| project_files::read_project(path)) {
            is_complete &= file.as_ref().is_some_and(|file| !file.targets.is_empty());
            for target in file.into_iter().flat_map(|file| file.targets) {
                let is_for_tests = target.product == Product::Tests;
                is_complete &= !(is_for_tests && target.sources.is_empty());
                for path in &target.sources {
                    listed
                        .entry(comparable_path(path))
                        .or_default()
                        .push((target.name.clone(), is_for_tests));
                }
            }
        }
        Self { project, own_projects, listed, is_complete, folders: HashMap::new() }
    }

    pub fn membership(&mut self, file: &Path) -> Membership {
        let mut targets: Vec<&(String, bool)> = Vec::new();
        let paths = file.ancestors().filter(|_| !self.listed.is_empty());
        let mentions = Vec::from_iter(
            paths.filter_map(|path| self.listed.get(&comparable_path(path))).flatten(),
        );
        for &target in &mentions {
            // A file that a target lists inside one of its folders is an exception to that folder.
            if targets.extract_if(.., |other| *other == target).count() == 0 {
                targets.push(target);
            }
        }
        let names =
            Vec::from_iter(targets.iter().filter(|target| target.1).map(|target| target.0.clone()));
        if !names.is_empty() {
            return Membership::TestTargets(names);
        }
        if !mentions.is_empty() {
            return Membership::Elsewhere;
        }
        let (top, is_package) = (self.project.folder(), self.project.kind == Kind::Package);
        let mut is_known = self.is_complete;
        for path in
            file.ancestors().skip(1).take_while(|path| !top.starts_with(path) || *path == top)
        {
            let folder = self
                .folders
                .entry(path.to_owned())
                .or_insert_with(|| Folder::read(path, &self.own_projects));
            is_known &= !folder.has_other_project;
            match folder.package.as_ref().map(|package| package.membership(file)) {
                Some(_) if is_package && path != top => return Membership::Elsewhere,
                Some(Membership::NoTarget) => break,
                Some(membership) => return membership,
                None => {}
            }
        }
        if is_known { Membership::NoTarget } else { Membership::Unknown }
    }
}

impl Folder {
    fn read(path: &Path, own_projects: &[PathBuf]) -> Self {
        Self {
            package: PackageTargets::read(path),
            has_other_project: file::entries(path).any(|entry| {
                Kind::of_bundle(&entry) == Some(Kind::Project) && !own_projects.contains(&entry)
            }),
        }
    }
}
