//! Maps paths that were recorded on another machine onto the files of this checkout.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::source;
use crate::model::Findings;
use crate::project::is_linked_worktree;
use crate::text::composed;

const MAX_ENTRIES: usize = 200_000;
/// Folders of generated files and of other people's code, here and in a recorded path.
const FOREIGN_FOLDERS: [&str; 5] =
    ["DerivedData", "SourcePackages", ".build", "node_modules", "SDKs"];

/// Replaces each recorded path that clearly matches a file under `root`, and quotes source lines only from
/// those files. Returns whether any path matched.
pub fn map_onto(root: &Path, findings: &mut Findings) -> bool {
    let mut names = HashSet::new();
    replace_paths(findings, |file| {
        names.extend(file.rsplit('/').next().map(|name| composed(name).into_owned()));
        false
    });
    if names.is_empty() {
        return false;
    }
    let checkout = CheckoutFiles::list(root, &names);
    let mut known: HashMap<String, Option<String>> = HashMap::new();
    let is_shown = replace_paths(findings, |file| {
        let local = known
            .entry(file.clone())
            .or_insert_with_key(|file| checkout.find(file)?.into_os_string().into_string().ok());
        local.as_ref().map(|local| file.clone_from(local)).is_some()
    });
    let Findings { evidence, attachments, .. } = findings;
    let local: HashSet<&str> = known.values().flatten().map(String::as_str).collect();
    source::quote_where(evidence, None, |file| local.contains(file));
    if is_shown {
        let note = "Paths are mapped onto this checkout, whose files and quoted lines are as they are today.";
        attachments.notes.push(note.to_owned());
    }
    !local.is_empty()
}

/// Gives each path to `replace`, which says whether it did. Returns whether it replaced the path of an error
/// or a failed test.
fn replace_paths(findings: &mut Findings, mut replace: impl FnMut(&mut String) -> bool) -> bool {
    let Findings { evidence, attachments, .. } = findings;
    let mut is_shown = false;
    for error in &mut evidence.errors {
        if error.file.as_mut().is_some_and(&mut replace) {
            (error.source, is_shown) = (None, true);
        }
    }
    let cases = evidence.tests.iter_mut().flat_map(|run| &mut run.cases);
    for case in cases.filter(|case| case.status.is_failure()) {
        for file in case.failures.iter_mut().filter_map(|failure| failure.file.as_mut()) {
            is_shown |= replace(file);
        }
    }
    let warned = evidence.warnings.iter_mut().filter_map(|warning| warning.file.as_mut());
    let covered = attachments.coverage.iter_mut().flat_map(|coverage| &mut coverage.files);
    for file in warned.chain(covered.map(|covered| &mut covered.file)) {
        replace(file);
    }
    is_shown
}

/// Some files of a checkout, by name. Links and hidden files are left out, so a recorded path can
/// lead only to one of the checkout's ordinary files.
struct CheckoutFiles {
    root: PathBuf,
    /// Relative to the root.
    by_name: HashMap<String, Vec<PathBuf>>,
}

impl CheckoutFiles {
    fn list(root: &Path, names: &HashSet<String>) -> Self {
        let is_wanted = |entry: &walkdir::DirEntry| {
            let name = entry.file_name().to_string_lossy();
            entry.depth() == 0
                || !(name.starts_with('.')
                    || name.ends_with(".xcresult")
                    || FOREIGN_FOLDERS.contains(&&*name)
                    || entry.file_type().is_dir() && is_linked_worktree(entry.path()))
        };
        let entries = walkdir::WalkDir::new(root).into_iter().filter_entry(is_wanted).flatten();
        let files = entries.take(MAX_ENTRIES).filter(|entry| {
            entry.file_type().is_file()
                && names.contains(&*composed(&entry.file_name().to_string_lossy()))
        });
        Self::of(
            root,
            files.filter_map(|file| Some(file.path().strip_prefix(root).ok()?.to_owned())),
        )
    }

    fn of(root: &Path, files: impl Iterator<Item = PathBuf>) -> Self {
        let mut by_name: HashMap<String, Vec<PathBuf>> = HashMap::new();
        for file in files {
            let name = file.file_name().unwrap_or_default().to_string_lossy();
            by_name.entry(composed(&name).into_owned()).or_default().push(file);
        }
        Self { root: root.to_owned(), by_name }
    }

    /// The file whose path shares the longest ending with `recorded`, unless there is a tie. A matching file
    /// name alone counts only if one of the paths has no folder, since every app has a `ContentView.swift`.
    fn find(&self, recorded: &str) -> Option<PathBuf> {
        let recorded = composed(recorded);
        let parts: Vec<&str> = recorded.rsplit('/').filter(|part| !part.is_empty()).collect();
        let (mut best, mut best_rank, mut is_tied) = (None, (0, false), false);
        for file in self.by_name.get(*parts.first()?)? {
            let own = file.iter().rev().map(|part| composed(&part.to_string_lossy()).into_owned());
            let shared = own.zip(&parts).take_while(|(own, recorded)| own == *recorded).count();
            let is_whole = shared == file.iter().count() && shared < parts.len();
            let rank = (shared, is_whole);
            if rank > best_rank {
                (best, best_rank, is_tied) = (Some(file), rank, false);
            } else {
                is_tied |= rank == best_rank;
            }
        }
        let (shared, is_whole) = best_rank;
        let is_clear = !is_tied && (shared > 1 || is_whole || parts.len() == 1);
        let is_foreign = parts.iter().any(|part| FOREIGN_FOLDERS.contains(part));
        best.filter(|_| is_clear && !is_foreign).map(|file| self.root.join(file))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_mapped_only_where_one_file_clearly_matches() {
        let files = [
            "Package.swift",
            "Kit/Package.swift",
            "Shop/Cart.swift",
            "Shop/Views/Row.swift",
            "Watch/Views/Row.swift",
            "Shop/Cafe\u{301}.swift",
        ];
        let checkout = CheckoutFiles::of(Path::new("/here"), files.into_iter().map(PathBuf::from));
        for (recorded, expected) in [
            ("/Users/ci/work/Shop/Cart.swift", Some("/here/Shop/Cart.swift")),
            ("/Users/ci/work/Watch/Views/Row.swift", Some("/here/Watch/Views/Row.swift")),
            ("/Users/ci/work/Package.swift", Some("/here/Package.swift")),
            ("/Users/ci/work/Shop/Café.swift", Some("/here/Shop/Cafe\u{301}.swift")),
            ("Cart.swift", Some("/here/Shop/Cart.swift")),
            ("Row.swift", None),
            ("Package.swift", None),
            ("/Users/ci/work/TV/Views/Row.swift", None),
            ("/Users/ci/other/App/Cart.swift", None),
            ("/Users/ci/DerivedData/x/SourcePackages/checkouts/Shop/Cart.swift", None),
            ("/", None),
        ] {
            assert_eq!(checkout.find(recorded).as_deref(), expected.map(Path::new), "{recorded}");
        }
    }
}
