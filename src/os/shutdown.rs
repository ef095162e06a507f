//! Tells when this process should stop.

use std::io;
use std::process::Stdio;
use std::time::Duration;

use tokio::signal::unix::{SignalKind, signal};

const PARENT_POLL: Duration = Duration::from_millis(250);

/// Whether this process stops when its parent dies under `nohup`. Without `nohup` it always stops.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OrphanUnderNohup {
    Stops,
    Continues,
}

/// Starts listening for a signal to stop or for the death of our parent, and resolves at either.
pub fn shutdown_signal(orphan: OrphanUnderNohup) -> io::Result<impl Future<Output = ()>> {
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    let parent = std::os::unix::process::parent_id();
    let hangup_or_orphaned = async move {
        let is_nohup = tokio::task::spawn_blocking(is_hangup_ignored).await.unwrap_or(false);
        let hangup =
            async { if is_nohup { None } else { signal(SignalKind::hangup()).ok()?.recv().await } };
        // Polling the parent's id works on both macOS and Linux.
        let orphaned = async {
            while std::os::unix::process::parent_id() == parent {
                tokio::time::sleep(PARENT_POLL).await;
            }
        };
        tokio::select! {
            Some(()) = hangup => {}
            () = orphaned, if !is_nohup || orphan == OrphanUnderNohup::Stops => {}
            else => std::future::pending().await,
        }
    };
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
            () = hangup_or_orphaned => {}
        }
    })
}

/// Whether SIGHUP is ignored, as under `nohup`. Asking the system needs unsafe code, so this tests whether a
/// child, which inherits the setting, survives SIGHUP. Call it before installing a handler.
fn is_hangup_ignored() -> bool {
    let mut shell = std::process::Command::new("/bin/sh");
    shell.args(["-c", "kill -s HUP $$"]).env_clear();
    shell.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    shell.status().is_ok_and(|status| status.success())
}
