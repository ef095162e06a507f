//! The Mac's copy of a checkout on another machine.
//!
//! The caller sends its files as one commit without parents, and Git checks that out. Git thus
//! verifies every file, rewrites only those that changed, and leaves ignored build products alone.

use std::cmp::Reverse;
use std::fs::{self, File};
use std::path::{Component, Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use super::git::{self, LEFTOVERS, PrivateRepository};
use crate::os::{cache, file, lock};

/// Holds a folder for each checkout. The number is the format's version.
pub const MIRRORS: &str = "mirrors-1";
/// The most recently used mirrors are kept.
const MAX_MIRRORS: usize = 16;
/// What generators and installers write. Someone ran them in the mirror, so it stays even if not ignored.
const GENERATED: &str = "*.xcodeproj *.xcworkspace Info.plist *.entitlements Pods Podfile.lock \
    Carthage Derived node_modules";

/// The newest commit whose objects have all arrived.
const RECEIVED: &str = "refs/received";
/// Names a commit only while the files are known to match it, so an interrupted copy leaves none.
const VERIFIED: &str = "xcproof-verified";
/// The folders that were given an empty `.git`.
const MARKED: &str = "xcproof-nested";

/// Which mirror is meant. The caller chooses both parts.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct MirrorName {
    /// Differs for each checkout of each machine.
    pub id: String,
    /// The name of the checkout's folder, which SwiftPM takes for a package's identity.
    pub folder: String,
}

/// What a mirror needs to know of a checkout besides its files. It is the commit's message.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Layout {
    /// The caller's ignore rules that are in no `.gitignore`.
    pub excludes: String,
    /// Submodules and other checkouts inside it, where the search for a project must not go.
    pub nested: Vec<String>,
}

/// How a mirror's files differ from its commit. Ignored files do not count.
#[derive(Debug, Default)]
pub struct Differences {
    pub changed: Vec<String>,
    pub added: Vec<String>,
}

#[derive(Debug)]
pub struct Mirror {
    /// Holds only the mirror. It is what we lock, since a job locks its project, which may be the mirror.
    container: PathBuf,
    repository: PrivateRepository,
}

impl MirrorName {
    pub fn path_in(&self, mirrors: &Path) -> PathBuf {
        mirrors.join(&self.id).join(&self.folder)
    }
}

impl Mirror {
    pub fn open(name: &MirrorName) -> Result<Self> {
        let is_plain = |part: &str| !part.contains('/') && is_below(part);
        ensure!(is_plain(&name.id) && is_plain(&name.folder), "{name:?} is no mirror's name");
        let mirrors = folder()?;
        let (container, work_tree) = (mirrors.join(&name.id), name.path_in(&mirrors));
        cache::create_private(&work_tree)?;
        File::open(&container)?.set_modified(SystemTime::now())?;
        let repository = PrivateRepository { folder: work_tree.join(".git"), work_tree };
        repository.create()?;
        Ok(Self { container, repository })
    }

    pub fn path(&self) -> &Path {
        &self.repository.work_tree
    }

    /// A job holds this lock, so that no later call changes the files under it.
    pub async fn lock(&self, on_wait: impl FnOnce()) -> lock::Lock {
        lock::lock_project(&self.container, on_wait).await
    }

    pub fn received(&self) -> Option<String> {
        self.repository.stored(RECEIVED)
    }

    pub fn scratch_file(&self) -> Result<File> {
        Ok(self.repository.scratch_file(b"")?)
    }

    /// Stores a pack that completes `commit`. It changes no file that a job can see.
    pub async fn receive(&self, commit: &str, pack: File) -> Result<()> {
        self.repository.pipe(&["index-pack", "--stdin", "--fix-thin"], pack).await?;
        self.repository.write(RECEIVED, commit)?;
        self.repository.collect_garbage();
        Ok(())
    }

    /// Brings the files in line with the newest commit, unless a job is using them.
    pub async fn update_if_idle(&self) -> Result<()> {
        let Some(_lock) = lock::try_lock_project(&self.container) else {
            return Ok(());
        };
        let Some(commit) = self.received() else {
            return Ok(());
        };
        let updated = self.check_out(&commit).await;
        if updated.is_err() {
            // A commit that the disk cannot hold must not block the one that replaces it.
            self.repository.remove(RECEIVED)?;
        }
        updated
    }

    /// Forgets the stored objects, which macOS may have purged in part. Build products stay.
    pub async fn forget_objects(&self) -> Result<()> {
        let _lock =
            lock::try_lock_project(&self.container).context("a job is using the damaged mirror")?;
        fs_err::remove_dir_all(&self.repository.folder)?;
        Ok(self.repository.create()?)
    }

    /// Makes the files those of `commit`, for a job that holds the lock and may then change them.
    pub async fn begin_job(&self, commit: &str) -> Result<()> {
        if self.repository.stored(VERIFIED).as_deref() != Some(commit) {
            self.check_out(commit).await?;
        }
        Ok(self.repository.remove(VERIFIED)?)
    }

