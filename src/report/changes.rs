//! What is new and what was fixed since the last run of a project and scheme.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::failing_tests::{FailingTests, Passes};
use super::types::{Changes, Report, Verdict};
use crate::model::{Diagnostic, Findings, Operation, project_folder};

/// The locations of each message, by file. Edits move the locations, so only their number is compared.
type LocationsByFile = BTreeMap<String, BTreeMap<String, BTreeSet<Location>>>;
/// A line and a column.
type Location = (Option<u32>, Option<u32>);

/// The known problems after a run, including earlier ones that the run did not check again.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Baseline {
    job: u64,
    errors: LocationsByFile,
    /// The job that last reported a file's errors, where that is not `job`.
    reported_in: BTreeMap<String, u64>,
    /// Whether the errors came from building tests, which a plain build leaves out.
    errors_from_tests: bool,
    /// The errors that tests raised at run time, such as a trap. Only another test run can clear them.
    run_errors: LocationsByFile,
    warnings: LocationsByFile,
    /// The failing tests of the whole project, whatever the scheme.
    #[serde(flatten)]
    pub failing_tests: FailingTests,
}

/// What a run checked, beyond what its report says.
#[derive(Clone, Copy, Debug, Default)]
pub struct Checked {
    passes: Passes,
    has_built_tests: bool,
    /// Whether it was cancelled, or only part of its output was seen.
    is_partial: bool,
}

impl Checked {
    pub fn of(findings: &Findings) -> Self {
        let evidence = &findings.evidence;
        let is_partial = evidence.is_partial || evidence.cancellation.is_some();
        let is_unfiltered = evidence.tests.as_ref().is_some_and(|run| run.is_unfiltered);
        let passes = match evidence.doubts.is_empty() {
            false => Passes::Doubted,
            true if is_unfiltered && !is_partial => Passes::OfEveryTest,
            true => Passes::Trusted,
        };
        Self { passes, has_built_tests: evidence.has_built_tests, is_partial }
    }
}

/// Marks what is new in `report`, and brings `baseline` up to date for the next run.
pub fn compare(report: &mut Report, baseline: &mut Baseline, checked: Checked) {
    let (new_failures, fixed_tests) =
        baseline.failing_tests.update(report, checked.passes, baseline.job);
    if checked.is_partial {
        return;
    }
    // A crash or a failed step is no error of the build, and no later build can show that it is fixed.
    let has_launched = report.operation == Operation::Run && report.summary.is_some();
    let errors_of_app = if has_launched { std::mem::take(&mut report.errors) } else { Vec::new() };
    let has_previous = baseline.job > 0;
    let mut changes = Changes::default();
    if has_previous {
        let mut errors = baseline.run_errors.clone();
        errors.extend(baseline.errors.clone());
        changes.new_errors = mark_new(&mut report.errors, &errors);
        changes.new_warnings = mark_new(&mut report.warnings, &baseline.warnings);
        changes.new_failures = new_failures;
    }
    let fixed_errors = baseline.update_errors(report, checked, has_launched);
    report.errors.extend(errors_of_app);
    // An incremental build is silent about files that it did not compile, so no warning is called fixed.
    baseline.warnings.extend(locations_by_file(&report.warnings));

    // The fixed problems may have last been seen in different jobs. Name the job that had the most.
    let tests_in =
        |job| fixed_tests.iter().filter(|(first, last)| (*first..=*last).contains(&job)).count();
    let errors_in = |job| fixed_errors.get(&job).copied().unwrap_or_default();
    let jobs = BTreeSet::from_iter(
        fixed_tests.iter().map(|(_, last)| *last).chain(fixed_errors.keys().copied()),
    );
    let job =
        jobs.into_iter().max_by_key(|&job| tests_in(job) + errors_in(job)).unwrap_or(baseline.job);
    (changes.since_job, changes.fixed_tests, changes.fixed_errors) =
        (job, tests_in(job), errors_in(job));
    report.changes = (job > 0).then_some(changes);
    baseline.job = report.job.unwrap_or_default();
}

