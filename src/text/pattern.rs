//! Constant regular expressions.

use regex::Regex;

/// Compiles a regular expression that is written in this crate. Never give it input.
pub fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is a valid constant")
}