    pub async fn differences(&self) -> Result<Differences> {
        let status = self.repository.run(&["status", "--porcelain", "-z", "--no-renames"]).await?;
        let mut differences = Differences::default();
        for (state, path) in git::records(&status).filter_map(|record| record.split_at_checked(3)) {
            let Differences { changed, added } = &mut differences;
            let list = if state.contains(&b'?') || state.contains(&b'A') { added } else { changed };
            list.push(String::from_utf8_lossy(path).into_owned());
        }
        Ok(differences)
    }

    /// A folder with the `changed` files as the caller sent them.
    pub async fn originals(&self, changed: &[String]) -> Result<TempDir> {
        let folder = tempfile::tempdir_in(&self.repository.folder)?;
        if !changed.is_empty() {
            // A build phase may have staged its changes, so the index is first set back.
            self.repository.run(&["read-tree", "--reset", "HEAD"]).await?;
            let prefix = format!("--prefix={}/", folder.path().display());
            let names = self.repository.scratch_file(changed.join("\0").as_bytes())?;
            self.repository
                .pipe(&["checkout-index", "-q", &prefix, "-z", "--stdin"], names)
                .await?;
        }
        Ok(folder)
    }

    async fn check_out(&self, commit: &str) -> Result<()> {
        ensure!(commit.chars().all(|c| c.is_ascii_hexdigit()), "`{commit}` is no commit");
        let repository = &self.repository;
        repository.unlock_index()?;
        let is_current = repository.stored("HEAD").as_deref() == Some(commit);
        if is_current && self.differences().await?.is_empty() {
            return Ok(repository.write(VERIFIED, commit)?);
        }
        let verified = repository.stored(VERIFIED).filter(|_| !is_current);
        repository.remove(VERIFIED)?;
        let object = repository.line(&["cat-file", "commit", commit]).await?;
        let layout: Layout = serde_json::from_str(object.lines().last().unwrap_or_default())?;
        let kept = [LEFTOVERS, GENERATED].join(" ").replace(' ', "\n");
        let excludes = format!("{}\n{kept}\n", layout.excludes);
        // Cleaning walks every folder, and finds nothing in a verified mirror unless less is ignored.
        let verified =
            verified.filter(|_| repository.stored("info/exclude").as_ref() == Some(&excludes));
        let is_clean = match verified {
            Some(verified) => self.has_same_ignore_files(&verified, commit).await,
            None => false,
        };
        repository.write("info/exclude", &excludes)?;
        self.unmark_nested();
        repository.run(&["read-tree", "--reset", "-u", commit]).await?;
        if !is_clean {
            repository.run(&["clean", "-ffdq"]).await?;
        }
        self.mark_nested(&layout.nested)?;
        repository.write("HEAD", commit)?;
        Ok(repository.write(VERIFIED, commit)?)
    }

    async fn has_same_ignore_files(&self, old: &str, new: &str) -> bool {
        let args = ["diff-tree", "-r", "--quiet", old, new, "--", "*.gitignore"];
        self.repository.run(&args).await.is_ok()
    }

    /// An empty `.git` stops our search for a project, and means nothing to Git.
    fn mark_nested(&self, nested: &[String]) -> Result<()> {
        self.repository.write(MARKED, &nested.join("\0"))?;
        for folder in nested.iter().filter_map(|folder| self.real_folder(folder)) {
            fs_err::create_dir_all(folder.join(".git"))?;
        }
        Ok(())
    }

    fn unmark_nested(&self) {
        let marked = self.repository.stored(MARKED).unwrap_or_default();
        for folder in marked.split('\0').filter_map(|folder| self.real_folder(folder)) {
            let _ = fs::remove_dir(folder.join(".git"));
        }
    }

    /// `None` for a path that is missing or leads through a link.
    fn real_folder(&self, relative: &str) -> Option<PathBuf> {
        let folder = self.path().join(relative);
        (is_below(relative) && folder.canonicalize().ok()? == folder).then_some(folder)
    }
}

impl Differences {
    fn is_empty(&self) -> bool {
        self.changed.is_empty() && self.added.is_empty()
    }
}

/// The canonical folder of all mirrors, which is how they appear in reports.
pub fn folder() -> Result<PathBuf> {
    let folder = cache::folder(MIRRORS)?;
    cache::create_private(&folder)
        .with_context(|| format!("cannot create {}", folder.display()))?;
    Ok(fs_err::canonicalize(folder)?)
}

/// Removes the least recently used folders in `parent` beyond the limit, sparing those that are locked.
pub async fn remove_oldest(parent: &Path) {
    let mut folders = Vec::from_iter(file::entries(parent).filter(|path| path.is_dir()));
    folders.sort_by_cached_key(|folder| Reverse(file::modified(folder)));
    for folder in folders.into_iter().skip(MAX_MIRRORS) {
        if let Some(_lock) = lock::try_lock_project(&folder) {
            let _ = tokio::task::spawn_blocking(|| fs::remove_dir_all(folder)).await;
        }
    }
}

fn is_below(relative: &str) -> bool {
    let is_name = |part| matches!(part, Component::Normal(_));
    !relative.is_empty() && Path::new(relative).components().all(is_name)
}