impl Baseline {
    /// Returns how many errors the run fixed, by the job that last reported them.
    fn update_errors(
        &mut self,
        report: &Report,
        checked: Checked,
        has_launched: bool,
    ) -> BTreeMap<u64, usize> {
        let has_run_tests = report.tests.as_ref().is_some_and(|tests| tests.counts.ran() > 0);
        let mut errors = locations_by_file(&report.errors);
        if has_run_tests {
            self.run_errors = std::mem::take(&mut errors);
        }
        let builds_tests = checked.has_built_tests || report.operation == Operation::Test;
        let has_run = has_run_tests || has_launched && report.verdict == Verdict::Failed;
        let has_compiled = report.verdict != Verdict::Unverified || has_run;
        let has_built = has_compiled && (report.verdict != Verdict::Failed || has_run);
        let placed = report.errors.iter().filter(|error| error.line.is_some());
        let root = report.context.project.as_deref().map(project_folder);
        let broken = BTreeSet::from_iter(
            placed.filter_map(|error| Some(module(error.file.as_ref()?, root))),
        );
        let are_only_tests_broken =
            !broken.is_empty() && broken.iter().all(|module| is_of_tests(module));

        let (mut fixed, mut reported_in) = (BTreeMap::new(), BTreeMap::new());
        let mut has_kept_errors = false;
        for (file, gists) in std::mem::take(&mut self.errors) {
            let module = module(&file, root);
            let is_checked = match file.is_empty() {
                // A step such as linking is not reached while the code has errors.
                true => {
                    has_compiled && broken.is_empty() && (builds_tests || !self.errors_from_tests)
                }
                // A build stops at a broken module, and tests are built after the code that they test.
                false if is_of_tests(&module) => {
                    has_built && builds_tests || broken.contains(&module)
                }
                false => has_built || broken.contains(&module) || are_only_tests_broken,
            };
            let job = self.reported_in.get(&file).copied().unwrap_or(self.job);
            if is_checked || errors.contains_key(&file) && !file.is_empty() {
                let gone = gists.iter().map(|(gist, before)| {
                    before.len().saturating_sub(amount(&errors, &file, gist))
                });
                *fixed.entry(job).or_default() += gone.sum::<usize>();
            } else if let Entry::Vacant(entry) = errors.entry(file.clone()) {
                has_kept_errors |= file.is_empty();
                reported_in.insert(file, job);
                entry.insert(gists);
            }
        }
        if !has_kept_errors {
            self.errors_from_tests = builds_tests;
        }
        (self.errors, self.reported_in) = (errors, reported_in);
        fixed.retain(|_, amount| *amount > 0);
        fixed
    }
}

/// The folder that most likely holds the file's module: `Sources/Geo`, or else the first below `root`.
fn module(file: &str, root: Option<&Path>) -> PathBuf {
    let file = Path::new(file);
    let folder = root.and_then(|root| file.strip_prefix(root).ok()).unwrap_or(file).parent();
    let parts = Vec::from_iter(folder.into_iter().flatten());
    let marker = parts.iter().rposition(|part| *part == "Sources" || *part == "Tests");
    parts.iter().take(marker.map_or(1, |at| at + 2)).collect()
}

fn is_of_tests(module: &Path) -> bool {
    module.iter().rev().take(2).any(|part| part.as_encoded_bytes().ends_with(b"Tests"))
}

/// Marks the new diagnostics. If a known message became more frequent, its first occurrences at new locations
/// are marked, since an edit moves only the lines below it.
fn mark_new(diagnostics: &mut [Diagnostic], before: &LocationsByFile) -> usize {
    let now = locations_by_file(diagnostics);
    let mut surplus = BTreeMap::new();
    for diagnostic in diagnostics.iter_mut() {
        let (file, gist, place) = identify(diagnostic);
        let Some(old) = before.get(&file).and_then(|gists| gists.get(&gist)) else {
            diagnostic.new = true;
            continue;
        };
        let more = amount(&now, &file, &gist).saturating_sub(old.len());
        let left = surplus.entry((file, gist)).or_insert(more);
        diagnostic.new = *left > 0 && !old.contains(&place);
        *left -= usize::from(diagnostic.new);
    }
    diagnostics.iter().filter(|diagnostic| diagnostic.new).count()
}

fn locations_by_file(diagnostics: &[Diagnostic]) -> LocationsByFile {
    let mut locations_by_file = LocationsByFile::new();
    for (file, gist, place) in diagnostics.iter().map(identify) {
        locations_by_file.entry(file).or_default().entry(gist).or_default().insert(place);
    }
    locations_by_file
}

