//! Distinct diagnostics, kept for as long as there is room and counted after that.

use std::collections::HashSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

use crate::model::Diagnostic;

/// Past this many, a repeat can no longer be recognised and is counted again.
const MAX_REMEMBERED: usize = 200_000;
/// The approximate overhead of allocating a string.
const STRING_BYTES: usize = 40;

#[derive(Debug, Default)]
pub struct Store<const MAX_BYTES: usize> {
    pub kept: Vec<Diagnostic>,
    pub unlisted: usize,
    seen: HashSet<u64>,
    bytes: usize,
}

impl<const MAX_BYTES: usize> Store<MAX_BYTES> {
    pub fn add(&mut self, diagnostic: Diagnostic) {
        let is_new = self.remember(key(&diagnostic));
        if is_new && self.bytes < MAX_BYTES {
            let texts = diagnostic.file.iter().chain(&diagnostic.source).chain(&diagnostic.notes);
            let texts = texts.chain([&diagnostic.message]).map(|text| cost(text));
            self.bytes += size_of::<Diagnostic>() + texts.sum::<usize>();
            self.kept.push(diagnostic);
        } else {
            self.unlisted += usize::from(is_new);
        }
    }

    pub fn take_from<const OTHER: usize>(&mut self, other: &mut Store<OTHER>) {
        let mut other = std::mem::take(other);
        for diagnostic in other.kept {
            other.seen.remove(&key(&diagnostic));
            self.add(diagnostic);
        }
        let repeats = other.seen.into_iter().filter(|&key| !self.remember(key)).count();
        self.unlisted += other.unlisted.saturating_sub(repeats);
    }

    /// Returns whether `key` is new.
    fn remember(&mut self, key: u64) -> bool {
        match self.seen.len() {
            ..MAX_REMEMBERED => self.seen.insert(key),
            _ => !self.seen.contains(&key),
        }
    }
}

/// The same for each wording of one diagnostic, so that those past the limit are counted once too.
fn key(diagnostic: &Diagnostic) -> u64 {
    let details = diagnostic.message.split_once('\n').map(|(_, details)| details);
    fingerprint((&diagnostic.file, diagnostic.line, diagnostic.column, diagnostic.gist(), details))
}

/// The memory that keeping `text` takes.
pub fn cost(text: &str) -> usize {
    text.len() + STRING_BYTES
}

/// A hash to store in a set in place of the value, to save memory.
pub fn fingerprint(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}
