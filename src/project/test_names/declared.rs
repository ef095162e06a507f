//! The tests that a project's source files declare. Everything here blocks.

use std::collections::{BTreeSet, HashMap};
use std::ops::RangeInclusive;
use std::path::PathBuf;

use super::resolver::{Resolver, WantedTests};
use super::spelling;
use super::targets::Targets;
use super::tree::{NO_TARGET, NodeId, SourceRange, TestTree};
use crate::apple::project_files::Membership;
use crate::apple::swift_source::{self, Declaration, DeclarationKind};
use crate::model::{Project, TestName, relative_name};
use crate::project::sources;
use crate::text;

const EXTENSIONS: &str = "swift m mm";
/// A longer chain of superclasses is taken for a circle.
const MAX_SUPERCLASSES: usize = 16;

/// Reads the project's tests, unless the call names none.
pub fn resolver(project: &Project, wanted: WantedTests) -> Resolver {
    let tree =
        if wanted == WantedTests::default() { TestTree::default() } else { read_tree(project) };
    Resolver { tree, wanted, folder: project.folder().to_owned(), has_listing: false }
}

pub struct DeclaredTest {
    pub name: TestName,
    pub display_name: Option<String>,
    pub file: PathBuf,
    pub lines: RangeInclusive<u32>,
    /// Whether it is known to be compiled. An `#if` may leave out any other.
    pub is_certain: bool,
}

/// The tests that are in a known target.
pub fn declared_tests(project: &Project) -> Vec<DeclaredTest> {
    let tree = read_tree(project);
    let tests = tree.nodes.iter().enumerate().filter_map(|(id, node)| {
        let is_test = node.part.ends_with(')') && tree.target(id) != NO_TARGET;
        let place = node.places.first().filter(|_| is_test)?;
        Some(DeclaredTest {
            name: tree.name(id),
            display_name: node.display_name.clone(),
            file: tree.files[place.file].clone(),
            lines: place.lines.clone(),
            is_certain: node.is_certain,
        })
    });
    tests.collect()
}

fn read_tree(project: &Project) -> TestTree {
    let mut targets = Targets::read(project);
    let files = sources::files(&project.path, EXTENSIONS).into_iter().filter_map(|path| {
        let targets = match targets.membership(&path) {
            Membership::TestTargets(targets) => targets,
            Membership::Elsewhere => return None,
            Membership::NoTarget | Membership::Unknown => vec![NO_TARGET.to_owned()],
        };
        File::read(path, targets)
    });
    tests_in(&Vec::from_iter(files))
}

/// Names the files with tests that are in no target, or their folder if no file there is in one.
pub fn note_on_files_in_no_target(project: &Project) -> Option<String> {
    let mut targets = Targets::read(project);
    let (untargeted, others): (Vec<PathBuf>, Vec<PathBuf>) =
        sources::files(&project.path, EXTENSIONS)
            .into_iter()
            .partition(|path| targets.membership(path) == Membership::NoTarget);
    let files =
        untargeted.into_iter().filter_map(|path| File::read(path, vec![NO_TARGET.to_owned()]));
    let tree = tests_in(&Vec::from_iter(files));
    let used = BTreeSet::from_iter(others.iter().flat_map(|path| path.ancestors()));
    let tests = tree.nodes.iter().filter(|node| !node.has_children).flat_map(|node| &node.places);
    let names = BTreeSet::from_iter(tests.map(|place| {
        let file = &tree.files[place.file];
        let folder =
            file.parent().filter(|folder| !used.contains(folder) && *folder != project.folder());
        relative_name(folder.unwrap_or(file), &project.path)
    }));
    let names = text::list(&Vec::from_iter(names), 3);
    (!names.is_empty()).then(|| {
        format!(
            "The tests in {} are in no target, so they did not run.",
            text::shorten(&names, 200)
        )
    })
}

struct File {
    path: PathBuf,
    targets: Vec<String>,
    declarations: Vec<Declaration>,
}

impl File {
    fn read(path: PathBuf, targets: Vec<String>) -> Option<Self> {
        let declarations = swift_source::declarations_in_file(&path, &sources::read(&path)?);
        Some(Self { path, targets, declarations })
    }

    /// The names of the types around a declaration, and then its own.
    fn path_to(&self, index: usize) -> Vec<String> {
        let outward = std::iter::successors(Some(index), |&index| self.declarations[index].parent);
        let names = Vec::from_iter(outward.map(|index| self.declarations[index].name.as_str()));
        names.into_iter().rev().flat_map(spelling::parts).collect()
    }
}

