//! What a call asks of a test run, on its way from names as written to options for a backend.

use std::collections::HashSet;
use std::fmt;
use std::sync::Arc;

use anyhow::{Result, bail};
use parking_lot::Mutex;

use super::options::TestOptions;
use crate::model::{Expectation, Findings, TestName};
use crate::project::test_names::{Resolution, Resolver};

/// Each test that a backend knows, with its display name.
pub type ListedTests = Vec<(TestName, Option<String>)>;

pub struct PlannedRun {
    /// By the source alone, until a backend knows better.
    pub resolution: Resolution,
    resolver: Arc<Mutex<Resolver>>,
    options: TestOptions,
}

impl PlannedRun {
    /// It blocks. The names in `options` are left to the resolver.
    pub fn new(resolver: Resolver, options: TestOptions) -> Self {
        Self {
            resolution: resolver.resolve(&[]),
            resolver: Arc::new(Mutex::new(resolver)),
            options,
        }
    }

    /// Resolves the names again, for a run that covers these `targets`.
    pub async fn narrow_to(&mut self, targets: Vec<String>) -> Result<()> {
        self.resolve(targets, |_| ()).await
    }

    /// As [`Self::narrow_to`], with a backend's own list too. Without one, a whole name is taken as written.
    pub async fn complete(
        &mut self,
        targets: Vec<String>,
        listing: Option<ListedTests>,
    ) -> Result<()> {
        let unresolved = self.resolution.unresolved.clone();
        let add = move |resolver: &mut Resolver| match listing {
            Some(listing) => resolver.add_listed(&listing),
            None => resolver.assume(&unresolved),
        };
        self.resolve(targets, add).await
    }

    async fn resolve(
        &mut self,
        targets: Vec<String>,
        add: impl FnOnce(&mut Resolver) + Send + 'static,
    ) -> Result<()> {
        let resolver = self.resolver.clone();
        let resolve = move || {
            let mut resolver = resolver.lock();
            add(&mut resolver);
            resolver.resolve(&targets)
        };
        self.resolution = tokio::task::spawn_blocking(resolve).await?;
        Ok(())
    }

    /// Fails, with the nearest tests, if a name matches nothing.
    pub async fn check(&self) -> Result<()> {
        let Some(name) = self.resolution.unknown.clone() else { return Ok(()) };
        let resolver = self.resolver.clone();
        bail!(tokio::task::spawn_blocking(move || resolver.lock().describe_unknown(&name)).await?)
    }

    /// The resolved tests, and the other names as far as they can be read as `Target/…`.
    pub fn named_tests(&self) -> Vec<TestName> {
        let resolver = self.resolver.lock();
        let skip = HashSet::<&String>::from_iter(&resolver.wanted().skip);
        let others = self.resolution.unresolved.iter().filter(|name| !skip.contains(name));
        self.resolution
            .tests
            .iter()
            .cloned()
            .chain(others.filter_map(|name| name.parse().ok()))
            .collect()
    }

    pub fn has_skips(&self) -> bool {
        !self.resolver.lock().wanted().skip.is_empty()
    }

    /// The options for the names that are resolved so far.
    pub fn options(&self) -> TestOptions {
        let Resolution { tests, skipped, .. } = &self.resolution;
        let expectation =
            Expectation { requested: tests.clone(), ..self.options.expectation.clone() };
        TestOptions { expectation, skipped: skipped.clone(), ..self.options.clone() }
    }

    /// Awaits `run`, unless no test is left to run.
    pub async fn run(&self, run: impl Future<Output = Result<Findings>>) -> Result<Findings> {
        let mut findings =
            if self.resolution.nothing_to_run { Findings::default() } else { run.await? };
        self.resolution.clone().apply(&mut findings);
        Ok(findings)
    }
}

/// A job is known by the text of its options, which must not depend on the source.
impl fmt::Debug for PlannedRun {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (self.resolver.lock().wanted(), &self.options).fmt(f)
    }
}
