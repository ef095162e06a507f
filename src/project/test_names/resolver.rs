//! From the names in a call to the targets, suites and tests that a backend is given.

use std::collections::HashSet;
use std::path::PathBuf;

use super::search::{self, Found};
use super::tree::{NO_TARGET, NodeId, TestTree};
use crate::model::{Doubt, Findings, TestName, UnmetRequests, relative_name, same_target};
use crate::text;

/// No note begins after this many bytes of them, which keeps a pass short when a call has many names.
const NOTE_BYTES: usize = 120;

/// The names in a call, as they were written.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct WantedTests {
    pub tests: Vec<String>,
    pub skip: Vec<String>,
    /// With `onlyFailed`, the tests that failed last time. Some may have been deleted since.
    pub failed: Vec<String>,
}

#[derive(Debug, Default)]
pub struct Resolver {
    pub(super) tree: TestTree,
    pub(super) wanted: WantedTests,
    /// What paths are shown relative to.
    pub(super) folder: PathBuf,
    pub(super) has_listing: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Resolution {
    /// Empty for every test, unless `nothing_to_run` is set.
    pub tests: Vec<TestName>,
    pub skipped: Vec<TestName>,
    /// The names that match no test of any target. A backend's list may yet have them.
    pub unresolved: Vec<String>,
    /// The first of them that is in no source file either.
    pub unknown: Option<String>,
    pub nothing_to_run: bool,
    pub notes: Vec<String>,
    pub doubts: Vec<Doubt>,
    /// The tests that only the source has, and not the backend's list.
    pub unlisted: Vec<TestName>,
    matches: Vec<Matches>,
}

/// The several things that one name means.
#[derive(Clone, Debug)]
struct Matches {
    /// `None` for a file or a folder, which is expected to hold several.
    name: Option<String>,
    /// Each with whether it is known to be compiled.
    tests: Vec<(TestName, bool)>,
}

#[derive(Clone, Copy, PartialEq)]
enum Argument {
    Tests,
    Skip,
    OnlyFailed,
}

impl Resolver {
    pub fn wanted(&self) -> &WantedTests {
        &self.wanted
    }

    /// Adds the tests that a backend lists, with their display names.
    pub fn add_listed(&mut self, listed: &[(TestName, Option<String>)]) {
        for (test, display_name) in listed {
            self.tree.add_listed(test, display_name.as_deref());
        }
        self.has_listing = true;
    }

    /// For a backend that gave no list: takes each of `names` that has the form `Target/…` as written.
    pub fn assume(&mut self, names: &[String]) {
        let has_targets = (0..self.tree.nodes.len()).any(|id| self.tree.target(id) != NO_TARGET);
        let is_whole =
            |name: &&String| (name.contains('/') || !has_targets) && !name.contains(".swift");
        for test in names.iter().filter(is_whole).filter_map(|name| name.parse().ok()) {
            self.tree.add_listed(&test, None);
        }
    }

    /// `targets` are those that the run covers, or empty if that is unknown.
    pub fn resolve(&self, targets: &[String]) -> Resolution {
        let Self { tree, wanted, .. } = self;
        let [tests, skip, failed] =
            search::find_all(tree, [&wanted.tests, &wanted.skip, &wanted.failed]);
        let mut resolution = Resolution::default();
        let mut select = |found: Vec<Found>, argument| {
            let ids = found
                .into_iter()
                .flat_map(|found| self.select(found, argument, targets, &mut resolution));
            tree.outermost(ids.collect())
        };
        let mut chosen = select(tests, Argument::Tests);
        let mut skipped = select(skip, Argument::Skip);
        let mut failed = select(failed, Argument::OnlyFailed);
        if !wanted.failed.is_empty() {
            if !wanted.tests.is_empty() {
                failed = self.within(failed, &chosen);
            }
            if failed.is_empty() {
                let reason =
                    "no test ran, since those that failed last time are gone or not among `tests`";
                resolution.doubts.push(reason.into());
            }
            chosen = failed;
        }
        let is_selective = !wanted.tests.is_empty() || !wanted.failed.is_empty();
        if !skipped.is_empty() {
            let is_skipped = self.wholly_within(&skipped);
            let tests = (0..tree.nodes.len()).filter(|&id| !tree.nodes[id].has_children);
            let mut left_out = Vec::from_iter(tests.filter(|&id| is_skipped[id]));
            if is_selective {
                left_out = self.within(left_out, &chosen);
                chosen.retain(|&id| !is_skipped[id]);
                skipped = self.within(skipped, &chosen);
            }
            resolution
                .notes
                .insert(0, format!("`skip` left out {}.", text::count(left_out.len(), "test")));
        }
        resolution.nothing_to_run = is_selective && chosen.is_empty();
        if resolution.nothing_to_run && resolution.doubts.is_empty() {
            resolution.doubts.push("no test ran, since `skip` covers every one asked for".into());
        }
        let names = |ids: &[NodeId]| Vec::from_iter(ids.iter().map(|&id| tree.name(id)));
        (resolution.tests, resolution.skipped) = (names(&chosen), names(&skipped));
        chosen.retain(|&id| !tree.nodes[id].is_listed);
        resolution.unlisted = names(&chosen);
        resolution
    }

    /// Says that `name` is unknown, and offers the nearest tests.
    pub fn describe_unknown(&self, name: &str) -> String {
        let nearest = self.tree.nearest(name).into_iter().take(5).map(|name| format!("`{name}`"));
        let nearest = match Vec::from_iter(nearest) {
            none if none.is_empty() => "No test was found in this project.".to_owned(),
            some => format!("Nearest first: {}.", some.join(", ")),
        };
        let cause = if name.contains(".swift") { " No test is declared there." } else { "" };
        format!("Unknown test `{}`, so nothing ran.{cause} {nearest}", text::shorten(name, 200))
    }

