//! Source files that a generator's spec covers and the generated project lacks.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use super::{content, walk};
use crate::apple::project_files::{self, SourceRule};
use crate::apple::swift_source::{self, QUICK_CLASSES};
use crate::model::project_folder;
use crate::os::file::has_extension;
use crate::project::{Preparation, names};
use crate::text::comparable_path;

const COMPILED_EXTENSIONS: &str = "swift m mm c cc cpp cxx metal";

/// How one generated project differs from its spec.
#[derive(Debug)]
pub enum Staleness {
    Lacks {
        files: Vec<PathBuf>,
        with_tests: Vec<PathBuf>,
        remedy: Preparation,
    },
    /// Says why the spec cannot be read.
    Unknown(String),
}

pub fn staleness(container: &Path) -> Vec<Staleness> {
    project_files::own_project_paths(container).iter().filter_map(|path| of_project(path)).collect()
}

fn of_project(path: &Path) -> Option<Staleness> {
    let name = names::name_of(path);
    let mut specs = project_files::specs_in(project_folder(path)).into_iter();
    let spec = specs.find(|spec| spec.name.as_ref().is_none_or(|own| *own == name))?;
    let rules = match &spec.sources {
        Ok(rules) => rules,
        Err(why) => return Some(Staleness::Unknown(why.clone())),
    };
    // A spec that does not name its project may be about another one in the same folder.
    let project = project_files::read_project(path).filter(|project| {
        let mut references = project.references.iter();
        spec.name.is_some() || references.any(|file| rules.iter().any(|rule| rule.covers(file)))
    })?;
    let present = HashSet::from_iter(project.references.iter().map(|path| comparable_path(path)));
    let files = BTreeSet::from_iter(rules.iter().flat_map(|rule| missing_files(rule, &present)));
    (!files.is_empty()).then(|| Staleness::Lacks {
        with_tests: files.iter().filter(|file| holds_tests(file)).cloned().collect(),
        files: Vec::from_iter(files),
        remedy: Preparation::generate(&spec),
    })
}

fn holds_tests(file: &Path) -> bool {
    let Some(code) = content::read(file) else { return false };
    let imports_framework = content::is_test(&code);
    swift_source::declarations_in_file(file, &code).iter().any(|each| {
        each.has_test_attribute
            || imports_framework && each.may_be_xctest_method()
            || each.superclass.as_deref().is_some_and(|name| QUICK_CLASSES.contains(&name))
    })
}

fn missing_files(rule: &SourceRule, present: &HashSet<String>) -> Vec<PathBuf> {
    let has = |path: &Path| present.contains(&comparable_path(path));
    let is_present = |file: &Path| {
        let mut with_folders = file.ancestors().take_while(|path| path.starts_with(&rule.root));
        with_folders.any(has)
            || file.file_name().is_some_and(|name| has(name.as_ref()))
            || file.canonicalize().is_ok_and(|path| has(&path))
    };
    let files = walk::sources(std::slice::from_ref(&rule.root)).into_iter();
    files
        .filter(|file| {
            has_extension(file, COMPILED_EXTENSIONS) && rule.covers(file) && !is_present(file)
        })
        .collect()
}