fn amount(locations_by_file: &LocationsByFile, file: &str, gist: &str) -> usize {
    locations_by_file.get(file).and_then(|gists| gists.get(gist)).map_or(0, BTreeSet::len)
}

fn identify(diagnostic: &Diagnostic) -> (String, String, Location) {
    let file = diagnostic.file.clone().unwrap_or_default();
    (file, diagnostic.gist(), (diagnostic.line, diagnostic.column))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn run(
        operation: Operation,
        errors: &[&str],
        warnings: &[&str],
        previous: Option<Baseline>,
    ) -> (Changes, Baseline) {
        let diagnostics = |messages: &[&str]| {
            messages.iter().map(|&message| Diagnostic::unlocated(message)).collect()
        };
        let verdict = if errors.is_empty() { Verdict::Passed } else { Verdict::Failed };
        let mut report = Report {
            operation,
            verdict,
            errors: diagnostics(errors),
            warnings: diagnostics(warnings),
            ..Report::default()
        };
        let mut baseline = previous.unwrap_or_default();
        report.job = Some(baseline.job + 1);
        compare(&mut report, &mut baseline, Checked::default());
        (report.changes.unwrap_or_default(), baseline)
    }

    #[test]
    fn errors_are_new_or_fixed() {
        let (_, first) = run(Operation::Build, &["a", "b", "c"], &[], None);
        let (changes, _) = run(Operation::Build, &["C", "d"], &[], Some(first));
        assert_eq!((changes.new_errors, changes.fixed_errors), (1, 2));
    }

    fn at(lines: &[u32]) -> Vec<Diagnostic> {
        let at = |&line| Diagnostic {
            file: Some("A.swift".to_owned()),
            line: Some(line),
            ..Diagnostic::unlocated("a")
        };
        lines.iter().map(at).collect()
    }

    #[test]
    fn each_copy_of_a_message_counts() {
        for (lines, new, fixed) in [
            (&[10, 15, 21, 31][..], &[15][..], 0),
            (&[10, 20, 30, 40, 50], &[40, 50], 0),
            (&[12, 22, 32], &[], 0),
            (&[29], &[], 2),
            (&[], &[], 3),
        ] {
            let old = locations_by_file(&at(&[10, 20, 30]));
            let mut before =
                Baseline { job: 1, errors: old.clone(), warnings: old, ..Baseline::default() };
            let mut report = Report {
                verdict: Verdict::Failed,
                errors: at(lines),
                warnings: at(lines),
                ..Report::default()
            };
            if lines.is_empty() {
                report.verdict = Verdict::Passed;
            }
            compare(&mut report, &mut before, Checked::default());
            let marked =
                report.errors.iter().filter(|error| error.new).flat_map(|error| error.line);
            assert_eq!(Vec::from_iter(marked), new);
            let Changes { new_errors, new_warnings, fixed_errors, .. } = report.changes.unwrap();
            assert_eq!((new_errors, new_warnings, fixed_errors), (new.len(), new.len(), fixed));
        }
    }

    #[test]
    fn a_run_that_may_not_have_compiled_fixes_no_file() {
        let first =
            Baseline { job: 1, errors: locations_by_file(&at(&[1])), ..Baseline::default() };
        let (changes, second) = run(Operation::Build, &["no device"], &[], Some(first));
        assert_eq!(changes.fixed_errors, 0);
        let (changes, _) = run(Operation::Build, &[], &[], Some(second));
        assert_eq!((changes.fixed_errors, changes.since_job), (1, 2));
    }

    #[test]
    fn a_warning_stays_old_across_a_silent_incremental_build() {
        let (_, first) = run(Operation::Build, &[], &["a"], None);
        let (_, second) = run(Operation::Build, &[], &[], Some(first));
        assert_eq!(run(Operation::Build, &[], &["a", "b"], Some(second)).0.new_warnings, 1);
    }

    #[test]
    fn a_build_does_not_claim_to_fix_what_only_tests_compile() {
        let (_, first) = run(Operation::Test, &["a"], &[], None);
        let (changes, second) = run(Operation::Build, &[], &[], Some(first));
        assert_eq!(changes.fixed_errors, 0);
        assert_eq!(run(Operation::Test, &[], &[], Some(second)).0.fixed_errors, 1);
    }
}