    /// The matches of one name that the run covers. What there is to say of them goes to `resolution`.
    fn select(
        &self,
        Found { name, ids, is_path }: Found,
        argument: Argument,
        targets: &[String],
        resolution: &mut Resolution,
    ) -> Vec<NodeId> {
        let Self { tree, .. } = self;
        let (mut found, untargeted): (Vec<NodeId>, Vec<NodeId>) =
            tree.outermost(ids).into_iter().partition(|&id| tree.target(id) != NO_TARGET);
        let shown = text::shorten(name, 80);
        if found.is_empty() {
            resolution.unresolved.push(name.to_owned());
            match (untargeted.first().and_then(|&id| tree.nodes[id].places.first()), argument) {
                (Some(_), Argument::Skip) => {}
                (Some(place), _) => {
                    let file = relative_name(&tree.files[place.file], &self.folder);
                    resolution.doubts.push(
                        format!("{file} is in no target, so its tests cannot run; add it to a test target").into(),
                    );
                }
                (None, Argument::OnlyFailed) => {
                    resolution
                        .notes
                        .push(format!("`{shown}` failed last time, and no longer exists."));
                }
                (None, _) => _ = resolution.unknown.get_or_insert_with(|| name.to_owned()),
            }
            return found;
        }
        let is_covered = |&id: &NodeId| {
            targets.is_empty() || targets.iter().any(|target| same_target(target, tree.target(id)))
        };
        if argument == Argument::Skip {
            found.retain(is_covered);
        } else if found.iter().any(is_covered) {
            let others = Vec::from_iter(found.extract_if(.., |id| !is_covered(id)));
            if !others.is_empty() {
                resolution.notes.push(format!(
                    "Not in this scheme or plan, so not run: {}.",
                    short_list(others.iter().map(|&id| tree.name(id)))
                ));
            }
        }
        if self.has_listing && found.iter().any(|&id| tree.nodes[id].is_certain) {
            found.retain(|&id| tree.nodes[id].is_certain);
        }
        if found.len() > 1 && argument != Argument::Skip {
            let tests =
                found.iter().map(|&id| (tree.name(id), tree.nodes[id].is_certain)).collect();
            resolution
                .matches
                .push(Matches { name: (!is_path).then(|| shown.into_owned()), tests });
        }
        found
    }

    /// Those of `ids` that are among `outer` or inside one of them.
    fn within(&self, mut ids: Vec<NodeId>, outer: &[NodeId]) -> Vec<NodeId> {
        let outer = HashSet::<&NodeId>::from_iter(outer);
        ids.retain(|&id| self.tree.lineage(id).any(|id| outer.contains(&id)));
        ids
    }

    /// For each node, whether `outer` covers all of its tests.
    fn wholly_within(&self, outer: &[NodeId]) -> Vec<bool> {
        let nodes = &self.tree.nodes;
        let mut is_within = Vec::from_iter(nodes.iter().map(|node| node.has_children));
        for id in self.within((0..nodes.len()).collect(), outer) {
            is_within[id] = true;
        }
        for (id, node) in nodes.iter().enumerate().rev() {
            if let Some(parent) = node.parent {
                is_within[parent] &= is_within[id];
            }
        }
        is_within
    }
}

impl Resolution {
    /// Whether some of its names may lie outside the targets that a scheme runs.
    pub fn has_several_targets(&self) -> bool {
        !self.skipped.is_empty()
            || self.tests.windows(2).any(|pair| pair[0].target != pair[1].target)
    }

    /// Adds the notes and doubts to the findings of the run. Tests that the call skipped, and
    /// namesakes that an `#if` left out, do not count against it.
    pub fn apply(mut self, findings: &mut Findings) {
        findings.evidence.doubts.splice(..0, self.doubts);
        if let Some(run) = &mut findings.evidence.tests {
            let mut skipped = UnmetRequests::default();
            skipped.add(&self.skipped);
            run.cases.retain(|case| case.status.ran() || !skipped.covers(case));
            if let Some(case) =
                run.cases.iter().find(|case| case.target.is_some() && skipped.covers(case))
            {
                self.notes.insert(0, format!("{} ran in spite of `skip`.", case.full_name()));
            }

            let all =
                self.matches.iter().flat_map(|each| &each.tests).map(|(test, _)| test.clone());
            let unmet = HashSet::<TestName>::from_iter(run.unmet(&Vec::from_iter(all)));
            let mut excused = HashSet::new();
            for Matches { name, mut tests } in self.matches {
                if tests.iter().any(|(test, _)| !unmet.contains(test)) {
                    let absent = tests
                        .extract_if(.., |(test, is_certain)| !*is_certain && unmet.contains(test));
                    excused.extend(absent.map(|(test, _)| test));
                }
                if let Some(name) = name.filter(|_| tests.len() > 1) {
                    let (count, list) =
                        (tests.len(), short_list(tests.into_iter().map(|(test, _)| test)));
                    self.notes.push(format!("`{name}` matches in {count} places: {list}."));
                }
            }
            findings.expectation.requested.retain(|test| !excused.contains(test));
        }
        let mut bytes = 0;
        findings.attachments.notes.extend(self.notes.into_iter().take_while(|note| {
            bytes += note.len();
            bytes - note.len() < NOTE_BYTES
        }));
    }
}

fn short_list(tests: impl Iterator<Item = TestName>) -> String {
    let names = Vec::from_iter(tests.map(|test| test.to_string()));
    text::shorten(&text::list(&names, 3), 160).into_owned()
}
