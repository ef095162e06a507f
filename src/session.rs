//! What all calls of one process share.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::apple::Toolchain;
use crate::bridge::Bridge;
use crate::project::checkout::CallerCheckout;
use crate::project::defaults;

/// Flags that only the user can set, never a project's config file.
#[derive(Clone, Debug, clap::Args)]
pub struct Settings {
    /// Project, workspace, package, or a folder to search from
    #[arg(long, global = true, env = "XCPROOF_PROJECT", value_name = "PATH")]
    pub project: Option<PathBuf>,
    /// Xcode to use [default: DEVELOPER_DIR, else the system's]
    #[arg(long, global = true, env = "XCPROOF_DEVELOPER_DIR", value_name = "PATH")]
    pub developer_dir: Option<PathBuf>,
    /// Xcode's bridge, or xcodebuild and swift [default: auto]
    #[arg(
        global = true,
        env = "XCPROOF_BACKEND",
        id = "default_backend",
        long = "backend",
        value_name = "BACKEND"
    )]
    pub backend: Option<Backend>,
    /// Profile of the config file to take defaults from
    #[arg(long, global = true, env = "XCPROOF_PROFILE", value_name = "NAME")]
    pub profile: Option<String>,
    /// Deadline for bridge calls that should be quick
    #[arg(long, global = true, env = "XCPROOF_BRIDGE_TIMEOUT", value_name = "SECS", default_value = "30", value_parser = seconds)]
    pub bridge_timeout: Duration,
    /// Add a program, or a program with its subcommands, to exec's allow-list
    #[arg(
        long,
        global = true,
        env = "XCPROOF_ALLOW_EXEC",
        value_name = "PREFIX",
        value_delimiter = ','
    )]
    pub allow_exec: Vec<String>,
    /// Where no device is named, use a simulator made for this checkout
    #[arg(
        long,
        global = true,
        env = "XCPROOF_OWN_SIMULATOR",
        value_name = "BOOL",
        action = clap::ArgAction::Set,
        num_args = 0..=1,
        require_equals = true,
        default_value = "false",
        default_missing_value = "true",
        hide_default_value = true,
        hide_possible_values = true,
        value_parser = clap::builder::BoolishValueParser::new()
    )]
    pub own_simulator: bool,
    /// Record bridge traffic for a bug report
    #[arg(long, global = true, env = "XCPROOF_TRACE", value_name = "FILE")]
    pub trace: Option<PathBuf>,
    /// The code of a caller on another machine, for a subcommand that `--host` sent here.
    #[arg(skip)]
    pub caller_checkout: Option<Arc<CallerCheckout>>,
}

// Flags that only a server has. A doc comment would replace the help.
#[derive(Clone, Debug, clap::Args)]
pub struct ServerFlags {
    /// List Apple's tools under their own names, or only through native_tools and native_call
    #[arg(long, global = true, env = "XCPROOF_NATIVE", value_name = "HOW", default_value = "all")]
    pub native: Native,
    /// A longer operation answers RUNNING with a job id; 0 never does
    #[arg(long, global = true, env = "XCPROOF_REPLY_WITHIN", value_name = "SECS", default_value = "50", value_parser = seconds)]
    pub reply_within: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Native {
    All,
    OnDemand,
}

pub struct Session {
    pub settings: Settings,
    pub toolchain: Toolchain,
    pub bridge: Bridge,
    pub defaults: defaults::Store,
    roots: Mutex<Vec<PathBuf>>,
    replaced_folders: Mutex<Vec<PathBuf>>,
}

impl Session {
    pub fn new(settings: Settings) -> Result<Self> {
        let toolchain = Toolchain::new(settings.developer_dir.clone());
        Ok(Self {
            bridge: Bridge::new(
                toolchain.clone(),
                settings.bridge_timeout,
                settings.trace.as_deref(),
            )?,
            defaults: defaults::Store::new(settings.profile.clone()),
            roots: Mutex::default(),
            replaced_folders: Mutex::default(),
            toolchain,
            settings,
        })
    }

    pub fn set_roots(&self, roots: Vec<PathBuf>) {
        *self.roots.lock() = roots;
    }

    /// With `--host`, makes these the only search folders. An empty list undoes that.
    pub fn replace_search_folders(&self, folders: Vec<PathBuf>) {
        *self.replaced_folders.lock() = folders;
    }

    pub fn first_search_folder(&self) -> PathBuf {
        self.search_folders().swap_remove(0)
    }

    /// Where to look for a project that no call or default names, best first. Never empty.
    pub fn search_folders(&self) -> Vec<PathBuf> {
        let replaced = self.replaced_folders.lock().clone();
        if !replaced.is_empty() {
            return replaced;
        }
        let working = std::env::current_dir().unwrap_or_else(|_| PathBuf::from("/"));
        if let Some(project) = &self.settings.project {
            return vec![working.join(crate::os::cache::expand_home(project))];
        }
        let mut folders = self.roots.lock().clone();
        folders.push(working);
        folders
    }
}

/// Parses a flag's number of seconds, up to a day.
pub fn seconds(text: &str) -> Result<Duration, String> {
    let seconds = text.trim().parse().ok().filter(|seconds| (0.0..=86_400.0).contains(seconds));
    seconds
        .map(Duration::from_secs_f64)
        .ok_or_else(|| "expected a number of seconds from 0 to 86400".to_owned())
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Backend {
    #[default]
    Auto,
    Xcode,
    Cli,
}
