//! The schemes of a container, those that Xcode makes up included, with what each builds and tests.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::scheme_info::{Index, Role, SchemeInfo};
use crate::apple::project_files::{self, Manifest, ProjectFile, Scheme, Target};
use crate::model::{Kind, Platform, Project};
use crate::project::Preparation;

#[derive(Clone, Debug)]
pub struct Catalog {
    pub(super) container: Project,
    pub(super) entries: Vec<SchemeInfo>,
    pub projects: Vec<ProjectFile>,
    /// The container if it is a package, or the packages that a workspace lists.
    pub(super) packages: Vec<Manifest>,
    /// The project and scheme files that cannot be read.
    pub(super) damaged: Vec<PathBuf>,
}

impl Catalog {
    pub fn read(container: &Project) -> Self {
        let path = &container.path;
        let mut catalog = Self {
            container: container.clone(),
            entries: Vec::new(),
            projects: Vec::new(),
            packages: Vec::new(),
            damaged: Vec::new(),
        };
        for project in project_files::own_project_paths(path) {
            match project_files::read_project(&project) {
                Some(file) => catalog.projects.push(file),
                None => catalog
                    .damaged
                    .extend(project_files::has_project_file(&project).then_some(project)),
            }
        }
        let is_own = |member: &Path| !project_files::is_dependency(member, path);
        let members = project_files::members(path);
        // Reading the sources of every package in a workspace would take too long.
        let read = match container.kind {
            Kind::Package => Manifest::read_with_imports,
            _ => Manifest::read,
        };
        catalog.packages =
            members.iter().filter(|each| is_own(each)).filter_map(|each| read(each)).collect();

        let mut index = Index::new(container, &catalog.projects);
        let mut entries = Vec::new();
        for (owner, file) in
            project_files::scheme_files(path).into_iter().filter(|(owner, _)| is_own(owner))
        {
            entries.push(match Scheme::read(&owner, &file) {
                Some(scheme) => index.entry_of_file(&scheme),
                None => {
                    let name = file.file_stem().unwrap_or_default().to_string_lossy().into_owned();
                    catalog.damaged.push(file);
                    SchemeInfo { has_file: true, ..index.entry(name, &owner) }
                }
            });
        }
        let covered = HashSet::<String>::from_iter(
            entries
                .iter()
                .filter(|entry| !entry.is_auxiliary)
                .filter_map(|entry| entry.main_target.clone()),
        );
        for project in &catalog.projects {
            let targets = project.targets.iter().filter(|target| !covered.contains(&target.name));
            entries.extend(targets.filter_map(|target| index.entry_of_target(project, target)));
        }
        entries
            .extend(catalog.packages.iter().flat_map(|package| index.entries_of_package(package)));
        let mut seen = HashSet::new();
        entries.retain(|entry| seen.insert(entry.name.clone()));
        catalog.entries = entries;
        catalog
    }

    /// Corrects the catalog by the schemes that Xcode really has.
    pub fn keep_listed(&mut self, listed: &[String]) {
        let mut known = HashMap::<String, SchemeInfo>::from_iter(
            self.entries.drain(..).map(|entry| (entry.name.clone(), entry)),
        );
        let index = Index::new(&self.container, &[]);
        let mut seen = HashSet::new();
        let entry = |name: &String| {
            known.remove(name).unwrap_or_else(|| index.entry(name.clone(), &self.container.path))
        };
        self.entries = listed.iter().filter(|&name| seen.insert(name)).map(entry).collect();
    }

    /// Whether `scheme` is in a file. Only Xcode knows for certain which others it makes up.
    pub fn has_file(&self, scheme: &str) -> bool {
        self.entry(scheme).is_some_and(|entry| entry.has_file)
    }

    /// Whether the default plan of `scheme` has tests, if the files tell.
    pub fn has_tests(&self, scheme: &str) -> Option<bool> {
        self.entry(scheme)?.has_tests
    }

    pub fn describes_a_scheme(&self) -> bool {
        self.entries.iter().any(|entry| entry.role != Role::Unknown)
    }

    /// Whether asking Xcode for its schemes could settle a choice that the files leave open.
    pub fn is_partial(&self) -> bool {
        !self.damaged.is_empty()
            || self.container.kind == Kind::Package
            || !self.entries.iter().any(|entry| entry.has_file)
    }

    /// The platform that `scheme` is for, if the files tell.
    pub fn platform(&self, scheme: &str) -> Option<Platform> {
        self.simulated_platform(scheme).or(self.entry(scheme)?.platforms.first().copied())
    }

    /// For a scheme of a package that cannot be built for macOS.
    pub fn simulated_platform(&self, scheme: &str) -> Option<Platform> {
        match self.container.kind {
            Kind::Package => self.packages.first()?.simulated_platform(),
            _ => self.entry(scheme)?.simulated_platform,
        }
    }

    /// What must be generated or installed before `scheme`, or any scheme, can be built.
    pub(super) fn preparation(
        &self,
        scheme: Option<&str>,
        with_tests: bool,
    ) -> Option<Preparation> {
        if self.container.kind == Kind::Package {
            return None;
        }
        let entry =
            scheme.and_then(|name| self.entry(name)).filter(|entry| entry.role != Role::Unknown);
        let used = entry.map(|entry| {
            let tests = entry.test_targets.iter().filter(|_| with_tests);
            self.with_dependencies(entry.built_targets.iter().chain(tests))
        });
        Preparation::of(&self.container.path, &self.projects, used.as_ref())
    }

    pub(super) fn entry(&self, name: &str) -> Option<&SchemeInfo> {
        self.entries.iter().find(|entry| entry.name == name)
    }

    pub fn targets(&self) -> impl Iterator<Item = &Target> {
        self.projects.iter().flat_map(|project| &project.targets)
    }

    fn with_dependencies<'a>(
        &'a self,
        targets: impl Iterator<Item = &'a String>,
    ) -> HashSet<&'a str> {
        let by_name =
            HashMap::<_, _>::from_iter(self.targets().map(|target| (&target.name, target)));
        let (mut pending, mut all) = (Vec::from_iter(targets), HashSet::new());
        while let Some(name) = pending.pop() {
            if all.insert(name.as_str()) {
                pending
                    .extend(by_name.get(name).into_iter().flat_map(|target| &target.dependencies));
            }
        }
        all
    }
}
