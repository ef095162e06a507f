//! Finds the folders that hold a project's sources, from its project files and manifests.
//!
//! The text is searched, not parsed, so every format is treated alike. In doubt, a file counts as the
//! project's.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use super::content::{Digest, read};
use crate::apple::project_files;
use crate::model::project_folder;
use crate::project::repository::checkout_root;
use crate::text::{composed, pattern};

const DEFINING_FILES: [&str; 4] =
    ["project.pbxproj", "project.xcproj", "contents.xcworkspacedata", "Package.swift"];
const FORMATTER_FILES: [&str; 4] =
    [".swiftformat", ".swift-format", ".swiftlint.yml", ".clang-format"];

static OUTSIDE_PATH: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"[pP]ath"? ?[=:] ?"?(\.\./[^";\n]+)"#));
static SCRIPT_OUTPUTS: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?s)outputPaths = \(.*?\);"));

#[derive(Debug)]
pub struct Definitions {
    /// The project's folder, and the outside folders that it refers to. Empty if there is no project.
    pub roots: Vec<PathBuf>,
    text: String,
    has_formatter: bool,
}

/// Tells the project's own files from others that lie in its folders.
pub struct Membership<'a> {
    roots: &'a [PathBuf],
    /// `None` when the project files name none of the sources. Every source then counts as the project's.
    names: Option<HashSet<String>>,
    script_outputs: HashSet<String>,
}

impl Definitions {
    pub fn read(project: &Path) -> Self {
        let (mut roots, mut text) = (Vec::new(), String::new());
        let mut pending = project_files::members(project);
        pending.retain(|member| !project_files::is_dependency(member, project));
        let mut seen = HashSet::new();
        while let Some(member) = pending.pop() {
            let Some(member) = member.canonicalize().ok().filter(|path| seen.insert(path.clone()))
            else {
                continue;
            };
            let folder = project_folder(&member);
            let own = DEFINING_FILES.iter().filter_map(|name| read(&member.join(name)));
            let own = own.collect::<String>();
            if own.is_empty() && folder == project {
                continue;
            }
            pending.extend(OUTSIDE_PATH.captures_iter(&own).map(|path| folder.join(&path[1])));
            text.push_str(&own);
            roots.push(folder.to_owned());
        }
        // A reference such as `../../` must not make us walk a home folder.
        let (folder, checkout) = (project_folder(project), checkout_root(project));
        let is_in_checkout = |root: &Path| checkout.is_some_and(|top| root.starts_with(top));
        roots.retain(|root| root == folder || !folder.starts_with(root) || is_in_checkout(root));
        roots.retain(|root| {
            !project_files::is_dependency(root, checkout.unwrap_or(project)) || root == folder
        });
        roots.sort();
        roots.dedup_by(|inner, outer| inner.starts_with(outer));

        let mut above =
            folder.ancestors().take_while(|&each| each == folder || is_in_checkout(each));
        let has_formatter =
            above.any(|each| FORMATTER_FILES.iter().any(|name| each.join(name).exists()));
        Self { roots, text, has_formatter }
    }

    pub fn digest(&self, code: &str) -> Digest {
        if self.has_formatter { Digest::of_formatted(code) } else { Digest::of(code) }
    }

    pub fn membership<'a>(&self, mut sources: impl Iterator<Item = &'a PathBuf>) -> Membership<'_> {
        let outputs = SCRIPT_OUTPUTS.find_iter(&self.text).flat_map(|list| names_in(list.as_str()));
        let mut membership = Membership {
            roots: &self.roots,
            names: Some(names_in(&self.text).collect()),
            script_outputs: outputs.collect(),
        };
        if !sources.any(|path| membership.is_named(&membership.components_of(path))) {
            membership.names = None;
        }
        membership
    }
}

impl Membership<'_> {
    /// Whether the project compiles this file and no build phase is known to write it.
    pub fn is_written_by_hand(&self, path: &Path) -> bool {
        let components = self.components_of(path);
        let is_generated = components.last().is_some_and(|name| self.script_outputs.contains(name))
            || components.iter().any(|name| is_name_of_generated(name));
        // SwiftPM looks in these folders without being told.
        let is_implied =
            components.len() < 2 || ["Sources", "Tests"].contains(&components[0].as_str());
        !is_generated && (is_implied || self.is_named(&components))
    }

    fn is_named(&self, components: &[String]) -> bool {
        self.names
            .as_ref()
            .is_none_or(|names| components.iter().any(|component| names.contains(component)))
    }

    /// The components of `path` below its root.
    fn components_of(&self, path: &Path) -> Vec<String> {
        let inside = self.roots.iter().find_map(|root| path.strip_prefix(root).ok());
        inside
            .into_iter()
            .flatten()
            .map(|name| composed(&name.to_string_lossy()).into_owned())
            .collect()
    }
}

/// `Generated/`, `R.generated.swift` and `Assets+Generated.swift`, but not `GeneratedImageView.swift`.
fn is_name_of_generated(name: &str) -> bool {
    name.split(['.', '+', '_', '-']).any(|word| word.eq_ignore_ascii_case("generated"))
}

fn names_in(text: &str) -> impl Iterator<Item = String> {
    text.split(['"', '/', ';', '=', ':', ',', '\n']).map(|name| composed(name.trim()).into_owned())
}
