//! Tells what a command's other steps printed from the build's own output.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::build::{Build, View};
use crate::evidence::command_line::CommandLine;
use crate::model::{Evidence, Operation};
use crate::os::{clock, file};
use crate::text::byte_pattern;

const SWIFT_SUCCESS: &str = "Build complete!";

/// The files that other steps name, and so may print, if they were written before the command `started`.
pub fn old_files(build: &Build, folder: &Path, started: f64) -> Vec<Vec<u8>> {
    let old = |path: PathBuf| {
        (clock::unix_seconds(file::modified(&path)?) < started).then(|| file::read(path).ok())?
    };
    build.other_arguments.iter().filter_map(|word| old(folder.join(word))).collect()
}

/// The output without lines that prove nothing: those of the command's own `echo`, as in
/// `swift build; echo "Build complete!"`, and an old log's word of success.
pub fn without_echoes(build: &Build, old_files: &[Vec<u8>], output: &[u8]) -> Vec<u8> {
    // `swift` has no word for failure, so a later word of success would turn its errors into warnings.
    let is_misleading = matches!(build.call, CommandLine::Swift(_)) && !build.is_output_hidden;
    let old_lines = old_files.iter().flat_map(|file| file.split(|&byte| byte == b'\n'));
    let old_successes = old_lines.map(<[u8]>::trim_ascii).filter(|line| {
        is_misleading
            && (line.starts_with(SWIFT_SUCCESS.as_bytes()) || line.ends_with(b"SUCCEEDED **"))
    });
    let echoes = build.echoes.iter().map(String::as_bytes);
    let mut to_drop = HashMap::<&[u8], usize>::new();
    echoes.chain(old_successes).for_each(|line| *to_drop.entry(line).or_default() += 1);
    let lines = output.split_inclusive(|&byte| byte == b'\n').filter(|line| {
        let left = to_drop.get_mut(line.trim_ascii()).filter(|left| **left > 0);
        left.map(|left| *left -= 1).is_none()
    });
    Vec::from_iter(lines).concat()
}

/// Where in `stdout` the build ends in success, if it does. What follows is a later step's, such as a
/// linter's.
pub fn own_length(build: &Build, stdout: &[u8]) -> Option<usize> {
    if !build.is_first_output || build.view > View::End {
        return None;
    }
    let is_swift = matches!(build.call, CommandLine::Swift(_));
    // A word of success can be that of a part: the first of two actions, a script phase that runs
    // `xcodebuild`, a plugin's tool or one test target.
    let failure = r"(?m)^\*\* [A-Z ]+ (FAILED|INTERRUPTED) \*\*";
    let (last_line, goes_on) = match (is_swift, build.call.operation() == Operation::Test) {
        (false, false) => (r"\*\* (BUILD|TEST BUILD|ARCHIVE) SUCCEEDED \*\*", failure),
        (false, true) => (r"\*\* TEST (EXECUTE )?SUCCEEDED \*\*", failure),
        (true, false) => ("Build (of .* )?complete!", "Building for "),
        (true, true) => (
            r".*Test run with \d+ tests? .*passed after",
            "Test run started|Test Suite '|Some test targets|error: Exited|error: Process",
        ),
    };
    let end = byte_pattern(&format!("(?m)^{last_line}.*\n?")).find_iter(stdout).last()?.end();
    (!byte_pattern(goes_on).is_match(&stdout[end..])).then_some(end)
}

/// Whether `old` has each error and failed test of `shown`.
pub fn has_causes_of(old: &Evidence, shown: &Evidence) -> bool {
    fn causes(evidence: &Evidence) -> HashSet<String> {
        let tests = evidence.tests.iter().flat_map(|run| &run.cases);
        let failed =
            tests.filter(|case| case.status.is_failure()).map(|case| case.identifier.clone());
        evidence.errors.iter().map(|error| error.gist()).chain(failed).collect()
    }
    causes(shown).is_subset(&causes(old))
}
