//! Finds the result bundle of the test run that a bridge call made, and no other.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use crate::apple::Toolchain;
use crate::apple::derived_data::{self, Candidate};
use crate::apple::xcresult::{self, TestBundle};
use crate::os::clock;

/// A bundle has been seen to finish 4 s after Xcode recorded its run.
const MAX_WAIT: Duration = Duration::from_secs(6);
const POLL: Duration = Duration::from_millis(50);
/// Times in bundles are rounded to milliseconds.
const ROUNDING: f64 = 0.002;
/// File times can lag the system clock by up to this many seconds.
const FILE_CLOCK_TICK: f64 = 0.01;
const CLOCK_SLACK: f64 = 2.0;

pub struct BundleSearch<'a> {
    pub project: &'a Path,
    /// The copy that Xcode 27 names. It can be unfinished or absent, but its original has the same name.
    pub exported: Option<&'a Path>,
    pub scheme: Option<&'a str>,
    /// When the run was asked for, in Unix seconds.
    pub called: f64,
    /// Whether to wait for a bundle that does not exist yet. A failed run may have none.
    pub is_expected: bool,
}

impl BundleSearch<'_> {
    /// The error is the doubt to report.
    pub async fn read(&self, toolchain: &Toolchain) -> Result<(PathBuf, TestBundle), String> {
        let exported = self.exported.filter(|path| xcresult::is_finished(path));
        let mut doubt = None;
        if let Some(path) = exported {
            match self.verified(toolchain, path.to_owned(), None).await {
                Ok(found) => return Ok(found),
                Err(problem) => doubt = Some(problem),
            }
        }
        // If the exported copy was finished but invalid, check the original once without waiting.
        let max_wait = if doubt.is_some() { Duration::ZERO } else { MAX_WAIT };
        match self.original(exported, max_wait).await {
            Ok(Candidate { path, started, .. }) => self.verified(toolchain, path, started).await,
            Err(problem) => Err(doubt.unwrap_or(problem)),
        }
    }

    async fn original(
        &self,
        rejected: Option<&Path>,
        max_wait: Duration,
    ) -> Result<Candidate, String> {
        let began = Instant::now();
        let mut folders = Vec::new();
        loop {
            if folders.is_empty() {
                folders = derived_data::folders(self.project);
            }
            let name = self.exported.and_then(Path::file_name);
            let mut candidates = derived_data::test_bundles(&folders, self.called.floor(), name);
            candidates.retain(|each| match name {
                Some(name) => each.path.file_name() == Some(name),
                None => {
                    each.started.is_some_and(|started| self.began_after_call(&each.path, started))
                        && each.scheme.as_deref().zip(self.scheme).is_none_or(|(a, b)| a == b)
                }
            });
            let late_copy =
                self.exported.filter(|&path| Some(path) != rejected && xcresult::is_finished(path));
            match (late_copy, candidates.as_slice()) {
                (Some(path), _) => return Ok(Candidate { path: path.to_owned(), scheme: None, started: None }),
                (_, [only]) if xcresult::is_finished(&only.path) => return Ok(only.clone()),
                (_, [_, _, ..]) => {
                    let paths: Vec<String> = candidates.iter().map(|each| each.path.display().to_string()).collect();
                    return Err(format!("several result bundles could be this run's\n{}", paths.join("\n")));
                }
                (_, begun) if began.elapsed() < max_wait && (self.is_expected || !begun.is_empty()) => tokio::time::sleep(POLL).await,
                (_, [only]) => return Err(format!("the result bundle was never finished\n{}", only.path.display())),
                (_, []) => return Err("no finished result bundle of this run was found\nRun the tests again, or pass `backend: \"cli\"`, which writes its own.".to_owned()),
            }
        }
    }

    async fn verified(
        &self,
        toolchain: &Toolchain,
        path: PathBuf,
        recorded: Option<f64>,
    ) -> Result<(PathBuf, TestBundle), String> {
        let bundle = xcresult::read_tests(toolchain, &path)
            .await
            .map_err(|error| format!("the result bundle could not be read\n{error:#}"))?;
        let problem = match bundle.started.or(recorded).or_else(|| xcresult::created(&path)) {
            None => "does not say when its run began",
            Some(started) if !self.began_after_call(&path, started) => {
                "is stale: its run began before this call"
            }
            Some(started)
                if bundle.finished.is_some_and(|finished| finished + CLOCK_SLACK < started) =>
            {
                "says that its run ended before it began"
            }
            Some(started) if started > clock::now() + CLOCK_SLACK => "is dated in the future",
            Some(_) => return Ok((path, bundle)),
        };
        Err(format!("the result bundle {problem}\n{}", path.display()))
    }

    fn began_after_call(&self, bundle: &Path, started: f64) -> bool {
        // Property lists and some disks keep whole seconds.
        let is_after_call = |time: f64, slack: f64| {
            time >= if time.fract() == 0.0 { self.called.floor() } else { self.called - slack }
        };
        // If the run began in the same second as the call, an earlier run's bundle is recognised by its
        // finish time.
        let is_coarse = started.fract() == 0.0 && started < self.called;
        let finished = is_coarse.then(|| xcresult::finished_at(bundle)).flatten();
        is_after_call(started, ROUNDING)
            && finished.is_none_or(|finished| is_after_call(finished, FILE_CLOCK_TICK))
    }
}
