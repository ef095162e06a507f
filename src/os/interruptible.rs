//! A child process that needs time to finish after SIGINT, and gets that time even if xcproof has exited.

use std::io;
use std::process::ExitStatus;

use anyhow::{Context, Result};
use tokio::process::{Child, Command};

use super::groups::watchdog_shell;

/// Waits for the end of its input, interrupts the group, and kills it only after a minute.
const WATCHDOG: &str = r#"read -r line; kill -s INT -- "-$1" || exit; tries=0
    while kill -s 0 -- "-$1"; do
        tries=$((tries + 1)); [ $tries -gt 300 ] && { kill -s KILL -- "-$1"; exit; }; /bin/sleep 0.2
    done"#;

/// The child is interrupted when this is dropped, or when xcproof exits for any reason.
pub struct Interruptible {
    child: Child,
    watchdog: Child,
}

impl Interruptible {
    /// The caller sets all three standard streams.
    pub fn spawn(mut command: Command) -> Result<Self> {
        let child = command.process_group(0).spawn()?;
        let group = child.id().context("the child has no process id")?;
        Ok(Self { child, watchdog: watchdog_shell(WATCHDOG, group).spawn()? })
    }

    pub fn interrupt(&mut self) {
        self.watchdog.stdin.take();
    }

    pub async fn wait(&mut self) -> io::Result<ExitStatus> {
        let status = self.child.wait().await;
        let _ = self.watchdog.start_kill();
        status
    }
}
