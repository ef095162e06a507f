//! What the test runners and the apps under test printed.
//!
//! The diagnostics folder also holds environments and other apps' reports, which are never read.

use std::collections::HashSet;

use super::record::Value;
use super::storage::Storage;

const MAX_BYTES: usize = 32 << 20;
const MAX_FOLDERS: usize = 10_000;

pub fn read(storage: &mut Storage, root: Value) -> String {
    let mut console = String::new();
    let mut seen = HashSet::new();
    for result in root.list("actions").map(|action| action.get("actionResult")) {
        let mut has_files = false;
        for id in output_files(storage, result) {
            has_files |= seen.contains(&id);
            if console.len() < MAX_BYTES
                && let Some(bytes) =
                    seen.insert(id.clone()).then(|| storage.bytes(&id).ok()).flatten()
            {
                append(&mut console, &String::from_utf8_lossy(&bytes));
                has_files = true;
            }
        }
        let log = result.reference("logRef").filter(|id| !has_files && seen.insert(id.clone()));
        if let Some(log) = log.and_then(|id| storage.record(&id).ok()) {
            append_sections(&mut console, log.root());
        }
    }
    if console.len() >= MAX_BYTES {
        console += &format!("[the console is read up to {} MB]\n", MAX_BYTES >> 20);
    }
    console
}

/// The lines of `output`, without a shell's exports and without what `env` or `set` printed.
pub fn without_environment(output: &str) -> impl DoubleEndedIterator<Item = &str> {
    // `NAME=value` can be ordinary output, so it is dropped only if `PATH` or `HOME` is printed too.
    let has_dump = output.lines().any(|line| matches!(assigned_name(line), Some("PATH" | "HOME")));
    output
        .lines()
        .filter(move |line| !(is_export(line) || has_dump && assigned_name(line).is_some()))
}

fn is_export(line: &str) -> bool {
    let line = line.trim_start_matches(['+', ' ', '\t']);
    ["export ", "declare -x "].iter().any(|lead| line.starts_with(lead)) && line.contains('=')
}

fn assigned_name(line: &str) -> Option<&str> {
    let (name, _) = line.trim_start().split_once('=')?;
    let is_name = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    (is_name && !name.is_empty()).then_some(name)
}

fn output_files(storage: &mut Storage, result: Value) -> Vec<String> {
    let mut folders: Vec<String> = result.reference("diagnosticsRef").into_iter().collect();
    let mut files = Vec::new();
    let mut next = 0;
    while let Some(folder) = folders.get(next).filter(|_| next < MAX_FOLDERS) {
        for entry in storage.directory(folder).unwrap_or_default() {
            let name = &entry.name;
            if entry.is_directory && name != "simctl_diagnostics" && folders.len() < MAX_FOLDERS {
                folders.push(entry.id);
            } else if name.starts_with("StandardOutputAndStandardError")
                && !name.contains("-com.apple.")
            {
                files.push(entry.id);
            }
        }
        next += 1;
    }
    files
}

/// A section's output repeats that of its subsections.
fn append_sections(console: &mut String, section: Value) {
    match section.text("emittedOutput") {
        none if none.is_empty() => {
            section.list("subsections").for_each(|inner| append_sections(console, inner));
        }
        output => append(console, &output),
    }
}

fn append(console: &mut String, output: &str) {
    for line in without_environment(output) {
        if console.len() < MAX_BYTES {
            console.extend([&*crate::text::shorten(line, 64 << 10), "\n"]);
        }
    }
}
