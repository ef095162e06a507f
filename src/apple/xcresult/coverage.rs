//! Line coverage, through `xccov`.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::Path;

use anyhow::Result;
use serde::Deserialize;

use super::tool::{DEADLINE, decode_in_background, from_json};
use crate::apple::toolchain::Toolchain;
use crate::model::{Coverage, FileCoverage};
use crate::os::process;

#[derive(Deserialize)]
struct Report {
    targets: Vec<Target>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Target {
    pub name: String,
    pub files: Vec<File>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(super) struct File {
    pub path: String,
    pub covered_lines: u64,
    pub executable_lines: u64,
}

/// The coverage of the code under test, or `None` when the run gathered none.
pub async fn coverage(
    toolchain: &Toolchain,
    bundle: &Path,
    test_targets: Vec<String>,
) -> Result<Option<Coverage>> {
    let args = ["xccov", "view", "--report", "--json"].map(OsStr::new);
    let args = args.into_iter().chain([bundle.as_os_str()]);
    // Detect missing coverage from the error. Asking `content-availability` first would cost an extra
    // process.
    let json = match process::stdout_of(toolchain.xcrun(args)?, DEADLINE).await {
        Err(error) if error.to_string().contains("No coverage data") => return Ok(None),
        json => json?,
    };
    decode_in_background(bundle, move || decode_coverage(&json, &test_targets)).await
}

/// Fills in the lines of `file` that never ran.
pub async fn add_uncovered(
    toolchain: &Toolchain,
    bundle: &Path,
    file: &mut FileCoverage,
) -> Result<()> {
    let args = ["xccov", "view", "--archive", "--file", &file.file].map(OsStr::new);
    let command = toolchain.xcrun(args.into_iter().chain([bundle.as_os_str()]))?;
    let listing = process::stdout_of(command, DEADLINE).await?;
    // Each row is `line: count`, with `*` as the count of a line that is no code.
    for row in String::from_utf8_lossy(&listing).lines() {
        if let Some((line, count)) = row.split_once(':')
            && let Ok(line) = line.trim().parse()
            && count.split_whitespace().next() == Some("0")
        {
            file.add_uncovered(line, line);
        }
    }
    Ok(())
}

/// `test_targets` are needed because a package's test targets are not named `.xctest` in the report.
pub fn decode_coverage(json: &[u8], test_targets: &[String]) -> Result<Option<Coverage>> {
    Ok(of_product(from_json::<Report>(json)?.targets, test_targets))
}

/// Whether the file is in a checkout of SwiftPM, CocoaPods or Carthage.
fn is_dependency(file: &Path) -> bool {
    file.ancestors().any(|folder| {
        let usual = ["SourcePackages/checkouts", ".build/checkouts", "Carthage/Checkouts"];
        usual.iter().any(|usual| folder.ends_with(usual))
            // `-clonedSourcePackagesDirPath` can put the checkouts anywhere.
            || folder.ends_with("checkouts") && folder.with_file_name("workspace-state.json").exists()
            || folder.ends_with("Pods") && folder.join("Manifest.lock").exists()
    })
}

/// Whether the nearest enclosing `Sources` or test folder is a test folder.
fn is_test_source(file: &Path, test_targets: &[String]) -> bool {
    let is_tests = |folder: &&OsStr| {
        *folder == "Tests" || test_targets.iter().any(|target| *folder == target.as_str())
    };
    let nearest = file.iter().rfind(|folder| *folder == "Sources" || is_tests(folder));
    nearest.is_some_and(|folder| is_tests(&folder))
}

/// The coverage without tests and dependencies.
pub(super) fn of_product(mut targets: Vec<Target>, test_targets: &[String]) -> Option<Coverage> {
    for target in &mut targets {
        target.files.retain(|file| !is_dependency(file.path.as_ref()));
    }
    // Leave out test targets, which would inflate the total. If a package's code is linked into its test
    // bundle and there is no other target, leave out only the test files.
    let is_product = |target: &Target| {
        let is_test = target.name.ends_with(".xctest") || test_targets.contains(&target.name);
        !is_test && !target.files.is_empty()
    };
    if targets.iter().any(is_product) {
        targets.retain(is_product);
    } else {
        for target in &mut targets {
            target.files.retain(|file| !is_test_source(file.path.as_ref(), test_targets));
        }
    }
    of_targets(&targets)
}

/// `None` when no line is executable.
pub(super) fn of_targets(targets: &[Target]) -> Option<Coverage> {
    // A file that is built into several targets counts once, with its highest coverage.
    let mut best: BTreeMap<&str, (u64, u64)> = BTreeMap::new();
    for file in targets.iter().flat_map(|target| &target.files) {
        let lines = best.entry(&file.path).or_default();
        *lines = (file.covered_lines, file.executable_lines).max(*lines);
    }
    Coverage::of(best.into_iter().map(|(file, (covered_lines, executable_lines))| FileCoverage {
        file: file.to_owned(),
        covered_lines,
        executable_lines,
        uncovered: Vec::new(),
    }))
}
