//! `.xcconfig` files, which hold build settings outside the project.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::paths::normalized;
use crate::os::file::read_text;

pub(super) type Settings = HashMap<String, String>;

const MAX_INCLUDE_DEPTH: usize = 32;

/// `None` when the file, or one that it requires, cannot be read.
pub(super) fn read(file: &Path) -> Option<Settings> {
    // A relative path means that the file's place in the project is unknown.
    if file.is_relative() {
        return None;
    }
    let mut settings = Settings::new();
    read_into(&mut settings, file, &mut HashSet::new(), 0)?;
    Some(settings)
}

fn read_into(
    settings: &mut Settings,
    file: &Path,
    seen: &mut HashSet<PathBuf>,
    depth: usize,
) -> Option<()> {
    if !seen.insert(file.to_owned()) {
        return Some(());
    }
    let text = read_text(file).filter(|_| depth < MAX_INCLUDE_DEPTH)?;
    for line in text.lines().map(str::trim) {
        if let Some(include) = line.strip_prefix("#include") {
            let included = normalized(&file.parent()?.join(include.split('"').nth(1)?));
            if !include.starts_with('?') || included.exists() {
                read_into(settings, &included, seen, depth + 1)?;
            }
        } else if let Some((name, value)) = assignment(line) {
            settings.insert(name.to_owned(), value.to_owned());
        }
    }
    Some(())
}

/// A name can end in conditions such as `[sdk=macosx*]`, whose `=` does not count.
fn assignment(line: &str) -> Option<(&str, &str)> {
    let line = line.split("//").next()?;
    let mut is_in_condition = false;
    let (name, value) = line.split_once(|c| {
        is_in_condition = c == '[' || is_in_condition && c != ']';
        c == '=' && !is_in_condition
    })?;
    Some((name.trim(), value.trim().trim_end_matches(';')))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn includes_are_followed_once_and_only_optional_ones_may_be_missing() {
        let folder = tempfile::tempdir().unwrap();
        let write =
            |name: &str, text: &str| std::fs::write(folder.path().join(name), text).unwrap();
        write("Base", "#include \"App\"\r\nSDKROOT = iphoneos\r\nA = 1 // one\r\n// B = 2\r\n");
        write("App", "#include \"./Base\"\n#include? \"Mine\"\nSDKROOT = macosx;\nA[sdk=x*] = 3");
        write("Broken", "#include \"Generated\"");
        let expected = [("SDKROOT", "macosx"), ("A", "1"), ("A[sdk=x*]", "3")];
        let expected = expected.map(|(name, value)| (name.to_owned(), value.to_owned()));
        assert_eq!(read(&folder.path().join("App")), Some(Settings::from(expected)));
        assert_eq!(read(&folder.path().join("Broken")), None);
    }
}
