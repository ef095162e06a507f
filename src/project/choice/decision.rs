//! What a choice is made for, and its result.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Result, bail};

use crate::model::TestName;

pub(super) const MOST_LISTED: usize = 30;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Purpose {
    Build,
    Run,
    /// With the test targets that the call names.
    Test(Vec<String>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Decision {
    pub subject: Subject,
    /// Worded to follow a colon.
    pub reason: String,
    /// Whether anyone would have chosen the same, so that a report need not say why.
    pub is_obvious: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Subject {
    Scheme(String),
    /// The folder of a local package, for tests that no scheme runs.
    Package(PathBuf),
}

/// The targets that `tests` name, once each.
pub fn targets_of(tests: &[TestName]) -> Vec<String> {
    let targets = BTreeSet::from_iter(tests.iter().map(|test| &test.target));
    targets.into_iter().filter(|target| !target.is_empty()).cloned().collect()
}

impl Decision {
    pub fn scheme(&self) -> Option<&str> {
        match &self.subject {
            Subject::Scheme(name) => Some(name),
            Subject::Package(_) => None,
        }
    }

    /// The scheme, for a call that cannot move to a package by itself.
    pub fn require_scheme(&self) -> Result<&str> {
        match &self.subject {
            Subject::Scheme(name) => Ok(name),
            Subject::Package(folder) => bail!(
                "The tests are in the package {}: {}. Name it with `workspaceIdentifier`.",
                folder.display(),
                self.reason
            ),
        }
    }

    /// A sentence for a report, unless the choice is obvious.
    pub fn note(&self) -> Option<String> {
        let subject =
            self.scheme().map_or("this package".to_owned(), |name| format!("scheme {name}"));
        (!self.is_obvious).then(|| format!("Chose {subject}: {}.", self.reason))
    }
}
