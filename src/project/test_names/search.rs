//! Finds what each name in a call means, in a time that does not grow with the number of tests.

use std::cell::OnceCell;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::spelling::{self, Spelling, split_signature};
use super::tree::{NodeId, TestTree};
use crate::text::composed;

/// What the likeliest reading of a name that matches anything means.
pub struct Found<'a> {
    pub name: &'a str,
    pub ids: Vec<NodeId>,
    /// Whether it names a file or a folder.
    pub is_path: bool,
}

/// Looks up several lists of names at once, so that only the tests with those names are indexed.
pub fn find_all<'a, const N: usize>(
    tree: &TestTree,
    lists: [&'a [String]; N],
) -> [Vec<Found<'a>>; N] {
    let index = Index::new(tree, lists.into_iter().flatten());
    lists.map(|names| names.iter().map(|name| index.find(name)).collect())
}

struct Index<'a> {
    tree: &'a TestTree,
    by_word: HashMap<String, Vec<NodeId>>,
    targets: Vec<NodeId>,
    by_file: Vec<Vec<NodeId>>,
    /// The files by each part of their path. Few calls need it.
    files_by_part: OnceCell<HashMap<String, BTreeSet<usize>>>,
    /// For each node, the file that holds all of its tests, if one does.
    only_file: Vec<Option<usize>>,
}

impl<'a> Index<'a> {
    fn new<'n>(tree: &'a TestTree, names: impl Iterator<Item = &'n String>) -> Self {
        let readings = names.flat_map(|name| spelling::readings(name));
        let words = HashSet::<String>::from_iter(readings.filter_map(|reading| match reading {
            Spelling::Parts(parts) => Some(split_signature(parts.last()?).0.to_owned()),
            Spelling::Place { .. } => None,
        }));
        let mut by_file = vec![Vec::new(); tree.files.len()];
        let mut only_file: Vec<Option<Option<usize>>> = vec![None; tree.nodes.len()];
        for (id, node) in tree.nodes.iter().enumerate().rev() {
            node.places.iter().for_each(|place| by_file[place.file].push(id));
            let own = *only_file[id].get_or_insert(node.places.first().map(|place| place.file));
            if let Some(parent) = node.parent {
                only_file[parent] =
                    Some(own.filter(|_| only_file[parent].is_none_or(|file| file == own)));
            }
        }
        let targets = (0..tree.nodes.len()).filter(|&id| tree.nodes[id].parent.is_none()).collect();
        let only_file = only_file.into_iter().map(Option::flatten).collect();
        Self {
            tree,
            by_word: tree.by_word(|word| words.contains(word)),
            targets,
            by_file,
            files_by_part: OnceCell::new(),
            only_file,
        }
    }

    fn find<'n>(&self, name: &'n str) -> Found<'n> {
        let mut found = spelling::readings(name).into_iter().map(|reading| match reading {
            Spelling::Parts(parts) => (self.by_parts(&parts), false),
            Spelling::Place { path, line } => (self.by_place(Path::new(&path), line), true),
        });
        let (ids, is_path) = found.find(|(ids, _)| !ids.is_empty()).unwrap_or_default();
        Found { name, ids, is_path }
    }

    fn by_parts(&self, parts: &[String]) -> Vec<NodeId> {
        let Self { tree, .. } = self;
        let Some(last) = parts.last() else { return Vec::new() };
        // A whole name means only itself. It is looked up directly, since many suites can share a test's name.
        let whole = parts.iter().try_fold(None, |parent, part| tree.child(parent, part).map(Some));
        if let Some(id) = whole.flatten().filter(|_| parts.len() > 1 && last.ends_with(')')) {
            return vec![id];
        }
        let namesakes = self.by_word.get(split_signature(last).0).into_iter().flatten();
        let fitting = namesakes.chain(&self.targets).filter(|&&id| self.ends_with(id, parts));
        let mut fitting = Vec::from_iter(fitting.copied());
        let is_whole = |&id: &NodeId| tree.lineage(id).count() <= parts.len();
        if parts.len() > 1 && fitting.iter().any(is_whole) {
            fitting.retain(is_whole);
        }
        fitting
    }

    fn ends_with(&self, id: NodeId, mut parts: &[String]) -> bool {
        for id in self.tree.lineage(id) {
            let Some((last, outer)) = parts.split_last() else { return true };
            if self.tree.nodes[id].parent.is_none() {
                // A target's name may hold dots, at which the parts were split.
                return self.tree.is_called(id, &parts.join("."));
            }
            if !self.tree.is_called(id, last) {
                return false;
            }
            parts = outer;
        }
        false
    }

    fn by_place(&self, path: &Path, line: Option<u32>) -> Vec<NodeId> {
        // A word without a slash is no folder, or a mistyped suite could match one above the project.
        let depth = if path.to_string_lossy().contains('/') { usize::MAX } else { 1 };
        let real = path.canonicalize().ok().filter(|_| path.is_absolute());
        let path = real.as_deref().unwrap_or(path);
        let path = PathBuf::from_iter(path.iter().skip_while(|part| *part == "." || *part == ".."));
        let path = PathBuf::from(&*composed(&path.to_string_lossy()));
        let is_meant = |&file: &usize| {
            let whole = self.tree.files[file].to_string_lossy();
            let whole = composed(&whole);
            Path::new(&*whole).ancestors().take(depth).any(|each| each.ends_with(&path))
        };
        let files = path.file_name().and_then(|name| self.files_with(name.to_str()?));
        files
            .into_iter()
            .flatten()
            .copied()
            .filter(is_meant)
            .flat_map(|file| self.in_file(file, line))
            .collect()
    }

    fn files_with(&self, part: &str) -> Option<&BTreeSet<usize>> {
        let index = || {
            let mut index = HashMap::<_, BTreeSet<_>>::new();
            for (file, path) in self.tree.files.iter().enumerate() {
                for part in composed(&path.to_string_lossy()).split('/') {
                    index.entry(part.to_owned()).or_default().insert(file);
                }
            }
            index
        };
        self.files_by_part.get_or_init(index).get(part)
    }

    /// The tests of a file or of the innermost declaration around `line`, as whole suites where possible.
    fn in_file(&self, file: usize, line: Option<u32>) -> Vec<NodeId> {
        let Self { tree, .. } = self;
        let places =
            |id: NodeId| tree.nodes[id].places.iter().filter(move |place| place.file == file);
        let mut ids = Vec::from_iter(self.by_file[file].iter().rev().copied());
        if let Some(line) = line {
            let holds_line = |&id: &NodeId| places(id).any(|place| place.lines.contains(&line));
            let mut around = HashSet::<NodeId>::from_iter(ids.iter().copied().filter(holds_line));
            for id in around.clone() {
                tree.lineage(id).skip(1).for_each(|outer| _ = around.remove(&outer));
            }
            ids.retain(|&id| tree.lineage(id).any(|id| around.contains(&id)));
        }
        ids.retain(|&id| !tree.nodes[id].has_children || self.only_file[id] == Some(file));
        ids
    }
}
