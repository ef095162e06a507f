//! A build's log: how long its steps took, and what the failed ones printed.
//!
//! A step's `commandDetails` can export the whole environment, with its secrets. Only the target's
//! name is taken from it.

use std::collections::{BTreeMap, HashMap, HashSet};

use anyhow::{Context, Result};

use super::console::without_environment;
use super::record::Value;
use super::storage::Storage;
use crate::model::{Diagnostic, Evidence, Excerpt};
use crate::{log, text};

const QUOTED_LINES: usize = 12;
const MAX_FAILED_STEPS: usize = 50;
const MAX_TITLE_BYTES: usize = 300;

/// Each list has the slowest first.
#[derive(Debug, Default)]
pub struct BuildTimings {
    /// The time during which a target had a step running. Steps overlap, so this is not their sum.
    pub targets: Vec<Timing>,
    pub steps: Vec<Timing>,
}

#[derive(Debug, PartialEq)]
pub struct Timing {
    pub name: String,
    pub seconds: f64,
}

pub fn timings(storage: &mut Storage, root: Value) -> Result<BuildTimings> {
    let mut timings = BuildTimings::default();
    let mut intervals: BTreeMap<String, Vec<(f64, f64)>> = BTreeMap::new();
    let mut seen = HashSet::new();
    let ids =
        root.list("actions").filter_map(|action| action.get("buildResult").reference("logRef"));
    for id in ids.filter(|id| seen.insert(id.clone())) {
        let log = storage.record(&id).context("The build log cannot be read")?;
        let (began, length) = (log.root().date("startTime"), log.root().seconds());
        visit_commands(log.root(), None, &mut |step, target| {
            let (Some(start), Some(seconds)) = (step.date("startTime"), step.seconds()) else {
                return;
            };
            // Xcode's own window repeats the steps of earlier builds that were still up to date.
            if Some(start) < began || length.is_some_and(|length| seconds > length + 1.0) {
                return;
            }
            let mut name = text::shorten(&step.text("title"), MAX_TITLE_BYTES).into_owned();
            if let Some(target) = target {
                name = format!("{name}, in {target}");
                let start = start.timestamp_millis() as f64 / 1e3;
                intervals.entry(target.to_owned()).or_default().push((start, start + seconds));
            }
            timings.steps.push(Timing { name, seconds });
        });
    }
    let busy = |(name, intervals)| Timing { name, seconds: covered_seconds(intervals) };
    timings.targets = intervals.into_iter().map(busy).collect();
    for list in [&mut timings.targets, &mut timings.steps] {
        list.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
    }
    Ok(timings)
}

/// Adds what the failed steps printed. The bundle's own error has no notes, source line or script output.
pub fn explain_failures(storage: &mut Storage, actions: &[Value], evidence: &mut Evidence) {
    let builds = actions.iter().map(|action| action.get("buildResult"));
    let mut failed = builds.filter(|build| build.text("status") == "failed");
    let log = failed.find_map(|build| storage.record(&build.reference("logRef")?).ok());
    let Some(log) = log else { return };
    let steps = log.root().descendants("subsections");
    let steps = steps
        .filter(|step| step.text("result") == "failed" && !step.text("emittedOutput").is_empty());
    let key = |error: &Diagnostic| (error.file.clone(), error.line, error.gist());
    let mut printed = HashMap::new();
    for step in steps.take(MAX_FAILED_STEPS) {
        let output = step.text("emittedOutput");
        let title = text::shorten(&step.text("title"), MAX_TITLE_BYTES).into_owned();
        let is_script = step.text("commandDetails").starts_with("PhaseScriptExecution");
        if is_script || evidence.errors.is_empty() {
            let lines = without_environment(&output).rev().filter(|line| !line.trim().is_empty());
            let mut lines: Vec<String> = lines
                .take(QUOTED_LINES)
                .map(|line| text::shorten(line, 2_000).into_owned())
                .collect();
            lines.reverse();
            evidence.excerpts.push(Excerpt { title, lines });
        } else {
            let errors = log::parse(output.as_bytes()).evidence.errors.into_iter();
            printed.extend(errors.map(|error| (key(&error), error)));
        }
    }
    for error in &mut evidence.errors {
        if let Some(copy) = printed.remove(&key(error)) {
            (error.source, error.notes) = (copy.source, copy.notes);
        }
    }
}

/// Visits the outermost commands. Older logs nest them under targets, and newer ones are flat.
fn visit_commands(
    section: Value,
    target: Option<&str>,
    visit: &mut impl FnMut(Value, Option<&str>),
) {
    let named = |name: &str| text::shorten(name, MAX_TITLE_BYTES).into_owned();
    for step in section.list("subsections") {
        if step.get("commandDetails").exists() {
            let command = step.text("commandDetails");
            let own = command.lines().next().and_then(|line| {
                Some(named(line.rsplit_once("(in target '")?.1.split_once("' from project")?.0))
            });
            visit(step, own.as_deref().or(target));
        } else {
            let own = step.text("title").strip_prefix("Build target ").map(named);
            visit_commands(step, own.as_deref().or(target), visit);
        }
    }
}

fn covered_seconds(mut intervals: Vec<(f64, f64)>) -> f64 {
    intervals.sort_by(|a, b| a.0.total_cmp(&b.0));
    let (mut total, mut reached) = (0.0, f64::MIN);
    for (start, end) in intervals {
        total += (end - start.max(reached)).max(0.0);
        reached = reached.max(end);
    }
    total
}

#[cfg(test)]
mod tests {
    #[test]
    fn overlapping_steps_count_once() {
        assert_eq!(
            super::covered_seconds(vec![(9.0, 10.0), (0.0, 4.0), (1.0, 2.0), (3.0, 5.0)]),
            6.0
        );
    }
}
