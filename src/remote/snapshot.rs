//! Records a checkout as a commit in a private repository, so the user's own is never written to.

use std::collections::HashSet;
use std::fs::File;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};
use tokio::task::spawn_blocking;

use super::file_list::{self, FileList};
use crate::os::{cache, lock, runtime};
use crate::project::git::{self, PrivateRepository};
use crate::project::mirror::{self, Layout, MirrorName};

/// Holds a repository for each checkout. The number is the format's version.
const FOLDER: &str = "snapshots-1";
/// The commit that matches the index. It is removed while the index changes.
const LATEST: &str = "refs/latest";
/// The message of that commit.
const MESSAGE: &str = "xcproof-layout";
/// The files that the next snapshot reads again, whatever Git thinks. See [`backdated`].
const BACKDATED: &str = "xcproof-backdated";

/// The recorded states of one checkout.
#[derive(Clone, Debug)]
pub struct Snapshots {
    pub name: MirrorName,
    repository: PrivateRepository,
    includes: Vec<String>,
}

impl Snapshots {
    pub fn of(root: &Path, includes: &[String]) -> Result<Self> {
        let parent = cache::folder(FOLDER)?;
        let machine =
            machine_id(&parent).with_context(|| format!("Cannot write {}", parent.display()))?;
        let id = cache::name_for((machine, root));
        let folder = root.file_name().map_or("checkout".into(), |name| name.to_string_lossy());
        Ok(Self {
            repository: PrivateRepository { folder: parent.join(&id), work_tree: root.to_owned() },
            name: MirrorName { id, folder: folder.into_owned() },
            includes: includes.to_vec(),
        })
    }

    pub fn root(&self) -> &Path {
        &self.repository.work_tree
    }

    /// The commit of the files as they are now.
    pub async fn take(&self) -> Result<String> {
        let snapshots = self.clone();
        runtime::on_own_thread(async move { snapshots.lock_and_record().await }).await
    }

    /// It blocks, for a time that grows with the number of files.
    async fn lock_and_record(&self) -> Result<String> {
        let folder = &self.repository.folder;
        cache::create_private(folder)?;
        let _lock = lock::lock_project(folder, || ()).await;
        File::open(folder)?.set_modified(SystemTime::now())?;
        mirror::remove_oldest(folder.parent().unwrap_or(folder)).await;
        self.repository.create()?;
        self.repository.unlock_index()?;
        self.record().await
    }

    /// Forgets what was recorded, after a failure that a damaged cache would explain.
    pub async fn forget(&self) {
        let folder = self.repository.folder.clone();
        let _lock = lock::lock_project(&folder, || ()).await;
        let _ = spawn_blocking(|| std::fs::remove_dir_all(folder)).await;
    }

    /// A pack with what `commit` adds to `base`, or with all of it if we no longer have `base`.
    pub async fn pack(&self, commit: &str, base: Option<&str>) -> Result<File> {
        // The commits have no parents, and only `--shallow` then sends differences from `base`.
        let args = ["pack-objects", "--revs", "--thin", "--shallow", "--stdout", "--quiet"];
        let pack = async |revisions: String| {
            self.repository.pipe(&args, self.repository.scratch_file(revisions.as_bytes())?).await
        };
        if let Some(base) = base
            && let Ok(thin) = pack(format!("{commit}\n^{base}\n")).await
        {
            return Ok(thin);
        }
        pack(format!("{commit}\n")).await
    }

    pub fn collect_garbage(&self) {
        self.repository.collect_garbage();
    }

    /// The files that were edited, added or deleted since `commit` was taken.
    pub async fn changed_since(&self, commit: &str) -> Result<Vec<PathBuf>> {
        let now = self.take().await?;
        if now == commit {
            return Ok(Vec::new());
        }
        let args = ["diff-tree", "-r", "-z", "--name-only", commit, &now];
        let names = self.repository.run(&args).await?;
        Ok(git::records(&names).map(|name| self.root().join(git::path_of(name))).collect())
    }

    /// Those of the files at these absolute `paths` that the latest snapshot leaves out.
    pub async fn left_out(&self, mut paths: Vec<PathBuf>) -> Result<Vec<PathBuf>> {
        let recorded = self.repository.run(&["ls-files", "-z"]).await?;
        let recorded: HashSet<&Path> = git::records(&recorded).map(git::path_of).collect();
        paths.retain(|path| path.strip_prefix(self.root()).is_ok_and(|it| !recorded.contains(it)));
        Ok(paths)
    }

