//! Subcommands with `--host`.

use std::ffi::OsString;
use std::io::Write;
use std::process::ExitCode;

use anyhow::{Result, anyhow};

use super::wording;
use crate::remote::{self, FetchArgs, RemoteFlags, Subcommand};
use crate::session::Settings;
use crate::text;

/// Runs this process's command line on the Mac. `None` means that it should run here after all.
pub async fn forward(
    subcommand: &str,
    args: Vec<OsString>,
    flags: &RemoteFlags,
    settings: Settings,
) -> Result<Option<ExitCode>> {
    let tool = if subcommand == "preview" { "render_preview" } else { subcommand }.to_owned();
    let args = args.into_iter().map(OsString::into_string);
    let args = args
        .collect::<Result<_, _>>()
        .map_err(|arg| anyhow!("{arg:?} is not UTF-8, as `--host` needs."))?;
    let Some(printed) =
        (Subcommand { tool, args, for_shell: wording::for_shell }).forward(flags, settings).await?
    else {
        return Ok(None);
    };
    // Ignore write errors: a reader such as `head` may exit early, and the exit status must not change.
    if !printed.stdout.is_empty() {
        let _ = writeln!(std::io::stdout(), "{}", text::printable(&printed.stdout));
    }
    if !printed.stderr.is_empty() {
        let _ = writeln!(std::io::stderr(), "{}", text::printable(printed.stderr.trim_end()));
    }
    Ok(Some(printed.status.into()))
}

pub async fn fetch(flags: &RemoteFlags, args: FetchArgs) -> Result<()> {
    let copy = remote::fetch(flags, args).await?;
    let _ = writeln!(std::io::stdout(), "{}", text::printable(&copy.to_string_lossy()));
    Ok(())
}
