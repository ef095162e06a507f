//! What the project's files tell of one scheme.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use crate::apple::project_files::{Manifest, Product, ProjectFile, Reference, Scheme, Target};
use crate::model::{Kind, Platform, Project};
use crate::project::names;

#[derive(Clone, Debug, Default)]
pub(super) struct SchemeInfo {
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

/// Resolves the targets that schemes refer to.
pub(super) struct Index<'a> {
    container: &'a Project,
    /// By project and name.
    targets: HashMap<&'a Path, HashMap<&'a str, &'a Target>>,
    embedded_apps: HashSet<&'a str>,
    has_test_targets: bool,
    manifests: HashMap<PathBuf, Option<Manifest>>,
}

impl<'a> Index<'a> {
    pub fn new(container: &'a Project, projects: &'a [ProjectFile]) -> Self {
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
    pub fn entry(&self, name: String, owner: &Path) -> SchemeInfo {
        let own_name = names::name_of(&self.container.path);
        let is_auxiliary = match names::is_auxiliary(&own_name) {
            true => names::is_for_tests(&name) && name != own_name,
            false => {
                names::is_auxiliary(&name)
                    || names::is_auxiliary_path(owner, self.container.folder())
            }
        };
        SchemeInfo {
            platforms: Vec::from_iter(names::platform(&name)),
            name,
            is_auxiliary,
            ..SchemeInfo::default()
        }
    }

    pub fn entry_of_file(&mut self, scheme: &Scheme) -> SchemeInfo {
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
        let mut entry = SchemeInfo {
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
    pub fn entry_of_target(&self, project: &ProjectFile, target: &Target) -> Option<SchemeInfo> {
        let mut entry = self.entry(target.name.clone(), &project.path);
        self.describe(&mut entry, target);
        entry.built_targets = vec![target.name.clone()];
        entry.has_tests = (!self.has_test_targets).then_some(false);
        (entry.role != Role::Tests).then_some(entry)
    }

    /// A package opened alone has one scheme for all of it. In a workspace, each product and test target has one.
    pub fn entries_of_package(&self, package: &Manifest) -> Vec<SchemeInfo> {
        let entry = |name: String, role, test_targets: Vec<String>| SchemeInfo {
            role,
            simulated_platform: package.simulated_platform(),
            has_tests: Some(!test_targets.is_empty()),
            test_targets,
            ..self.entry(name, &package.folder)
        };
        if self.container.kind == Kind::Package {
            let suffix = if package.products.len() == 1 { "" } else { "-Package" };
            let whole = package.name.iter().map(|name| SchemeInfo {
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

    fn describe(&self, entry: &mut SchemeInfo, target: &Target) {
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
