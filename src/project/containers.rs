//! Which of the projects in a folder, or below it, its maintainer would open.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::names;
use super::preparation::Preparation;
use crate::apple::project_files::{self, Manifest, Product, Spec};
use crate::model::{Kind, Project};

const MAX_DEPTH: usize = 3;
/// Folders that hold other people's projects or generated copies of ours.
const SKIPPED: &str =
    "Pods Carthage node_modules build Build DerivedData SourcePackages vendor target Tuist";

#[derive(Debug)]
pub(super) enum Candidate {
    Ready(Project),
    /// `path` is the file that describes the project.
    Ungenerated {
        path: PathBuf,
        name: Option<String>,
        packages: Vec<PathBuf>,
        preparation: Preparation,
    },
}

/// Candidates of equal rank, and why they beat the others if that is not obvious.
#[derive(Debug, Default)]
pub(super) struct Shortlist {
    pub candidates: Vec<Candidate>,
    pub reason: Option<&'static str>,
}

/// The entries of one folder that bear on the search.
#[derive(Default)]
struct FolderContents {
    projects: Vec<Project>,
    folders: Vec<PathBuf>,
    has_spec: bool,
    has_node_package: bool,
}

impl Shortlist {
    /// The best candidates directly in the canonical `folder`, or those that its package gives way to.
    pub fn at(folder: &Path) -> Self {
        Self::among(folder, &FolderContents::of(folder)).or_apps_below()
    }

    pub fn below(top: &Path) -> Self {
        let mut all = Self::default();
        for found in shortlists_below(top) {
            let found = found.or_apps_below();
            all.reason = all.reason.or(found.reason);
            all.candidates.extend(found.candidates);
        }
        all.prefer(
            |each| !is_flutter_plugin(each),
            Some("a Flutter plugin is built through an app"),
        );
        all.prefer(
            |each| !names::is_auxiliary_path(each.path(), top),
            Some("the others are examples, tests or tools"),
        );
        // Packages beside an app are its parts, but two apps in two folders are a real choice.
        all.prefer(|each| each.kind() != Kind::Package, None);
        all.drop_parts();
        all.prefer_ios();
        all
    }

    fn among(folder: &Path, contents: &FolderContents) -> Self {
        if contents.projects.iter().all(|project| project.kind == Kind::Package)
            && let Some(candidate) = ungenerated(folder, contents)
        {
            return Self { candidates: vec![candidate], reason: None };
        }
        let candidates = contents.projects.iter().cloned().map(Candidate::Ready).collect();
        let mut found = Self { candidates, reason: None };
        found.prefer(|each| !has_only_missing_projects(each), None);
        found.prefer(
            |each| !is_auxiliary(each.path(), folder),
            Some("the others hold only examples or tests"),
        );
        let best = found.candidates.iter().map(Candidate::kind).min();
        found.prefer(|each| Some(each.kind()) == best, None);
        found.drop_parts();
        found
    }

    /// A package gives way to an app below it that uses it. One that only holds tools gives way to any project.
    fn or_apps_below(self) -> Self {
        let [Candidate::Ready(Project { path, kind: Kind::Package })] = self.candidates.as_slice()
        else {
            return self;
        };
        let mut apps =
            Vec::from_iter(shortlists_below(path).into_iter().flat_map(|found| found.candidates));
        apps.retain(|each| {
            each.kind() != Kind::Package && !names::is_auxiliary_path(each.path(), path)
        });
        let is_tooling =
            |manifest: Manifest| manifest.name.is_some_and(|name| names::is_auxiliary(&name));
        let reason = if !apps.is_empty() && Manifest::read(path).is_some_and(is_tooling) {
            "the package above it only holds tools"
        } else {
            apps.retain(|each| each.is_app_using(path));
            "it is the app that uses the package above it"
        };
        if apps.is_empty() { self } else { Self { candidates: apps, reason: Some(reason) } }
    }

    /// Drops a project that another candidate contains, and a spec whose project lies elsewhere.
    fn drop_parts(&mut self) {
        if self.candidates.len() < 2 {
            return;
        }
        let ready = || self.candidates.iter().filter(|each| matches!(each, Candidate::Ready(_)));
        let generated =
            HashSet::<String>::from_iter(ready().map(|each| names::name_of(each.path())));
        let parts = HashSet::<PathBuf>::from_iter(ready().flat_map(|each| parts_of(each.path())));
        let is_whole = |each: &Candidate| match each {
            Candidate::Ready(project) => !parts.contains(&project.path),
            Candidate::Ungenerated { name, .. } => {
                name.as_ref().is_none_or(|name| !generated.contains(name))
            }
        };
        self.prefer(is_whole, Some("the others are parts of it"));
    }

