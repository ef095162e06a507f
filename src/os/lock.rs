//! Lets only one job at a time use a project or device, within this process and between processes.

use std::fs::{File, TryLockError};
use std::io;
use std::path::Path;
use std::time::Duration;

use super::cache;

/// Waiting polls, since a thread blocked on the lock could not be cancelled.
const POLL: Duration = Duration::from_millis(20);

/// Held until dropped, or until the process dies.
#[derive(Debug)]
pub struct Lock {
    _files: Vec<File>,
}

/// Waits for the project's lock. `on_wait` is called once if another job holds it.
pub async fn lock_project(project: &Path, on_wait: impl FnOnce()) -> Lock {
    let project = project.canonicalize().unwrap_or_else(|_| project.to_owned());
    wait_for(|| try_lock_project(&project), on_wait).await
}

/// Unlike [`lock_project`], it does not resolve links in `project`.
pub fn try_lock_project(project: &Path) -> Option<Lock> {
    // Two files are locked, since either can vanish during a job: a generator such as XcodeGen
    // replaces the project's folder, and macOS purges the cache.
    try_lock([open_lock_file(&cache::name_for(project)), File::open(project)])
}

/// As [`lock_project`], for anything else. `name`, such as a UDID, is used as a file name.
pub async fn lock_named(name: &str, on_wait: impl FnOnce()) -> Lock {
    wait_for(|| try_lock_named(name), on_wait).await
}

pub fn try_lock_named(name: &str) -> Option<Lock> {
    try_lock([open_lock_file(name)])
}

async fn wait_for(attempt: impl Fn() -> Option<Lock>, on_wait: impl FnOnce()) -> Lock {
    let mut on_wait = Some(on_wait);
    loop {
        if let Some(lock) = attempt() {
            return lock;
        }
        if let Some(on_wait) = on_wait.take() {
            on_wait();
        }
        tokio::time::sleep(POLL).await;
    }
}

fn try_lock(files: impl IntoIterator<Item = io::Result<File>>) -> Option<Lock> {
    let files: Vec<File> = files.into_iter().flatten().collect();
    // A volume that cannot lock at all is no reason to refuse to build.
    let is_taken =
        files.iter().any(|file| matches!(file.try_lock(), Err(TryLockError::WouldBlock)));
    (!is_taken).then_some(Lock { _files: files })
}

fn open_lock_file(name: &str) -> io::Result<File> {
    let folder = cache::folder("locks-1")?;
    cache::create_private(&folder)?;
    File::options().append(true).create(true).open(folder.join(name))
}
