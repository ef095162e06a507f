//! Holds the source to the import rules in `docs/architecture.md`.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use regex::Regex;
use walkdir::WalkDir;

use crate::support::repository;

/// A module may import only those of earlier layers.
const LAYERS: &[&[&str]] = &[
    &["text"],
    &["os"],
    &["model"],
    &["report", "log", "picture"],
    &["history"],
    &["apple"],
    &["mcp_client"],
    &["bridge"],
    &["project"],
    &["evidence"],
    &["job"],
    &["session"],
    &["request"],
    &["backend"],
    &["tools"],
    &["remote"],
    &["server", "hook", "setup", "watch"],
    &["cli"],
];

/// Each file's module path, and those of the files that define what it names.
type Imports = BTreeMap<String, BTreeSet<String>>;

struct File {
    /// Without comments, strings, unit tests and `use` declarations.
    code: String,
    /// Each name that a `use` brings in, its path, and whether it is only passed on.
    uses: Vec<(String, String, bool)>,
}

fn files() -> BTreeMap<String, File> {
    let ignored = Regex::new(r##"(?s)r#".*?"#|'\\?"'|"(?:[^"\\]|\\.)*"|//[^\n]*"##).unwrap();
    let tests = Regex::new(r"(?s)\n#\[cfg\(test\)\]\nmod \w+ \{.*").unwrap();
    let declaration = Regex::new(r"(?m)^ *(pub\S* )?use ([^;]+);").unwrap();
    let source = repository().join("src");
    let mut files = BTreeMap::new();
    for entry in WalkDir::new(&source).into_iter().map(Result::unwrap) {
        let path = entry.path().strip_prefix(&source).unwrap().to_str().unwrap();
        let Some(module) = path.strip_suffix(".rs").map(|path| path.trim_end_matches("/mod"))
        else {
            continue;
        };
        if ["lib", "main"].contains(&module) || module.ends_with("/tests") {
            continue;
        }
        let text = fs::read_to_string(entry.path()).unwrap();
        let text = tests.replace(&text, "");
        let text = ignored.replace_all(&text, "");
        let mut uses = Vec::new();
        for found in declaration.captures_iter(&text) {
            let leaves = expand(&found[2]).into_iter();
            uses.extend(leaves.map(|(name, path)| (name, path, found.get(1).is_some())));
        }
        let code = declaration.replace_all(&text, "").into_owned();
        files.insert(module.replace('/', "::"), File { code, uses });
    }
    files
}

/// `a::{self, b as c}` gives `a` for `a`, and `c` for `a::b`.
fn expand(tree: &str) -> Vec<(String, String)> {
    let (mut leaves, mut prefixes) = (Vec::new(), Vec::new());
    for piece in tree.split_inclusive(['{', '}', ',']) {
        let word = piece.trim_end_matches(['{', '}', ',']).trim();
        if piece.ends_with('{') {
            prefixes.push(word);
        } else if !word.is_empty() {
            let (word, alias) = word.split_once(" as ").unwrap_or((word, ""));
            let path = (prefixes.concat() + word).trim_end_matches("::self").to_owned();
            let name = if alias.is_empty() { path.rsplit("::").next().unwrap() } else { alias };
            leaves.push((name.to_owned(), path));
        }
        if piece.ends_with('}') {
            prefixes.pop();
        }
    }
    leaves
}

/// The file that defines what `path` means inside `module`, and whether `path` is that file itself.
fn resolve(files: &BTreeMap<String, File>, module: &str, path: &str) -> Option<(String, bool)> {
    let mut at = module.to_owned();
    for (index, name) in path.split("::").enumerate() {
        let child = format!("{at}::{name}").trim_start_matches("::").to_owned();
        let used = files.get(&at).and_then(|file| file.uses.iter().find(|used| used.0 == name));
        at = match (name, used) {
            ("crate", _) => String::new(),
            ("super", _) => at.rsplit_once("::").map_or("", |(parent, _)| parent).to_owned(),
            _ if files.contains_key(&child) => child,
            (_, Some((_, target, _))) if !target.starts_with(name) => {
                match resolve(files, &at, target)? {
                    (file, true) => file,
                    item => return Some(item),
                }
            }
            _ => return (index > 0).then_some((at, false)),
        };
    }
    Some((at, true))
}

fn imports() -> Imports {
    let files = files();
    let qualified = Regex::new(r"\b[a-z_]+(?:::\w+)+").unwrap();
    let imports_of = |(module, file): (&String, &File)| {
        let word = |name: &str| {
            file.code.split(|c: char| !c.is_alphanumeric() && c != '_').any(|word| word == name)
        };
        let used = file.uses.iter().filter(|(name, _, is_passed_on)| !is_passed_on || word(name));
        let named = qualified.find_iter(&file.code).map(|path| path.as_str());
        let paths = used.map(|(_, path, _)| path.as_str()).chain(named);
        let found = paths.filter_map(|path| resolve(&files, module, path));
        let found = found.filter(|(file, is_module)| !is_module && file != module);
        (module.clone(), found.map(|(file, _)| file).collect())
    };
    files.iter().map(imports_of).collect()
}

fn top(module: &str) -> &str {
    module.split("::").next().unwrap()
}

#[test]
fn a_module_imports_only_earlier_layers() {
    let layer = |module: &str| {
        let layer = LAYERS.iter().position(|layer| layer.contains(&module));
        layer.unwrap_or_else(|| panic!("`{module}` is in no layer"))
    };
    let is_allowed = |from: &str, to: &str| match (from, to) {
        ("job", "bridge") => false,
        ("watch", _) if to != from => layer(to) <= layer("history") || to == "project",
        _ => from == to || layer(to) < layer(from),
    };
    let imports = imports();
    assert!(imports["cli"].contains("server::handler"), "the imports were not read");
    let pairs = imports.iter().flat_map(|(from, all)| all.iter().map(move |to| (from, to)));
    let wrong = Vec::from_iter(pairs.filter(|(from, to)| !is_allowed(top(from), top(to))));
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    let imports = imports();
    let reachable = |start| {
        let (mut seen, mut pending) = (BTreeSet::new(), vec![start]);
        while let Some(file) = pending.pop() {
            pending.extend(imports[file].iter().filter(|&next| seen.insert(next)));
        }
        seen
    };
    let reach = BTreeMap::from_iter(imports.keys().map(|file| (file, reachable(file))));
    let mut circles = String::new();
    for (file, imported) in &imports {
        let back = Vec::from_iter(imported.iter().filter(|&next| reach[next].contains(file)));
        if !back.is_empty() {
            circles += &format!("{file} imports {back:?}\n");
        }
    }
    assert!(circles.is_empty(), "{circles}");
}

#[test]
fn only_the_modules_that_speak_mcp_name_its_library() {
    let mut files = files();
    files.retain(|module, file| {
        let names_it =
            file.code.contains("rmcp::") || file.uses.iter().any(|used| top(&used.1) == "rmcp");
        names_it && !["mcp_client", "bridge", "remote", "server"].contains(&top(module))
    });
    assert!(files.is_empty(), "{:?}", files.keys());
}