    /// Flutter and React Native keep one project for each platform of the same app.
    fn prefer_ios(&mut self) {
        let app_of = |each: &Candidate| {
            let folder = each
                .path()
                .parent()
                .filter(|folder| folder.ends_with("ios") || folder.ends_with("macos"))?;
            let app = folder.parent()?;
            ["pubspec.yaml", "package.json"]
                .iter()
                .any(|name| app.join(name).exists())
                .then(|| app.to_owned())
        };
        let apps = HashSet::<Option<PathBuf>>::from_iter(self.candidates.iter().map(app_of));
        if let [Some(app)] = Vec::from_iter(apps).as_slice() {
            self.prefer(
                |each| each.path().starts_with(app.join("ios")),
                Some("iOS comes before macOS"),
            );
        }
    }

    /// Keeps the candidates that pass, unless none does.
    fn prefer(&mut self, passes: impl Fn(&Candidate) -> bool, reason: Option<&'static str>) {
        if self.candidates.len() < 2 {
            return;
        }
        let (kept, dropped): (Vec<_>, Vec<_>) = self.candidates.drain(..).partition(passes);
        if !kept.is_empty() && !dropped.is_empty() {
            self.reason = reason.or(self.reason);
        }
        self.candidates = if kept.is_empty() { dropped } else { kept };
    }
}

impl Candidate {
    pub fn path(&self) -> &Path {
        match self {
            Self::Ready(Project { path, .. }) | Self::Ungenerated { path, .. } => path,
        }
    }

    fn kind(&self) -> Kind {
        match self {
            Self::Ready(project) => project.kind,
            Self::Ungenerated { .. } => Kind::Project,
        }
    }

    fn is_app_using(&self, package: &Path) -> bool {
        let is_package = |path: &PathBuf| {
            path == package
                || path.extension().is_none()
                    && path.canonicalize().is_ok_and(|path| path == package)
        };
        match self {
            Self::Ungenerated { packages, .. } => packages.iter().any(is_package),
            Self::Ready(Project { path, .. }) => {
                let projects = project_files::own_projects(path);
                let members = project_files::members(path);
                let is_app = |target: &project_files::Target| {
                    target.product == Product::App && !names::is_auxiliary(&target.name)
                };
                projects.iter().flat_map(|project| &project.targets).any(is_app)
                    && projects
                        .iter()
                        .flat_map(|project| &project.references)
                        .chain(&members)
                        .any(is_package)
            }
        }
    }
}

impl FolderContents {
    fn of(folder: &Path) -> Self {
        let mut contents = Self::default();
        for entry in folder.read_dir().into_iter().flatten().flatten() {
            let name = entry.file_name();
            let name = name.to_string_lossy();
            let is_folder = || entry.file_type().is_ok_and(|kind| kind.is_dir());
            contents.has_spec |= project_files::is_spec_name(&name);
            contents.has_node_package |= name == "package.json";
            if name == "Package.swift" {
                contents.projects.push(Project { path: folder.to_owned(), kind: Kind::Package });
            } else if name.starts_with('.') {
                continue;
            } else if let Some(kind) = Kind::of_bundle(Path::new(&*name)) {
                // Only a link has to be resolved. A pod's `_Pods.xcodeproj` links into `Pods`.
                let path = entry.path();
                let project =
                    if is_folder() { Some(Project { path, kind }) } else { Project::bundle(&path) };
                contents.projects.extend(project.filter(|project| {
                    (kind != Kind::Project || project_files::has_project_file(&project.path))
                        && !project_files::is_dependency(&project.path, folder)
                }));
            } else if is_folder() && !SKIPPED.split(' ').any(|skipped| skipped == name) {
                contents.folders.push(entry.path());
            }
        }
        contents
    }

    /// The folders that can hold another project of the same checkout.
    fn into_inner_folders(self) -> impl Iterator<Item = PathBuf> {
        let is_package = self.projects.iter().any(|project| project.kind == Kind::Package);
        self.folders.into_iter().filter(move |folder| {
            let holds_targets =
                is_package && (folder.ends_with("Sources") || folder.ends_with("Tests"));
            !holds_targets && !folder.join(".git").exists()
        })
    }
}

