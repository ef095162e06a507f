//! What is stored of a secret, so that a later process can mask it too: its length, its kinds of characters
//! and one byte of a hash. One in 256 of all texts of that shape has the same fingerprint, so it does not
//! tell which was typed.

use std::ops::Range;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fingerprint {
    bytes: usize,
    kinds: u8,
    /// It has no salt, or each time that a secret is typed would reveal eight more bits.
    hash: u8,
}

impl Fingerprint {
    pub fn of(text: &str) -> Self {
        let hash = blake2b_simd::blake2b(text.as_bytes()).as_bytes()[0];
        Self { bytes: text.len(), kinds: kinds(text), hash }
    }

    /// The parts of `text` that have this fingerprint and do not begin or end inside a word.
    pub fn find_in(self, text: &str) -> Vec<Range<usize>> {
        let is_boundary = |index: usize| {
            text.split_at_checked(index).is_some_and(|(before, after)| {
                !(before.ends_with(char::is_alphanumeric)
                    && after.starts_with(char::is_alphanumeric))
            })
        };
        let mut found: Vec<Range<usize>> = Vec::new();
        for (start, _) in text.char_indices() {
            let range = start..start + self.bytes;
            if found.last().is_none_or(|last| last.end <= start)
                && is_boundary(range.start)
                && is_boundary(range.end)
                && kinds(&text[range.clone()]) == self.kinds
                && Self::of(&text[range.clone()]) == self
            {
                found.push(range);
            }
        }
        found
    }
}

/// One bit for each kind of character that `text` has.
fn kinds(text: &str) -> u8 {
    let kind = |character: char| match character {
        'a'..='z' => 1,
        'A'..='Z' => 2,
        '0'..='9' => 4,
        ' ' => 8,
        _ => 16,
    };
    text.chars().map(kind).fold(0, |all, kind| all | kind)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_finds_a_secret_without_telling_it() {
        let found = Fingerprint::of("pé-4 B").find_in("é=pé-4 B, xpé-4 B, “pé-4 B”");
        assert_eq!(found, [3..10, 25..32]);
        let pin = Fingerprint::of("4821");
        let alike = (0..10_000).filter(|guess| Fingerprint::of(&format!("{guess:04}")) == pin);
        assert!(alike.count() > 20);
    }
}
