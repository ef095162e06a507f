//! The schemes of a container, those that Xcode makes up included, with what each builds and tests.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use crate::apple::project_files::{
    self, Manifest, Product, ProjectFile, Reference, Scheme, Target,
};
use crate::model::{Kind, Platform, Project};
use crate::project::{Preparation, names};

#[derive(Clone, Debug)]
pub struct Catalog {
    pub(super) container: Project,
    pub(super) entries: Vec<Entry>,
    pub projects: Vec<ProjectFile>,
    /// The container if it is a package, or the packages that a workspace lists.
    pub(super) packages: Vec<Manifest>,
    /// The project and scheme files that cannot be read.
    pub(super) damaged: Vec<PathBuf>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Entry {
    pub name: String,
    pub has_file: bool,
    pub role: Role,
    pub is_auxiliary: bool,
    /// The target that it launches or builds first.
    pub main_target: Option<String>,
    /// Empty when unknown.
    pub platforms: Vec<Platform>,
    /// For a scheme of a package that cannot be built for the Mac.
    pub simulated_platform: Option<Platform>,
    pub runs_debug: bool,
    pub built_targets: Vec<String>,
    /// Those of every plan.
    pub test_targets: Vec<String>,
    /// Whether its default plan has tests, if the files tell.
    pub has_tests: Option<bool>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Role {
    /// An app that is not embedded in another.
    App,
    /// A library, a tool or a product of a package.
    Library,
    /// An extension, an embedded app or a script.
    Part,
    Tests,
    #[default]
    Unknown,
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
                    Entry { has_file: true, ..index.entry(name, &owner) }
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
        let mut known = HashMap::<String, Entry>::from_iter(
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

    pub(super) fn entry(&self, name: &str) -> Option<&Entry> {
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

/// Resolves the targets that schemes refer to.
struct Index<'a> {
    container: &'a Project,
    /// By project and name.
    targets: HashMap<&'a Path, HashMap<&'a str, &'a Target>>,
    embedded_apps: HashSet<&'a str>,
    has_test_targets: bool,
    manifests: HashMap<PathBuf, Option<Manifest>>,
}

impl<'a> Index<'a> {
    fn new(container: &'a Project, projects: &'a [ProjectFile]) -> Self {
        let all = || projects.iter().flat_map(|project| &project.targets);
        let by_name = |project: &'a ProjectFile| {
            project.targets.iter().map(|target| (target.name.as_str(), target)).collect()
        };
        let apps = all().filter(|target| target.product == Product::App);
        Self {
            container,
            targets: projects
                .iter()
                .map(|project| (project.path.as_path(), by_name(project)))
                .collect(),
            embedded_apps: apps.flat_map(|app| &app.dependencies).map(String::as_str).collect(),
            has_test_targets: all().any(|target| target.product == Product::Tests),
            manifests: HashMap::new(),
        }
    }

    /// What the name and the place of a scheme tell. In a project that is itself an example, none is one.
    fn entry(&self, name: String, owner: &Path) -> Entry {
        let own_name = names::name_of(&self.container.path);
        let is_auxiliary = match names::is_auxiliary(&own_name) {
            true => names::is_for_tests(&name) && name != own_name,
            false => {
                names::is_auxiliary(&name)
                    || names::is_auxiliary_path(owner, self.container.folder())
            }
        };
        Entry {
            platforms: Vec::from_iter(names::platform(&name)),
            name,
            is_auxiliary,
            ..Entry::default()
        }
    }

    fn entry_of_file(&mut self, scheme: &Scheme) -> Entry {
        let is_built = |each: &&Reference| {
            self.target(each).is_none_or(|target| target.product != Product::Tests)
        };
        let built = Vec::from_iter(scheme.built.iter().filter(is_built).chain(&scheme.runnable));
        let main = scheme.runnable.as_ref().or(built.first().copied());
        let tested = scheme.tested(None).map(|tested| self.existing(tested));
        let mut all_tested = tested.clone().unwrap_or_default();
        for plan in scheme.plans.iter().filter(|&plan| Some(plan) != scheme.plan(None)) {
            all_tested.extend(self.existing(plan.tested().unwrap_or_default()));
        }
        let is_open = scheme.has_automatic_plan && scheme.plans.is_empty() && self.has_test_targets;
        let mut entry = Entry {
            has_file: true,
            runs_debug: scheme.run_configuration.as_deref() == Some("Debug"),
            built_targets: built.iter().map(|each| each.target.clone()).collect(),
            has_tests: tested.map(|tested| !tested.is_empty()).filter(|&has| has || !is_open),
            test_targets: all_tested.iter().map(|each| each.target.clone()).collect(),
            ..self.entry(scheme.name.clone(), main.map_or(&scheme.owner, |main| &main.container))
        };
        if let Some(subject) = main.or(all_tested.first()) {
            if let Some(target) = self.target(subject) {
                self.describe(&mut entry, target);
            } else if let Some(package) = self.manifest(&subject.container) {
                entry.role = if main.is_some() { Role::Library } else { Role::Tests };
                entry.simulated_platform = package.simulated_platform();
            }
        }
        if scheme.is_for_extension {
            (entry.role, entry.main_target) = (Role::Part, None);
        }
        entry
    }

    /// The scheme that Xcode makes up for a target, which runs the test targets that belong to it.
    fn entry_of_target(&self, project: &ProjectFile, target: &Target) -> Option<Entry> {
        let mut entry = self.entry(target.name.clone(), &project.path);
        self.describe(&mut entry, target);
        entry.built_targets = vec![target.name.clone()];
        entry.has_tests = (!self.has_test_targets).then_some(false);
        (entry.role != Role::Tests).then_some(entry)
    }

    /// A package opened alone has one scheme for all of it. In a workspace, each product and test target has one.
    fn entries_of_package(&self, package: &Manifest) -> Vec<Entry> {
        let entry = |name: String, role, test_targets: Vec<String>| Entry {
            role,
            simulated_platform: package.simulated_platform(),
            has_tests: Some(!test_targets.is_empty()),
            test_targets,
            ..self.entry(name, &package.folder)
        };
        if self.container.kind == Kind::Package {
            let suffix = if package.products.len() == 1 { "" } else { "-Package" };
            let whole = package.name.iter().map(|name| Entry {
                has_tests: package.has_tests().then_some(true),
                ..entry(
                    format!("{name}{suffix}"),
                    Role::Library,
                    package.test_targets().cloned().collect(),
                )
            });
            return whole.collect();
        }
        let products =
            package.products.iter().map(|name| entry(name.clone(), Role::Library, Vec::new()));
        let tests =
            package.test_targets().map(|name| entry(name.clone(), Role::Tests, vec![name.clone()]));
        products.chain(tests).collect()
    }

    fn describe(&self, entry: &mut Entry, target: &Target) {
        entry.role = match target.product {
            Product::App if !self.embedded_apps.contains(target.name.as_str()) => Role::App,
            Product::App | Product::Other => Role::Part,
            Product::Library | Product::Tool => Role::Library,
            Product::Tests => Role::Tests,
        };
        entry.main_target = Some(target.name.clone());
        let platforms = target.platforms();
        if !platforms.is_empty() {
            entry.platforms = platforms;
        }
    }

    fn target(&self, reference: &Reference) -> Option<&'a Target> {
        self.targets.get(reference.container.as_path())?.get(reference.target.as_str()).copied()
    }

    fn manifest(&mut self, folder: &Path) -> Option<&Manifest> {
        self.manifests.entry(folder.to_owned()).or_insert_with(|| Manifest::read(folder)).as_ref()
    }

    /// A scheme or plan can name a test target that has been deleted.
    fn existing(&mut self, mut tested: Vec<Reference>) -> Vec<Reference> {
        tested.retain(|each| match self.targets.get(each.container.as_path()) {
            Some(targets) => targets.contains_key(each.target.as_str()),
            None => match self.manifest(&each.container) {
                Some(package) => package.may_have_test_target(&each.target),
                None => each.container.exists(),
            },
        });
        tested
    }
}
