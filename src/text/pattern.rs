//! Constant regular expressions.

use regex::{Regex, bytes};

/// Compiles a regular expression that is written in this crate. Never give it input.
pub fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is a valid constant")
}

/// As [`pattern`], to search bytes.
pub fn byte_pattern(source: &str) -> bytes::Regex {
    bytes::Regex::new(source).expect("the pattern is a valid constant")
}
