//! Runs `xcresulttool` and decodes what it prints.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};
use std::time::Duration;

use anyhow::{Context, Result};
use parking_lot::Mutex;
use serde::de::DeserializeOwned;

use crate::apple::toolchain::Toolchain;
use crate::os::process;

/// The first read of a large bundle builds its database, which can take a while.
pub const DEADLINE: Duration = Duration::from_secs(120);

/// Decodes off the runtime's thread, since a large run takes tens of milliseconds.
pub async fn decode_in_background<T: Send + 'static>(
    bundle: &Path,
    decode: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let decoded = tokio::task::spawn_blocking(decode).await?;
    decoded.with_context(|| format!("cannot understand the results in {}", bundle.display()))
}

/// Decodes lossily, so that invalid UTF-8 in one test's message does not lose the whole run.
pub fn from_json<T: DeserializeOwned>(json: &[u8]) -> Result<T> {
    Ok(serde_json::from_str(&String::from_utf8_lossy(json))?)
}

pub async fn xcresulttool(
    toolchain: &Toolchain,
    bundle: &Path,
    command: Vec<&OsStr>,
    options: &[&OsStr],
) -> Result<Vec<u8>> {
    // The first read builds the bundle's database, so reads run one at a time until it exists.
    let guard = bundle_lock(bundle).lock_owned().await;
    let _guard = (!bundle.join("database.sqlite3").exists()).then_some(guard);
    let path = ["--path".as_ref(), bundle.as_os_str()];
    let args = [&["xcresulttool".as_ref()], &command[..], &path, options].concat();
    process::stdout_of(toolchain.xcrun(args)?, DEADLINE).await
}

fn bundle_lock(bundle: &Path) -> Arc<tokio::sync::Mutex<()>> {
    static IN_USE: Mutex<BTreeMap<PathBuf, Weak<tokio::sync::Mutex<()>>>> =
        Mutex::new(BTreeMap::new());
    let mut in_use = IN_USE.lock();
    in_use.retain(|_, bundle_lock| bundle_lock.strong_count() > 0);
    let bundle_lock = in_use.get(bundle).and_then(Weak::upgrade).unwrap_or_default();
    in_use.insert(bundle.to_owned(), Arc::downgrade(&bundle_lock));
    bundle_lock
}
