//! The `llvm-cov` export that `swift test --enable-code-coverage` writes.

use std::path::Path;

use anyhow::Result;
use serde::Deserialize;

use crate::model::{Coverage, FileCoverage};

#[derive(Deserialize)]
struct Export {
    data: Vec<Binary>,
}

#[derive(Deserialize)]
struct Binary {
    files: Vec<File>,
}

#[derive(Deserialize)]
struct File {
    filename: String,
    summary: Summary,
    #[serde(default)]
    segments: Vec<Segment>,
}

/// A segment lasts until the next one begins. In the export it is an array.
#[derive(Clone, Copy, Deserialize)]
struct Segment {
    line: u32,
    _column: u32,
    count: u64,
    has_count: bool,
    is_entry: bool,
    #[serde(default)]
    is_gap: bool,
}

#[derive(Deserialize)]
struct Summary {
    lines: Lines,
}

#[derive(Deserialize)]
struct Lines {
    count: u64,
    covered: u64,
}

/// The coverage of the package's own code: not its tests, its dependencies or generated files.
pub fn read_coverage(export: &Path, package: &Path) -> Result<Coverage> {
    let export: Export = serde_json::from_slice(&fs_err::read(export)?)?;
    let is_own = |file: &File| {
        let inside = Path::new(&file.filename).strip_prefix(package);
        inside.is_ok_and(|inside| !inside.starts_with(".build") && !inside.starts_with("Tests"))
    };
    let files = export.data.into_iter().flat_map(|binary| binary.files);
    let files = files.filter(is_own).map(|file| {
        let mut coverage = FileCoverage {
            file: file.filename,
            covered_lines: file.summary.lines.covered,
            executable_lines: file.summary.lines.count,
            uncovered: Vec::new(),
        };
        add_uncovered(&mut coverage, &file.segments);
        coverage
    });
    Ok(Coverage::of(files).unwrap_or_default())
}

/// As in `llvm-cov`, a line ran if the region that continues onto it ran, or any region that starts on it.
fn add_uncovered(coverage: &mut FileCoverage, segments: &[Segment]) {
    let mut reaching: Option<Segment> = None;
    for on_line in segments.chunk_by(|a, b| a.line == b.line) {
        let (line, counted) = (on_line[0].line, reaching.filter(|segment| segment.has_count));
        if let Some(above) =
            counted.filter(|above| above.count == 0 && above.line < line.saturating_sub(1))
        {
            coverage.add_uncovered(above.line + 1, line - 1);
        }
        let starts = on_line.iter().filter(|each| each.has_count && each.is_entry && !each.is_gap);
        let is_compiled_out = on_line[0].is_entry && !on_line[0].has_count;
        if !is_compiled_out && starts.chain(&counted).map(|each| each.count).max() == Some(0) {
            coverage.add_uncovered(line, line);
        }
        reaching = on_line.last().copied();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_branch_and_a_function_that_never_ran_are_uncovered() {
        let segments =
            "[[1,38,0,true,true,false],[4,2,0,false,false,false],[6,35,5,true,true,false],
            [7,14,0,true,true,false],[10,6,5,true,true,false],[11,13,0,false,false,false]]";
        let mut coverage = FileCoverage::default();
        add_uncovered(&mut coverage, &serde_json::from_str::<Vec<Segment>>(segments).unwrap());
        assert_eq!(coverage.uncovered, [(1, 4), (8, 9)]);
    }
}
