//! Tuist's `Project.swift` and `Workspace.swift`. They are programs, so only literal patterns are read.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use super::contents::{SourceRule, Spec};
use crate::apple::project_files::paths::normalized;
use crate::apple::swift_source;
use crate::os::file::read_text;
use crate::text::pattern;

const STRING: &str = r#""(?:[^"\\\n]|\\.)*""#;

/// One string, or a list of nothing but strings. A list with `.glob(excluding:)` does not match.
static SOURCES: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&format!(r"(?-u:\b)sources:\s*({STRING}|\[(?:\s*{STRING}\s*,?)+\s*\])\s*[,)]"))
});

/// `None` for an ordinary source file of the same name.
pub(super) fn read(file: &Path) -> Option<Spec> {
    let code = swift_source::without_comments(&read_text(file)?);
    if !code.contains("import ProjectDescription") {
        return None;
    }
    let folder = file.parent()?;
    let lists = SOURCES.captures_iter(&code).filter_map(|found| found.get(1));
    let patterns = lists.flat_map(|list| list.as_str().split('"').skip(1).step_by(2));
    Some(Spec {
        file: file.to_owned(),
        commands: commands(folder),
        name: None,
        apps: Vec::new(),
        packages: Vec::new(),
        sources: Ok(patterns.filter_map(|pattern| rule(folder, pattern)).collect()),
    })
}

fn commands(folder: &Path) -> Vec<String> {
    let root = folder.ancestors().find(|above| above.join("Tuist").is_dir()).unwrap_or(folder);
    let needs_packages =
        root.join("Tuist/Package.swift").exists() && !root.join("Tuist/.build").exists();
    let install = needs_packages.then_some("tuist install");
    install.into_iter().chain(["tuist generate --no-open"]).map(str::to_owned).collect()
}

fn rule(folder: &Path, pattern: &str) -> Option<SourceRule> {
    let steps = Vec::from_iter(pattern.split('/'));
    let first_wildcard = steps.iter().position(|step| step.contains(['*', '{', '?', '[']));
    let (fixed, wildcards) = steps.split_at(first_wildcard.filter(|_| !pattern.starts_with('/'))?);
    let root = normalized(&folder.join(PathBuf::from_iter(fixed)));
    // A final `*` means the folder's own files, not those of the folders that it matches too.
    let wildcards = wildcards.join("/");
    let wildcards = if wildcards == "*" { "*.*" } else { &wildcards };
    SourceRule::new(root, &[wildcards], &[])
}
