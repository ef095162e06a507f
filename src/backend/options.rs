//! What a tool asks of either backend, beyond the request.

use std::collections::BTreeMap;

use crate::model::{Expectation, TestName};

/// What a test run adds to a request.
#[derive(Clone, Debug, PartialEq)]
pub struct TestOptions {
    pub expectation: Expectation,
    pub coverage: bool,
    pub skipped: Vec<TestName>,
    /// How often each test runs.
    pub repeat: u32,
    /// Variables for the test process.
    pub env: BTreeMap<String, String>,
    /// Whether this job has built the tests already.
    pub is_built: bool,
}

// What `status` can list. A doc comment would be sent to every agent.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize, schemars::JsonSchema, clap::ValueEnum,
)]
#[serde(rename_all = "lowercase")]
pub enum ListKind {
    Schemes,
    Destinations,
    Plans,
    Tests,
}

/// What a launch adds to a request.
#[derive(Clone, Debug)]
pub struct LaunchOptions {
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
    /// Whether to delete the app and its data first.
    pub fresh: bool,
    /// The app that the defaults name.
    pub bundle_id: Option<String>,
    /// Whether UI steps follow the launch, which need a simulator and take the screenshot themselves.
    pub has_steps: bool,
}
