//! A project's test targets, suites and tests, and which of them a name means.

use std::collections::{HashMap, HashSet};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use super::spelling::{self, Spelling, composed, split_signature};
use crate::model::{TestName, as_module, bare, same_target};
use crate::text;

/// The target of tests whose file is in none that we know of.
pub const NO_TARGET: &str = "";
/// How many names are compared in full with an unknown one, having the nearest last parts.
const SHORTLIST: usize = 20;

/// An index into [`TestTree::nodes`]. A parent's is lower than its children's.
pub type NodeId = usize;

#[derive(Debug, Default)]
pub struct TestTree {
    pub nodes: Vec<Node>,
    pub files: Vec<PathBuf>,
    children: HashMap<(Option<NodeId>, String), NodeId>,
}

/// A target, a suite or a test.
#[derive(Debug, Default)]
pub struct Node {
    /// The last part of its name.
    pub part: String,
    pub parent: Option<NodeId>,
    pub has_children: bool,
    pub display_name: Option<String>,
    /// A suite has one for each of its extensions too.
    pub places: Vec<Place>,
    /// Whether it is known to be compiled. An `#if` may leave out any other.
    pub is_certain: bool,
    /// Whether a backend has listed it.
    pub is_listed: bool,
}

#[derive(Clone, Debug)]
pub struct Place {
    /// An index into [`TestTree::files`].
    pub file: usize,
    pub lines: RangeInclusive<u32>,
}

impl TestTree {
    /// The child of `parent` called `part`, which is added if it is new. A target has no parent.
    pub fn add(&mut self, parent: Option<NodeId>, part: &str) -> NodeId {
        *self.children.entry(key(parent, part)).or_insert_with(|| {
            if let Some(parent) = parent {
                self.nodes[parent].has_children = true;
            }
            self.nodes.push(Node { part: part.to_owned(), parent, ..Node::default() });
            self.nodes.len() - 1
        })
    }

    /// Adds a test that a backend knows. Its place may be known from a file whose target was not.
    pub fn add_listed(&mut self, test: &TestName, display_name: Option<&str>) {
        let mut id = self.add(None, &test.target);
        let mut twin = self.children.get(&key(None, NO_TARGET)).copied();
        (self.nodes[id].is_certain, self.nodes[id].is_listed) = (true, true);
        for part in spelling::parts(&test.identifier) {
            id = self.add(Some(id), &part);
            twin = twin.and_then(|twin| self.children.get(&key(Some(twin), &part)).copied());
            if let Some(twin) = twin.filter(|_| self.nodes[id].places.is_empty()) {
                self.nodes[id].places = self.nodes[twin].places.clone();
                self.nodes[id].display_name = self.nodes[twin].display_name.clone();
            }
            (self.nodes[id].is_certain, self.nodes[id].is_listed) = (true, true);
        }
        let node = &mut self.nodes[id];
        node.display_name = node.display_name.take().or(display_name.map(str::to_owned));
    }

    /// `id`, then its suites, then its target.
    pub fn lineage(&self, id: NodeId) -> impl Iterator<Item = NodeId> {
        std::iter::successors(Some(id), |&id| self.nodes[id].parent)
    }

    pub fn target(&self, id: NodeId) -> &str {
        &self.nodes[self.lineage(id).last().unwrap_or(id)].part
    }

    pub fn name(&self, id: NodeId) -> TestName {
        let mut parts = Vec::from_iter(self.lineage(id).map(|id| self.nodes[id].part.as_str()));
        let target = parts.pop().unwrap_or_default().to_owned();
        parts.reverse();
        TestName { target, identifier: parts.join("/") }
    }

    /// Drops repeats, and each node that lies within another.
    pub fn outermost(&self, mut ids: Vec<NodeId>) -> Vec<NodeId> {
        let (all, mut seen) = (HashSet::<NodeId>::from_iter(ids.iter().copied()), HashSet::new());
        ids.retain(|&id| seen.insert(id) && !self.lineage(id).skip(1).any(|id| all.contains(&id)));
        ids
    }

