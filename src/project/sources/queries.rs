//! Which of a project's files are its sources, and which of those a change concerns.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::content::{SourceScope, read};
use super::definitions::Definitions;
use super::walk;
use crate::model::project_folder;
use crate::os::file::has_extension;

/// The hand-written sources of `project`, tests aside, that were written after `since`.
pub fn edited_since(project: &Path, since: SystemTime) -> Vec<PathBuf> {
    let definitions = Definitions::read(project);
    let stamps = walk::stamps(&definitions.roots);
    let mut edited = Vec::from_iter(stamps.keys().filter(|&path| stamps[path].modified > since));
    if !edited.is_empty() {
        let membership = definitions.membership(stamps.keys());
        let is_exempt = |code: String| SourceScope::Product.excludes(&code);
        edited.retain(|path| {
            membership.is_written_by_hand(path) && !read(path).is_some_and(is_exempt)
        });
    }
    walk::sorted(edited.into_iter().cloned())
}

/// The source files in the folders of `project`, but for those of its dependencies.
/// `extensions` are separated by spaces.
pub fn files(project: &Path, extensions: &str) -> Vec<PathBuf> {
    let files = walk::sources(&Definitions::read(project).roots).into_iter();
    walk::sorted(files.filter(|path| has_extension(path, extensions)))
}

/// Those of the `changed` files that a job on `project` compiled, or would have.
pub fn covered_by_job(
    project: &Path,
    scope: SourceScope,
    mut changed: Vec<PathBuf>,
) -> Vec<PathBuf> {
    if changed.is_empty() {
        return changed;
    }
    let definitions = Definitions::read(project);
    let mut roots = definitions.roots.clone();
    if roots.is_empty() {
        // The project is generated on another machine.
        roots.push(project_folder(project).to_owned());
    }
    let present: HashSet<PathBuf> = walk::sources(&roots).into_iter().collect();
    let is_exempt = |code: String| scope.excludes(&code);
    let membership = definitions.membership(present.iter());
    changed.retain(|path| membership.is_written_by_hand(path) || walk::is_defining(path));
    changed.retain(|path| match path.exists() {
        _ if has_extension(path, "xctestplan") && scope == SourceScope::Product => false,
        _ if walk::is_defining(path) => roots.iter().any(|root| path.starts_with(root)),
        true => present.contains(path) && !read(path).is_some_and(is_exempt),
        false => walk::is_source(path) && roots.iter().any(|root| path.starts_with(root)),
    });
    changed
}

/// The reason to doubt a job during which the listed files were edited.
pub fn edited_during_job(names: &str) -> String {
    format!(
        "{names} changed while the job ran, so its result is not about the code as it is now; call again"
    )
}
