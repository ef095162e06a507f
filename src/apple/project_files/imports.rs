//! The platform that a package's sources need. Its manifest names only oldest versions, if any.

use std::collections::BTreeSet;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;
use walkdir::{DirEntry, WalkDir};

use super::package_targets::PackageTargets;
use crate::apple::swift_source::Source;
use crate::model::Platform;
use crate::os::file;
use crate::text::pattern;

/// Imports follow the licence at the top of a file.
const HEAD_BYTES: u64 = 8 << 10;

/// In Swift or Objective-C.
static IMPORT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"^(?:[@a-z]\S* +)*[@#]?import +(?:[a-z]+ +|<)?(UIKit|WatchKit|AppKit|Cocoa)(?-u:\b)")
});

/// iOS or watchOS, if a target imports a framework that macOS lacks and none imports one of macOS.
pub fn required_platform(package: &Path) -> Option<Platform> {
    let targets = PackageTargets::read(package)?;
    let sources = targets.folders().flat_map(|folder| compiled_files(&folder, &targets));
    let heads = sources.filter_map(|source| head(&source));
    let needed = BTreeSet::from_iter(heads.flat_map(|head| platforms_imported(&head)));
    needed.last().copied().filter(|_| !needed.contains(&Platform::MacOs))
}

/// SwiftPM skips hidden files, folders with an extension such as `.docc`, and a Swift target's headers.
fn compiled_files(folder: &Path, targets: &PackageTargets) -> Vec<PathBuf> {
    let is_skipped = |entry: &DirEntry| {
        entry.file_name().as_encoded_bytes().starts_with(b".")
            || entry.file_type().is_dir() && entry.path().extension().is_some()
    };
    let entries =
        WalkDir::new(folder).into_iter().filter_entry(|it| it.depth() == 0 || !is_skipped(it));
    let paths = entries.flatten().map(DirEntry::into_path).filter(|path| !targets.excludes(path));
    let (swift, mut others): (Vec<_>, Vec<_>) =
        paths.partition(|path| path.extension().is_some_and(|it| it == "swift"));
    others.retain(|path| {
        path.extension().is_some_and(|it| it == "m" || it == "h" && swift.is_empty())
    });
    [swift, others].concat()
}

fn head(path: &Path) -> Option<String> {
    let mut bytes = Vec::with_capacity(HEAD_BYTES as usize);
    file::open(path).ok()?.take(HEAD_BYTES).read_to_end(&mut bytes).ok()?;
    let head = String::from_utf8_lossy(&bytes);
    (head.contains("Kit") || head.contains("Cocoa")).then(|| head.into_owned())
}

/// The platforms of the frameworks that `text` imports outside any `#if`.
fn platforms_imported(text: &str) -> Vec<Platform> {
    let (mut depth, mut platforms) = (0, Vec::new());
    for line in Source::new(text).code.lines().map(str::trim_start) {
        depth += i32::from(line.starts_with("#if")) - i32::from(line.starts_with("#endif"));
        if depth == 0
            && let Some(import) = IMPORT.captures(line)
        {
            platforms.push(match &import[1] {
                "UIKit" => Platform::Ios,
                "WatchKit" => Platform::WatchOs,
                _ => Platform::MacOs,
            });
        }
    }
    platforms
}
