//! What has to be generated or installed before a project can be built. We name the commands and never run them.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::names;
use super::repository::checkout_root;
use crate::apple::project_files::{self, ProjectFile, Spec, Target};
use crate::model::project_folder;
use crate::os::file;

const FLUTTER_SETTINGS: [&str; 2] = ["Generated.xcconfig", "ephemeral/Flutter-Generated.xcconfig"];
const NODE_INSTALLERS: [(&str, &str); 4] = [
    ("pnpm-lock.yaml", "pnpm install"),
    ("yarn.lock", "yarn install"),
    ("bun.lock", "bun install"),
    ("bun.lockb", "bun install"),
];

/// The error for a project that is not ready.
#[derive(Debug, thiserror::Error)]
#[error("{cause} {}, and call again.", self.instruction())]
pub struct Preparation {
    pub cause: String,
    /// Each command with the folder to run it in.
    pub steps: Vec<(String, PathBuf)>,
}

impl Preparation {
    /// For a project that `spec` describes, and that is missing or out of date.
    pub fn generate(spec: &Spec) -> Self {
        let folder = spec.file.parent().unwrap_or(&spec.file);
        let mut cause = format!("The project has not been generated from {}.", spec.file.display());
        if let Err(why) = &spec.sources {
            cause = format!("The project has not been generated, and {why}. Repair that first.");
        }
        let mut steps =
            Vec::from_iter(spec.commands.iter().cloned().map(|each| (each, folder.to_owned())));
        // Generating drops what CocoaPods added to the project.
        steps.extend(Podfile::read(folder).iter().flat_map(Podfile::steps));
        Self { cause, steps }
    }

    /// For a `folder` that holds an Expo app, whose `ios` folder is generated.
    pub fn expo(folder: &Path) -> Option<Self> {
        let package: Value =
            serde_json::from_str(&file::read_text(folder.join("package.json"))?).ok()?;
        package["dependencies"].get("expo")?;
        let mut steps = Vec::from_iter(node_step(folder));
        steps.push(("npx expo prebuild --platform ios".to_owned(), folder.to_owned()));
        Some(Self { cause: "This Expo app has no iOS project yet.".to_owned(), steps })
    }

    /// For a project or workspace. `used` are the targets that a job needs, when those are known.
    pub fn of(
        container: &Path,
        projects: &[ProjectFile],
        used: Option<&HashSet<&str>>,
    ) -> Option<Self> {
        let members = project_files::own_project_paths(container);
        for missing in members.iter().filter(|member| !project_files::has_project_file(member)) {
            if let Some(preparation) = Self::of_missing(missing) {
                return Some(preparation);
            }
        }
        let folder = project_folder(container);
        let folders =
            [folder].into_iter().chain(members.iter().map(|member| project_folder(member)));
        let podfile = folders
            .filter(|folder| !folder.join("Pods/Manifest.lock").exists())
            .filter_map(Podfile::read)
            .find(|podfile| podfile.is_needed(folder, projects, used));
        let mut steps = Vec::from_iter(podfile.iter().flat_map(Podfile::steps));
        let cause = match flutter_root(folder) {
            Some(root) => {
                steps.insert(0, ("flutter pub get".to_owned(), root.to_owned()));
                "Flutter has not generated this project's settings.".to_owned()
            }
            None => format!(
                "The Pods of {} are not installed.",
                podfile?.folder.join("Podfile").display()
            ),
        };
        Some(Self { cause, steps })
    }

    /// For a project or workspace that does not exist, if something would generate it.
    pub fn of_missing(container: &Path) -> Option<Self> {
        let folder = project_folder(container);
        if folder == container {
            return None;
        }
        let (mut specs, name) = (project_files::specs_in(folder), names::name_of(container));
        specs.retain(|spec| spec.name.as_ref().is_none_or(|own| *own == name));
        let pods = || {
            let podfile =
                Podfile::read(folder).filter(|_| file::has_extension(container, "xcworkspace"))?;
            Some(Self {
                cause: format!("CocoaPods has not made {}.", container.display()),
                steps: podfile.steps(),
            })
        };
        let expo =
            || Self::expo(folder.parent().filter(|_| folder.ends_with("ios") && !folder.exists())?);
        specs.first().map(Self::generate).or_else(pods).or_else(expo)
    }

