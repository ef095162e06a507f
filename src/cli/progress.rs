//! Runs a job from the shell: shows a live progress line on a terminal, and cancels on a signal.

use std::io::{IsTerminal, Write};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;

use crate::job::{Job, JobHandle, Jobs};
use crate::os::shutdown::{OrphanUnderNohup, shutdown_signal};
use crate::report::Report;
use crate::text;

const REDRAW: Duration = Duration::from_millis(100);
const CLEAR_LINE: &str = "\r\x1b[2K";

pub async fn run_with_progress(jobs: &Jobs, handle: &JobHandle) -> Result<Arc<Report>> {
    let signal = shutdown_signal(OrphanUnderNohup::Continues)?;
    let is_live = std::io::stderr().is_terminal()
        && std::env::var_os("TERM").is_none_or(|term| term != "dumb");
    let interrupted = async {
        signal.await;
        jobs.shut_down("it was interrupted").await;
        std::future::pending().await
    };
    let report = tokio::select! {
        report = handle.report() => report,
        never = interrupted => never,
        never = show_progress(&handle.job), if is_live => never,
    };
    if is_live {
        let _ = write!(std::io::stderr(), "{CLEAR_LINE}");
    }
    report
}

async fn show_progress(job: &Job) -> Result<Arc<Report>> {
    let (began, steps) = (Instant::now(), job.steps());
    loop {
        let columns =
            rustix::termios::tcgetwinsize(std::io::stderr()).map(|size| usize::from(size.ws_col));
        let line =
            format!("{} · {}", text::duration(began.elapsed().as_secs_f64()), *steps.borrow());
        // A wrapped line could not be cleared. Cutting by bytes is safe, as no character has more columns
        // than bytes.
        let room = columns.ok().filter(|&columns| columns > 0).unwrap_or(80) - 1;
        let _ = write!(std::io::stderr(), "{CLEAR_LINE}{}", text::shorten(&line, room));
        tokio::time::sleep(REDRAW).await;
    }
}