    async fn record(&self) -> Result<String> {
        let (repository, root) = (&self.repository, self.root());
        let (listing, recorded, touched, excludes) = tokio::try_join!(
            file_list::listed(root, &self.includes),
            repository.run(&["ls-files", "-z"]),
            repository.run(&["diff-files", "-z", "--name-only"]),
            async { Ok(file_list::personal_excludes(root).await) },
        )?;
        let doubted = repository.stored(BACKDATED).unwrap_or_default().into_bytes();
        let mut unchanged: HashSet<&[u8]> = git::records(&recorded).collect();
        for path in git::records(&touched).chain(git::records(&doubted)) {
            unchanged.remove(path);
        }
        let is_known = |path: &[u8]| unchanged.contains(path);
        let list = FileList::collect(root, listing, &self.includes, is_known).await?;

        let (mut kept, mut stale) = (Vec::new(), Vec::new());
        for path in git::records(&list.paths) {
            if unchanged.remove(path) { kept.push(path) } else { stale.push(path.to_vec()) }
        }
        file_list::retain_on_disk(root, &mut stale);
        let to_read = Vec::from_iter(stale.iter().map(Vec::as_slice));
        // What is left of `unchanged` is no longer listed.
        let read_again = HashSet::<&[u8]>::from_iter(to_read.iter().copied());
        let gone = git::records(&touched).filter(|path| !read_again.contains(path));
        let to_remove =
            Vec::from_iter(unchanged.into_iter().chain(gone).chain(git::records(&doubted)));

        let message = serde_json::to_string(&Layout { excludes, nested: list.nested })?;
        let is_same = to_read.is_empty()
            && to_remove.is_empty()
            && repository.stored(MESSAGE).as_ref() == Some(&message);
        if let Some(commit) = repository.stored(LATEST).filter(|_| is_same) {
            return Ok(commit);
        }
        file_list::check_names(kept.iter().chain(&to_read).copied())?;
        repository.remove(LATEST)?;
        self.update_index(&["--force-remove"], &to_remove).await?;
        let reading_began = SystemTime::now();
        self.update_index(&["--add", "--remove", "--replace"], &to_read).await?;
        repository.write(BACKDATED, &backdated(root, stale, reading_began))?;
        repository.write(MESSAGE, &message)?;
        let tree = repository.line(&["write-tree"]).await?;
        let message_file = repository.folder.join(MESSAGE);
        let args = ["commit-tree", "-F", &message_file.to_string_lossy(), &tree];
        let commit = repository.line(&args).await?;
        repository.write(LATEST, &commit)?;
        Ok(commit)
    }

    async fn update_index(&self, options: &[&str], paths: &[&[u8]]) -> Result<()> {
        if !paths.is_empty() {
            let input = self.repository.scratch_file(&paths.join(&0))?;
            let args = [&["update-index"], options, &["-z", "--stdin"]].concat();
            self.repository.pipe(&args, input).await?;
        }
        Ok(())
    }
}

/// Those of `paths` that were written just before they were read and given an older time, as by `cp -p`.
/// Git compares whole seconds, so it would miss another such write. Zero bytes separate the paths.
fn backdated(root: &Path, mut paths: Vec<Vec<u8>>, reading_began: SystemTime) -> String {
    let second = reading_began.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_secs();
    paths.retain(|path| {
        let file = root.join(git::path_of(path)).symlink_metadata();
        file.is_ok_and(|file| file.mtime() < file.ctime() && file.ctime() + 1 >= second as i64)
    });
    String::from_utf8_lossy(&paths.join(&0)).into_owned()
}

/// A random name, so that two machines with a checkout at the same path get a mirror each.
fn machine_id(folder: &Path) -> io::Result<PathBuf> {
    let link = folder.join("machine");
    link.read_link().or_else(|_| {
        cache::create_private(folder)?;
        // Creating a link is atomic, and fails if another process was first.
        let created = std::os::unix::fs::symlink(cache::unique_name(), &link);
        link.read_link().map_err(|unreadable| created.err().unwrap_or(unreadable))
    })
}