    /// Such as ``Run `pod install` in /App``.
    pub fn instruction(&self) -> String {
        let mut text = "Run ".to_owned();
        for (index, (command, folder)) in self.steps.iter().enumerate() {
            let next = self.steps.get(index + 1);
            text += &format!("`{command}`");
            if next.is_none_or(|(_, other)| other != folder) {
                text += &format!(" in {}", folder.display());
            }
            text.extend(next.map(|_| ", then "));
        }
        text
    }
}

struct Podfile {
    folder: PathBuf,
    targets: HashSet<String>,
    /// Whether it names its own workspace or projects, and so may not be about the project beside it.
    names_projects: bool,
    /// React Native and Capacitor load their Pods from `node_modules`.
    uses_node: bool,
}

impl Podfile {
    fn read(folder: &Path) -> Option<Self> {
        let text = file::read_to_string(folder.join("Podfile")).ok()?;
        let lines = || text.lines().map(str::trim_start);
        let targets =
            lines().filter_map(|line| line.strip_prefix("target")?.split(['\'', '"']).nth(1));
        Some(Self {
            folder: folder.to_owned(),
            targets: targets.map(str::to_owned).collect(),
            uses_node: ["node_modules", "react_native"].iter().any(|word| text.contains(word)),
            names_projects: lines()
                .any(|line| line.starts_with("workspace ") || line.starts_with("project ")),
        })
    }

    /// A framework builds without the Pods of its examples and tests.
    fn is_needed(
        &self,
        container_folder: &Path,
        projects: &[ProjectFile],
        used: Option<&HashSet<&str>>,
    ) -> bool {
        let has_pods =
            |target: &&Target| target.has_pods_xcconfig || self.targets.contains(&target.name);
        let near = projects.iter().filter(|project| {
            self.folder == container_folder || project.path.starts_with(&self.folder)
        });
        let with_pods = Vec::from_iter(near.flat_map(|project| &project.targets).filter(has_pods));
        if with_pods.is_empty() {
            return !self.names_projects;
        }
        used.is_none_or(|used| with_pods.iter().any(|target| used.contains(target.name.as_str())))
    }

    fn steps(&self) -> Vec<(String, PathBuf)> {
        let gemfile =
            file_above(&self.folder, "Gemfile").and_then(|path| file::read_to_string(path).ok());
        let is_bundled = gemfile.is_some_and(|gems| gems.contains("cocoapods"));
        let command = if is_bundled { "bundle exec pod install" } else { "pod install" };
        let package = file_above(&self.folder, "package.json").filter(|_| self.uses_node);
        let install = package.as_deref().and_then(Path::parent).and_then(node_step);
        install.into_iter().chain([(command.to_owned(), self.folder.clone())]).collect()
    }
}

/// The Flutter app whose platform folder is `folder`, unless its settings have been generated.
fn flutter_root(folder: &Path) -> Option<&Path> {
    let settings = folder.join("Flutter");
    let is_missing =
        settings.is_dir() && !FLUTTER_SETTINGS.iter().any(|name| settings.join(name).exists());
    folder.parent().filter(|root| is_missing && root.join("pubspec.yaml").exists())
}

fn node_step(app: &Path) -> Option<(String, PathBuf)> {
    if file_above(app, "node_modules").is_some() {
        return None;
    }
    let installer = NODE_INSTALLERS.iter().find(|(lock, _)| file_above(app, lock).is_some());
    Some((installer.map_or("npm install", |(_, command)| command).to_owned(), app.to_owned()))
}

/// The nearest `name` in `folder` or above it in its checkout.
fn file_above(folder: &Path, name: &str) -> Option<PathBuf> {
    let top = checkout_root(folder).unwrap_or(folder);
    let folders = folder.ancestors().take_while(|above| above.starts_with(top));
    folders.map(|above| above.join(name)).find(|path| path.exists())
}
