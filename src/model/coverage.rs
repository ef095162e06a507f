//! Line coverage.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Coverage {
    pub covered_lines: u64,
    pub executable_lines: u64,
    /// Least covered first.
    pub files: Vec<FileCoverage>,
    /// The totals that `test` would give, where those above include tests or dependencies.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub product: Option<LineTotals>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct LineTotals {
    pub covered_lines: u64,
    pub executable_lines: u64,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct FileCoverage {
    pub file: String,
    pub covered_lines: u64,
    pub executable_lines: u64,
    /// The first and last line of each range that never ran. For a result bundle they are read on request.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub uncovered: Vec<(u32, u32)>,
}

impl Coverage {
    /// `None` when no line is executable.
    pub fn of(files: impl Iterator<Item = FileCoverage>) -> Option<Self> {
        let mut files = Vec::from_iter(files.filter(|file| file.executable_lines > 0));
        let share = |file: &FileCoverage| file.covered_lines as f64 / file.executable_lines as f64;
        files.sort_by(|a, b| {
            share(a).total_cmp(&share(b)).then(b.executable_lines.cmp(&a.executable_lines))
        });
        let total =
            |lines: fn(&FileCoverage) -> u64| files.iter().map(lines).reduce(u64::saturating_add);
        Some(Self {
            covered_lines: total(|file| file.covered_lines)?,
            executable_lines: total(|file| file.executable_lines)?,
            files,
            product: None,
        })
    }
}

impl FileCoverage {
    /// Adds lines that come after those so far.
    pub fn add_uncovered(&mut self, first: u32, last: u32) {
        match self.uncovered.last_mut() {
            Some((_, end)) if end.saturating_add(1) >= first => *end = last,
            _ => self.uncovered.push((first, last)),
        }
    }
}
