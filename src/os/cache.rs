//! Where xcproof keeps its own files, and how it writes them.

use std::fs::{DirBuilder, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::file;

const PRIVATE: u32 = 0o700;

pub fn home() -> Option<PathBuf> {
    std::env::home_dir()
}

pub fn canonical_home() -> Option<PathBuf> {
    home()?.canonicalize().ok()
}

/// Expands a leading `~`, which no shell does for an argument that comes from an agent or a config.
pub fn expand_home(path: &Path) -> PathBuf {
    match (path.strip_prefix("~"), home()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => path.to_owned(),
    }
}

/// A folder of our cache. It may not exist yet.
pub fn folder(name: &str) -> io::Result<PathBuf> {
    Ok(home().ok_or_else(no_home)?.join("Library/Caches/xcproof").join(name))
}

/// Creates a folder that only this user can enter. It fails if the folder exists.
pub fn create_new_private(folder: &Path) -> io::Result<()> {
    DirBuilder::new().mode(PRIVATE).create(folder)
}

/// A new folder in `TMPDIR` that only this user can enter.
pub fn temporary_folder() -> io::Result<tempfile::TempDir> {
    tempfile::Builder::new()
        .prefix("xcproof-")
        .permissions(Permissions::from_mode(PRIVATE))
        .tempdir()
}

/// Creates a folder, and any missing parents, that only this user can enter.
pub fn create_private(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(PRIVATE).create(folder)
}

/// Replaces a file in one step, so that no reader sees half of it.
pub fn write(path: &Path, contents: &[u8]) -> io::Result<()> {
    let folder = path.parent().unwrap_or(Path::new("."));
    create_private(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(contents)?;
    file.persist(path)?;
    Ok(())
}

/// A small record on disk. One that is missing or damaged loads as `None`.
pub struct JsonFile(Option<PathBuf>);

impl JsonFile {
    /// The file `name` in a [`folder`] of the cache.
    pub fn new(folder_name: &str, name: impl AsRef<Path>) -> Self {
        Self(folder(folder_name).ok().map(|folder| folder.join(name)))
    }

    pub fn at(path: PathBuf) -> Self {
        Self(Some(path))
    }

    pub fn load<T: DeserializeOwned>(&self) -> Option<T> {
        serde_json::from_slice(&file::read(self.0.as_ref()?).ok()?).ok()
    }

    pub fn store(&self, value: &(impl Serialize + ?Sized)) -> io::Result<()> {
        write(self.0.as_ref().ok_or_else(no_home)?, &serde_json::to_vec(value)?)
    }

    pub fn remove(&self) {
        let _ = self.0.as_ref().map(std::fs::remove_file);
    }
}

fn no_home() -> io::Error {
    io::Error::other("HOME is not set")
}

/// A file name for `key`. A new Rust release may change it, which only costs a cache miss.
pub fn name_for(key: impl std::hash::Hash) -> String {
    use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
    format!("{:016x}", BuildHasherDefault::<DefaultHasher>::default().hash_one(key))
}

/// A file name that no other call or machine is likely to make.
pub fn unique_name() -> String {
    name_for((std::time::SystemTime::now(), std::process::id()))
}
