//! A project's test targets, suites and tests.

use std::collections::{HashMap, HashSet};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use super::spelling::{self, Spelling, split_signature};
use crate::model::{TestName, as_module, bare, same_target};
use crate::text::{self, composed};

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
    pub places: Vec<SourceRange>,
    /// Whether it is known to be compiled. An `#if` may leave out any other.
    pub is_certain: bool,
    /// Whether a backend has listed it.
    pub is_listed: bool,
}

#[derive(Clone, Debug)]
pub struct SourceRange {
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

    pub fn child(&self, parent: Option<NodeId>, part: &str) -> Option<NodeId> {
        self.children.get(&key(parent, part)).copied()
    }

    /// Adds a test that a backend knows. Its place may be known from a file whose target was not.
    pub fn add_listed(&mut self, test: &TestName, display_name: Option<&str>) {
        let mut id = self.add(None, &test.target);
        let mut untargeted = self.child(None, NO_TARGET);
        (self.nodes[id].is_certain, self.nodes[id].is_listed) = (true, true);
        for part in spelling::parts(&test.identifier) {
            id = self.add(Some(id), &part);
            untargeted = untargeted.and_then(|untargeted| self.child(Some(untargeted), &part));
            if let Some(untargeted) = untargeted.filter(|_| self.nodes[id].places.is_empty()) {
                self.nodes[id].places = self.nodes[untargeted].places.clone();
                self.nodes[id].display_name = self.nodes[untargeted].display_name.clone();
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
    pub fn by_word(&self, is_wanted: impl Fn(&str) -> bool) -> HashMap<String, Vec<NodeId>> {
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

    pub fn is_called(&self, id: NodeId, wanted: &str) -> bool {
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
