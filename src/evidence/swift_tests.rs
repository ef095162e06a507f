//! What the xUnit files and a package's sources add to the log of `swift test`. Every function here blocks.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use regex::Regex;
use walkdir::{DirEntry, WalkDir};

use super::declared_tests;
use crate::apple::swift::xunit;
use crate::model::{Kind, Project, SwiftInvocation, TestCase, TestRun, bare};
use crate::os::file;
use crate::project::test_names::{self, DeclaredTest};

/// Adds the xUnit `files` to the `tests` of the log. Returns a doubt if the run was cut short, or a
/// filter selected no test that ran.
pub fn complete(
    tests: &mut Option<TestRun>,
    call: &SwiftInvocation,
    package: &Path,
    files: &[PathBuf],
) -> Option<String> {
    let documents: Vec<String> = files.iter().filter_map(file::read_text).collect();
    // A test that calls `exit(0)` cuts the file short, and SwiftPM then exits with 0.
    let is_cut_short = documents.iter().any(|xml| xunit::is_cut_short(xml));
    let listed: Vec<TestCase> =
        documents.iter().filter_map(|xml| xunit::parse(xml)).flatten().collect();
    if !listed.is_empty() {
        let mut logged = tests.take().unwrap_or_default();
        if listed.iter().any(|case| case.status.is_failure()) {
            declared_tests::assign_failures(&mut logged, &listed, &declared_in(package));
        }
        *tests = Some(xunit::combine(listed, logged));
    }
    if let Some(run) = tests {
        let unseen = name_in_full(run, call, package);
        if is_cut_short || declared_tests::has_died(run) {
            run.cases.extend(unseen);
        }
    }
    if is_cut_short {
        return Some("the test process ended before its last test did".to_owned());
    }
    let run = tests.as_mut()?;
    let has_xctest =
        run.unnamed.passed > 0 || (run.cases.iter()).any(|case| case.identifier.contains("/test"));
    if call.is_parallel && has_xctest {
        run.hidden_skips = file_that_skips(package).map(|file| {
            format!("`--parallel` shows a skipped XCTest test as passed, and {file} can skip or exit. Run without it")
        });
    }
    // With one filter, any test that ran is one that it selected.
    if call.filters.len() < 2 || run.counts().ran() == 0 {
        return None;
    }
    let filter = unmatched_filter(&call.filters, run, package)?;
    Some(format!("no test that ran matches the filter `{filter}`"))
}

/// Completes the names and paths in `run`. Returns the package's tests that the log does not show,
/// if it had to read them.
pub fn name_in_full(run: &mut TestRun, call: &SwiftInvocation, package: &Path) -> Vec<TestCase> {
    let mut unseen = Vec::new();
    cut_output_from_paths(run, package);
    if declared_tests::lacks_names(run) || declared_tests::has_died(run) {
        unseen = declared_tests::reconcile(run, call, declared_in(package));
    }
    complete_paths(run, package);
    unseen
}

fn declared_in(package: &Path) -> Vec<DeclaredTest> {
    test_names::declared_tests(&Project { path: package.to_owned(), kind: Kind::Package })
}

/// Output that a test prints without a final line break is joined to its next failure's path. This splits it
/// off.
fn cut_output_from_paths(run: &mut TestRun, package: &Path) {
    let folder = format!("{}/", package.display());
    for case in &mut run.cases {
        for file in case.failures.iter_mut().filter_map(|failure| failure.file.as_mut()) {
            if let Some(at) = file.find(&folder).filter(|&at| at > 0 && !Path::new(file).exists()) {
                case.output.push(file.drain(..at).collect());
            }
        }
    }
}

/// The name of a source file with which an XCTest test can end early without failing.
fn file_that_skips(package: &Path) -> Option<String> {
    let name = |entry: &DirEntry| entry.file_name().to_string_lossy().into_owned();
    let skips =
        regex::bytes::Regex::new(r"(?s-u)XCTSkip|(import|include).{1,2}XCTest.*\b_?exit\(").ok()?;
    // A folder of tests can be a link to one that several packages share.
    let walks = [WalkDir::new(package), WalkDir::new(package.join("Tests")).follow_links(true)];
    let mut shown = walks.into_iter().flat_map(|walk| {
        walk.min_depth(1).into_iter().filter_entry(|entry| !name(entry).starts_with('.')).flatten()
    });
    let found = shown.find(|entry| {
        file::has_extension(entry.path(), "swift m mm")
            && file::read(entry.path()).is_ok_and(|source| skips.is_match(&source))
    });
    found.as_ref().map(name)
}

/// A filter that matched no test that ran. Checked only if every test's full name is known, which a log alone
/// may not give.
fn unmatched_filter<'a>(
    filters: &'a [String],
    run: &TestRun,
    package: &Path,
) -> Option<&'a String> {
    let folders = package.join("Tests").read_dir().into_iter().flatten().flatten();
    let modules: Vec<String> =
        folders.filter_map(|folder| folder.file_name().into_string().ok()).collect();
    let mut names = Vec::new();
    for case in run.cases.iter().filter(|case| case.status.ran()) {
        // Away from macOS, XCTest's log leaves out the module.
        let modules = match &case.target {
            Some(target) => std::slice::from_ref(target),
            None if case.identifier.contains('/') && !modules.is_empty() => &modules,
            None => return None,
        };
        for name in [case.identifier.as_str(), bare(&case.identifier)] {
            names.extend(modules.iter().map(|module| format!("{module}.{name}")));
        }
    }
    // Skip a filter on a file name, or in a regex dialect that does not parse here: the names cannot confirm
    // it.
    filters.iter().filter(|filter| !filter.contains(".swift")).find(|filter| {
        Regex::new(filter).is_ok_and(|pattern| !names.iter().any(|name| pattern.is_match(name)))
    })
}

/// Swift Testing gives only a file's name.
fn complete_paths(run: &mut TestRun, package: &Path) {
    let failures = run.cases.iter_mut().flat_map(|case| &mut case.failures);
    let mut files = failures
        .filter_map(|failure| failure.file.as_mut())
        .filter(|file| !file.contains('/'))
        .peekable();
    if files.peek().is_none() {
        return;
    }
    let mut paths: HashMap<String, Vec<String>> = HashMap::new();
    for entry in WalkDir::new(package.join("Tests")).into_iter().flatten() {
        let name = entry.file_name().to_string_lossy().into_owned();
        paths.entry(name).or_default().push(entry.path().display().to_string());
    }
    for file in files {
        if let Some([path]) = paths.get(file).map(Vec::as_slice) {
            file.clone_from(path);
        }
    }
}
