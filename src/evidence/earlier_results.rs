//! Recognises result bundles and xUnit files that an earlier run left behind.
//!
//! Comparing dates is not enough: they are cut to whole seconds, and a second run can begin within one.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::command_line::CommandLine;
use crate::apple::swift::xunit;
use crate::os::cache;

#[derive(Debug, Default, Deserialize, Serialize)]
pub struct EarlierResults(Vec<String>);

impl EarlierResults {
    /// Records the results that `call` names. Call it before the command runs in `folder`.
    pub fn find(call: &CommandLine, folder: &Path) -> Self {
        let mut results = Vec::from_iter(call.bundle(folder));
        if let CommandLine::Swift(call) = call {
            let named = call.xunit_output.iter();
            results.extend(named.flat_map(|output| xunit::files(&folder.join(output))));
        }
        Self(results.iter().filter_map(|results| stamp(results)).collect())
    }

    /// Whether this bundle or xUnit file was there before, and has not been written since.
    pub fn include(&self, results: &Path) -> bool {
        stamp(results).is_some_and(|stamp| self.0.contains(&stamp))
    }
}

fn stamp(results: &Path) -> Option<String> {
    // Prefer `Info.plist`, since merely reading a bundle changes its folder's modification time.
    let file = results.join("Info.plist").metadata().or_else(|_| results.metadata()).ok()?;
    Some(cache::name_for((file.ino(), file.mtime(), file.mtime_nsec())))
}