    /// The names most like `name`, the nearest first.
    pub fn nearest(&self, name: &str) -> Vec<String> {
        let name = text::shorten(name, 200);
        let mut wanted = match spelling::readings(&name).into_iter().next() {
            Some(Spelling::Parts(parts)) => parts,
            Some(Spelling::Place { path, .. }) => Vec::from_iter(
                Path::new(&path).file_stem().map(|stem| stem.to_string_lossy().into_owned()),
            ),
            None => Vec::new(),
        };
        wanted.reverse();
        let last = split_signature(wanted.first().map_or("", String::as_str)).0;
        let mut by_word = self.by_word(|_| true);
        by_word.retain(|_, ids| {
            ids.retain(|&id| self.target(id) != NO_TARGET);
            !ids.is_empty()
        });
        let mut words = Vec::from_iter(by_word.keys());
        words.sort_unstable();
        let mut ranked = Vec::new();
        for (rank, word) in text::nearest(last, &words).into_iter().take(SHORTLIST).enumerate() {
            for &id in &by_word[word] {
                let outer = self.lineage(id).zip(&wanted).skip(1);
                let fits = outer.filter(|&(id, part)| self.is_called(id, part)).count();
                ranked.push((rank + (wanted.len() - fits) * 3, id));
            }
        }
        ranked.sort_unstable();
        let mut seen = HashSet::new();
        ranked.retain(|&(_, id)| seen.insert(id));
        ranked.iter().take(SHORTLIST).map(|&(_, id)| self.name(id).to_string()).collect()
    }

    /// The nodes by their names without parentheses, and by their display names.
    fn by_word(&self, is_wanted: impl Fn(&str) -> bool) -> HashMap<String, Vec<NodeId>> {
        let mut index: HashMap<String, Vec<NodeId>> = HashMap::new();
        for (id, node) in self.nodes.iter().enumerate() {
            for name in [&node.part].into_iter().chain(&node.display_name) {
                let word = composed(split_signature(name).0);
                if is_wanted(&word) {
                    index.entry(word.into_owned()).or_default().push(id);
                }
            }
        }
        index
    }

    fn is_called(&self, id: NodeId, wanted: &str) -> bool {
        let node = &self.nodes[id];
        if node.parent.is_none() {
            return same_target(&composed(&node.part), wanted);
        }
        let ((name, signature), (wanted_name, wanted_signature)) =
            (split_signature(&node.part), split_signature(wanted));
        // XCTest's methods are written both with and without `()`.
        let is_method = signature.is_empty() && wanted_signature == "()" && !node.has_children;
        composed(name) == wanted_name
            && (wanted_signature.is_empty() || wanted_signature == signature || is_method)
            || node.display_name.as_deref().is_some_and(|shown| composed(shown) == wanted)
    }
}

fn key(parent: Option<NodeId>, part: &str) -> (Option<NodeId>, String) {
    let part = composed(part);
    match parent {
        None => (None, as_module(&part).collect()),
        Some(_) => (parent, bare(&part).replace('`', "")),
    }
}

/// Looks up any number of names, each in a time that does not grow with the tree.
pub struct Search<'a> {
    tree: &'a TestTree,
    by_word: HashMap<String, Vec<NodeId>>,
    targets: Vec<NodeId>,
    by_file: Vec<Vec<NodeId>>,
    /// For each node, the file that holds all of its tests, if one does.
    only_file: Vec<Option<usize>>,
}

impl<'a> Search<'a> {
    /// Only `names` can be found afterwards, which saves indexing every test.
    pub fn new<'n>(tree: &'a TestTree, names: impl Iterator<Item = &'n String>) -> Self {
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
            only_file,
        }
    }

    /// What the first reading of `name` that matches anything means, and whether that is a place.
    pub fn find(&self, name: &str) -> (Vec<NodeId>, bool) {
        let mut found = spelling::readings(name).into_iter().map(|reading| match reading {
            Spelling::Parts(parts) => (self.by_parts(&parts), false),
            Spelling::Place { path, line } => (self.by_place(Path::new(&path), line), true),
        });
        found.find(|(ids, _)| !ids.is_empty()).unwrap_or_default()
    }

    fn by_parts(&self, parts: &[String]) -> Vec<NodeId> {
        let Self { tree, .. } = self;
        let Some(last) = parts.last() else { return Vec::new() };
        // A whole name means only itself. It is looked up directly, since many suites can share a test's name.
        let whole = parts.iter().try_fold(None, |parent, part| {
            tree.children.get(&key(parent, part)).map(|&id| Some(id))
        });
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
        let files = (0..self.tree.files.len()).filter(|_| path.file_name().is_some());
        files.filter(is_meant).flat_map(|file| self.in_file(file, line)).collect()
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
