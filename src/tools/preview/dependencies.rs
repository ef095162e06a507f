//! Finds the files that a preview cannot depend on, by the type names that each file mentions.
//! In doubt, a file counts as a dependency. This module blocks.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use crate::apple::swift_source;
use crate::project::sources;
use crate::text::pattern;

/// Besides Swift, the kinds of file that can name a Swift type.
const EXTENSIONS: &str = "swift m mm h storyboard xib";

static DECLARATION: LazyLock<Regex> = LazyLock::new(|| {
    // A function or a variable is global when its line is not indented.
    let global = r"^(?:[@a-z][^\n{]* )?(?:func|var|let|macro|operator) ";
    let named =
        r"(?-u:\b)(struct|class|enum|actor|protocol|typealias|extension) +`?([^ \r\n:<.{(=`]+)";
    pattern(&format!("(?m){global}|{named}"))
});

struct SourceFile {
    path: PathBuf,
    code: String,
    declared: Vec<String>,
    extended: Vec<String>,
    /// Whether other files can use it without naming one of its types.
    is_global: bool,
}

/// The files of `project` whose types the `previewed` file never names, even through other files.
pub fn unrelated_files(project: &Path, previewed: &Path) -> HashSet<PathBuf> {
    let paths = sources::files(project, EXTENSIONS).into_iter();
    let mut files = Vec::from_iter(paths.filter_map(SourceFile::read));
    // An app's entry point can style every view, but a preview shows none of the screens that it names.
    let is_previewed =
        |file: &SourceFile| file.path.canonicalize().is_ok_and(|path| path == previewed);
    files.retain(|file| {
        is_previewed(file) || !file.code.contains("@main") && !file.code.contains("@testable")
    });
    let Some(start) = files.iter().find(|file| is_previewed(file)) else {
        return HashSet::new();
    };
    let own_types = HashSet::<&String>::from_iter(files.iter().flat_map(|file| &file.declared));
    let mut pending = vec![start];
    let mut by_type = HashMap::<&str, Vec<&SourceFile>>::new();
    for file in &files {
        if file.is_global || file.extended.iter().any(|name| !own_types.contains(name)) {
            pending.push(file);
        }
        for name in file.declared.iter().chain(&file.extended) {
            by_type.entry(name).or_default().push(file);
        }
    }
    let mut unrelated = HashSet::from_iter(files.iter().map(|file| file.path.clone()));
    while let Some(file) = pending.pop() {
        if unrelated.remove(&file.path) {
            let words = file.code.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
            pending.extend(words.filter_map(|word| by_type.remove(word)).flatten());
        }
    }
    unrelated
}

impl SourceFile {
    fn read(path: PathBuf) -> Option<Self> {
        let is_swift = path.extension().is_some_and(|extension| extension == "swift");
        let text = sources::read(&path)?;
        let code = if is_swift { swift_source::without_comments(&text) } else { text };
        let (mut declared, mut extended, mut is_global) = (Vec::new(), Vec::new(), !is_swift);
        for found in DECLARATION.captures_iter(&code) {
            match found.get(1).map(|keyword| keyword.as_str()) {
                None => is_global = true,
                Some("extension") => extended.push(found[2].to_owned()),
                Some(_) => declared.push(found[2].to_owned()),
            }
        }
        is_global |= declared.is_empty() && extended.is_empty();
        Some(Self { path, code, declared, extended, is_global })
    }
}
