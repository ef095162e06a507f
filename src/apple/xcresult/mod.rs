//! Result bundles, read through `xcresulttool` and `xccov`.
//!
//! Apple's schemas are wrong in places and grow with each release, so every field is optional.

mod attachments;
mod build_results;
mod coverage;
pub mod native;
mod test_results;
mod test_tree;
mod tool;

use std::ffi::OsStr;
use std::path::Path;

use anyhow::Result;
use serde::Deserialize;

use super::toolchain::Toolchain;
use crate::model::Evidence;
use crate::os::clock::unix_seconds;
use crate::os::file;
pub use attachments::{Capture, export_capture, exported_capture};
pub use build_results::decode_build;
pub use coverage::{add_uncovered, coverage, decode_coverage};
pub use test_results::{TestBundle, decode_tests};
use tool::{decode_in_background, xcresulttool};

pub async fn read_tests(toolchain: &Toolchain, bundle: &Path) -> Result<TestBundle> {
    let (summary, tree) = tokio::try_join!(
        get(toolchain, bundle, &["test-results", "summary"]),
        get(toolchain, bundle, &["test-results", "tests"]),
    )?;
    decode_in_background(bundle, move || decode_tests(&summary, &tree)).await
}

pub async fn read_build(toolchain: &Toolchain, bundle: &Path) -> Result<Evidence> {
    let json = get(toolchain, bundle, &["build-results"]).await?;
    decode_in_background(bundle, move || decode_build(&json)).await
}

/// Xcode writes `Info.plist` last, and never for a run that was killed.
pub fn is_finished(bundle: &Path) -> bool {
    bundle.join("Info.plist").is_file()
}

/// When `Info.plist` was written, in Unix seconds.
pub fn finished_at(bundle: &Path) -> Option<f64> {
    file::modified(bundle.join("Info.plist")).map(unix_seconds)
}

/// When the bundle was made, in whole Unix seconds. Its modification time changes on reading.
pub fn created(bundle: &Path) -> Option<f64> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Info {
        date_created: plist::Date,
    }
    let info: Info = file::read_plist(bundle.join("Info.plist"))?;
    Some(unix_seconds(info.date_created.into()))
}

async fn get(toolchain: &Toolchain, bundle: &Path, subject: &[&str]) -> Result<Vec<u8>> {
    let command = ["get"].iter().chain(subject).map(OsStr::new).collect();
    xcresulttool(toolchain, bundle, command, &["--compact".as_ref()]).await
}