/// Calls `visit` on the folders below `top`, and enters those for which it returns true.
fn walk(top: &Path, mut visit: impl FnMut(&Path, &FolderContents) -> bool) {
    let mut level = Vec::from_iter(FolderContents::of(top).into_inner_folders());
    for depth in 0..=MAX_DEPTH {
        // Capacitor keeps its project one level below the place where other frameworks do.
        level.retain(|folder| depth < MAX_DEPTH || folder.ends_with("ios/App"));
        let enter = |folder: PathBuf| {
            Some(FolderContents::of(&folder)).filter(|contents| visit(&folder, contents))
        };
        level = level
            .into_iter()
            .filter_map(enter)
            .flat_map(FolderContents::into_inner_folders)
            .collect();
    }
}

/// What lies inside a project's folder belongs to that project, and is left out.
fn shortlists_below(top: &Path) -> Vec<Shortlist> {
    let mut found = Vec::new();
    walk(top, |folder, contents| {
        let here = Shortlist::among(folder, contents);
        let is_empty = here.candidates.is_empty();
        found.extend((!is_empty).then_some(here));
        is_empty
    });
    found
}

/// The folders of the packages below `top`.
pub(super) fn packages_below(top: &Path) -> Vec<PathBuf> {
    let mut packages = Vec::new();
    walk(top, |folder, contents| {
        packages.extend(
            contents
                .projects
                .iter()
                .any(|each| each.kind == Kind::Package)
                .then(|| folder.to_owned()),
        );
        true
    });
    packages
}

/// The workspaces directly in `folder`.
pub(super) fn workspaces_in(folder: &Path) -> Vec<Project> {
    let mut projects = FolderContents::of(folder).projects;
    projects.retain(|project| project.kind == Kind::Workspace);
    projects
}

fn ungenerated(folder: &Path, contents: &FolderContents) -> Option<Candidate> {
    let has_project_below = |is_wanted: &dyn Fn(&Path) -> bool| {
        let mut projects =
            contents.folders.iter().flat_map(|inner| FolderContents::of(inner).projects);
        projects.any(|project| project.kind != Kind::Package && is_wanted(&project.path))
    };
    let is_wanted = |spec: &Spec| {
        // A library's spec may describe nothing but its demo.
        let is_demo = !spec.apps.is_empty() && spec.apps.iter().all(|app| names::is_auxiliary(app));
        (contents.projects.is_empty() || !is_demo)
            && !has_project_below(&|path| spec.name == Some(names::name_of(path)))
    };
    let specs = if contents.has_spec { project_files::specs_in(folder) } else { Vec::new() };
    if let Some(spec) = specs.into_iter().next().filter(is_wanted) {
        let preparation = Preparation::generate(&spec);
        return Some(Candidate::Ungenerated {
            path: spec.file,
            name: spec.name,
            packages: spec.packages,
            preparation,
        });
    }
    let preparation = contents.has_node_package.then(|| Preparation::expo(folder))??;
    let is_generated = has_project_below(&|path| path.starts_with(folder.join("ios")));
    let path = folder.join("package.json");
    (!is_generated).then_some(Candidate::Ungenerated {
        path,
        name: None,
        packages: Vec::new(),
        preparation,
    })
}

/// Such a package needs the Flutter framework, which only an app provides.
fn is_flutter_plugin(candidate: &Candidate) -> bool {
    let is_platform_folder = |folder: &Path| {
        ["ios", "macos", "darwin"].iter().any(|name| folder.ends_with(name))
            && folder.with_file_name("pubspec.yaml").exists()
    };
    candidate.kind() == Kind::Package
        && candidate.path().ancestors().take(2).any(is_platform_folder)
}

/// Whether it holds only projects that have no project file, and that nothing would generate.
fn has_only_missing_projects(candidate: &Candidate) -> bool {
    let is_missing = |member: &PathBuf| {
        Kind::of_bundle(member) == Some(Kind::Project)
            && !project_files::has_project_file(member)
            && Preparation::of_missing(member).is_none()
    };
    candidate.kind() == Kind::Workspace && {
        let members = project_files::members(candidate.path()).split_off(1);
        !members.is_empty() && members.iter().all(is_missing)
    }
}

/// A workspace is auxiliary when its name is, or when all its members are.
fn is_auxiliary(container: &Path, folder: &Path) -> bool {
    let mut members = project_files::members(container).split_off(1);
    members.retain(|member| !project_files::is_dependency(member, container));
    names::is_auxiliary_path(container, folder)
        || !members.is_empty()
            && members.iter().all(|member| names::is_auxiliary_path(member, folder))
}

/// The members of a workspace, and the projects that a project embeds.
fn parts_of(container: &Path) -> Vec<PathBuf> {
    let embedded =
        project_files::read_project(container).into_iter().flat_map(|project| project.references);
    let embedded = embedded.filter(|path| Kind::of_bundle(path).is_some() && path != container);
    project_files::members(container).into_iter().skip(1).chain(embedded).collect()
}
