//! `xcproof fetch`: copies a recording, a result bundle or any other file from the Mac, with `tar`.

use std::fs::File;
use std::io::{BufRead, BufReader, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tokio::process::Command;

use super::flags::RemoteFlags;
use super::host::{self, Host, MARK};
use super::placement;
use super::sync::Mirrors;
use crate::apple::Toolchain;
use crate::os::{find_program, process};
use crate::project::git::COPY_DEADLINE;

/// Without the variable, macOS adds a `._` file for each file's attributes.
const ARCHIVE: &str = r#"cd -- "$1" && COPYFILE_DISABLE=1 exec tar -cf - "./$2""#;

#[derive(Debug, clap::Args)]
pub struct FetchArgs {
    /// A path that a report names. A path in your checkout stands for the mirror's file
    #[arg(value_hint = clap::ValueHint::Other)]
    path: PathBuf,
    /// The new file, or a folder to put it in [default: the working directory]
    #[arg(value_hint = clap::ValueHint::AnyPath)]
    to: Option<PathBuf>,
}

/// Returns the path of the copy. It never replaces a file.
pub async fn fetch(remote: &RemoteFlags, args: FetchArgs) -> Result<PathBuf> {
    let mut hosts = remote.hosts()?;
    hosts.retain(|host| *host != Host::Local);
    ensure!(!hosts.is_empty(), "`fetch` copies from another Mac. Name it with `--host`.");
    let name = args.path.file_name().context("Give the path of a file or bundle.")?;
    let mut target = std::path::absolute(args.to.unwrap_or_else(|| ".".into()))?;
    if target.is_dir() {
        target.push(name);
    }
    ensure!(
        target.symlink_metadata().is_err(),
        "{} exists already. Give another name after the path.",
        target.display()
    );

    let mirrors =
        host::first_usable(&hosts, &Toolchain::new(None), |host| Mirrors::connect(host, None))
            .await?;
    let absolute = std::path::absolute(&args.path)?;
    let source = match args.path.strip_prefix("~") {
        // The script starts in the Mac's home folder.
        Ok(in_home) => Path::new(".").join(in_home),
        Err(_) => placement::paths_around(&mirrors, &absolute)
            .and_then(|it| it.in_mirror(&absolute))
            .unwrap_or(absolute),
    };
    let staging = tempfile::tempdir_in(target.parent().unwrap_or(&target));
    let staging = staging.with_context(|| format!("Cannot write {}", target.display()))?;
    copy(&mirrors.host, &source, staging.path()).await?;
    fs_err::rename(staging.path().join(name), &target)?;
    Ok(target)
}

/// Copies `source` on `host` into `folder`.
async fn copy(host: &Host, source: &Path, folder: &Path) -> Result<()> {
    let parts =
        source.parent().and_then(Path::to_str).zip(source.file_name().and_then(|it| it.to_str()));
    let (parent, name) = parts.context("The path is not UTF-8")?;
    let mut printed = tempfile::tempfile_in(folder)?;
    let download = host.marked_script(ARCHIVE, &[parent, name])?;
    let downloaded = process::with_files(
        download,
        File::open("/dev/null")?,
        printed.try_clone()?,
        COPY_DEADLINE,
    )
    .await;
    downloaded.with_context(|| {
        format!("{} could not be copied from {}", source.display(), host.name())
    })?;
    skip_to_archive(&mut printed)?;
    let mut unpack = Command::new(find_program("tar").context("`tar` is not installed here")?);
    unpack.args(["-xof", "-"]).current_dir(folder);
    process::with_files(unpack, printed, tempfile::tempfile_in(folder)?, COPY_DEADLINE).await
}

fn skip_to_archive(printed: &mut File) -> Result<()> {
    printed.rewind()?;
    let mut reader = BufReader::new(&*printed);
    let mut lines = (&mut reader).split(b'\n').map_while(Result::ok);
    ensure!(lines.any(|line| line == MARK.as_bytes()), "The Mac sent no archive.");
    let start = reader.stream_position()?;
    printed.seek(SeekFrom::Start(start))?;
    Ok(())
}