/// One type, with its extensions.
#[derive(Default)]
struct Type<'a> {
    /// Each with the index of its file.
    declarations: Vec<(usize, &'a Declaration)>,
    functions: Vec<(usize, &'a Declaration)>,
    class: Option<(usize, &'a Declaration)>,
}

/// Types by their target and their path in it. An empty path stands for a target's free functions.
struct Types<'a> {
    all: Vec<(&'a str, Vec<String>, Type<'a>)>,
    indexes: HashMap<(&'a str, Vec<String>), usize>,
}

fn tests_in(files: &[File]) -> TestTree {
    let types = Types::new(files);
    let mut tree = TestTree::default();
    tree.files = files.iter().map(|file| file.path.clone()).collect();
    let place = |(file, declaration): (usize, &Declaration)| SourceRange {
        file,
        lines: declaration.lines.clone(),
    };
    for (target, path, own) in &types.all {
        let (superclasses, root) = types.superclasses(target, own);
        // A base class from a dependency is known only by its name, such as `FBSnapshotTestCase`.
        let is_test_case = root.contains("Test") || root.ends_with("Case");
        let is_method = |function: &Declaration| is_test_case && function.may_be_xctest_method();
        let declared =
            own.functions.iter().filter(|(_, each)| each.has_test_attribute || is_method(each));
        let inherited = superclasses
            .iter()
            .flat_map(|base| &base.functions)
            .filter(|(_, each)| is_method(each));
        let mut tests = Vec::from_iter(declared.map(|&each| (each.1, each)));
        tests.extend(inherited.filter_map(|&(_, each)| Some((each, own.class?))));
        if tests.is_empty() && !swift_source::QUICK_CLASSES.contains(&root) {
            continue;
        }
        let mut suite = tree.add(None, target);
        tree.nodes[suite].is_certain = true;
        for end in 1..=path.len() {
            suite = tree.add(Some(suite), &path[end - 1]);
            let (node, outer) = (&mut tree.nodes[suite], types.get(target, path[..end].to_vec()));
            for &each in outer
                .filter(|_| node.places.is_empty())
                .into_iter()
                .flat_map(|outer| &outer.declarations)
            {
                node.places.push(place(each));
                node.display_name = node.display_name.take().or(each.1.display_name.clone());
            }
        }
        for (function, home) in tests {
            let id = tree.add(Some(suite), &function.name);
            let node = &mut tree.nodes[id];
            node.places.push(place(home));
            node.display_name.clone_from(&function.display_name);
            if !function.is_conditional && !home.1.is_conditional {
                mark_certain(&mut tree, id);
            }
        }
    }
    tree
}

fn mark_certain(tree: &mut TestTree, test: NodeId) {
    let mut next = Some(test);
    while let Some(id) = next {
        tree.nodes[id].is_certain = true;
        next = tree.nodes[id].parent;
    }
}

impl<'a> Types<'a> {
    fn new(files: &'a [File]) -> Self {
        let mut types = Self { all: Vec::new(), indexes: HashMap::new() };
        for (index, file) in files.iter().enumerate() {
            for target in &file.targets {
                // For each declaration so far, the type that it is or belongs to.
                let mut owners = Vec::new();
                for (at, declaration) in file.declarations.iter().enumerate() {
                    let owner = match (declaration.kind, declaration.parent) {
                        (DeclarationKind::Function, Some(parent)) => owners[parent],
                        (DeclarationKind::Function, None) => types.add(target, Vec::new()),
                        _ => types.add(target, file.path_to(at)),
                    };
                    owners.push(owner);
                    let (own, found) = (&mut types.all[owner].2, (index, declaration));
                    match declaration.kind {
                        DeclarationKind::Function => own.functions.push(found),
                        _ => own.declarations.push(found),
                    }
                    own.class = own.class.or(declaration.superclass.as_ref().map(|_| found));
                }
            }
        }
        types
    }

    fn add(&mut self, target: &'a str, path: Vec<String>) -> usize {
        *self.indexes.entry((target, path.clone())).or_insert_with(|| {
            self.all.push((target, path, Type::default()));
            self.all.len() - 1
        })
    }

    fn get(&self, target: &'a str, path: Vec<String>) -> Option<&Type<'a>> {
        Some(&self.all[*self.indexes.get(&(target, path))?].2)
    }

    /// The superclasses that the target declares, and the name of the first one that it does not.
    fn superclasses(&self, target: &'a str, own: &Type<'a>) -> (Vec<&Type<'a>>, &'a str) {
        let name_above =
            |class: &Type<'a>| class.class.and_then(|(_, class)| class.superclass.as_deref());
        let (mut found, mut name) = (Vec::new(), name_above(own));
        while let Some(above) = name.filter(|_| found.len() < MAX_SUPERCLASSES) {
            let base = self.get(target, vec![above.to_owned()]);
            let is_declared = |base: &&Type| {
                base.declarations.iter().any(|(_, each)| each.kind != DeclarationKind::Extension)
            };
            let Some(base) = base.filter(is_declared) else { return (found, above) };
            found.push(base);
            name = name_above(base);
        }
        (found, "")
    }
}
