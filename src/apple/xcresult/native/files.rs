//! Finds a bundle in a folder or a zip, and opens its files in place.

use std::collections::{BTreeSet, HashMap};
use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use zip::ZipArchive;

use crate::os::file;
use crate::text;

const MAX_SEARCH_DEPTH: usize = 4;
const MAX_SEARCHED_ENTRIES: usize = 20_000;
/// A zip inside a zip cannot be read in place, so it is copied to a temporary file.
const MAX_INNER_ZIP_BYTES: u64 = 2 << 30;

/// A bundle that is there but cannot be read, as opposed to a path that names no bundle.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Damaged(pub String);

pub enum Files {
    /// Canonical.
    Folder(PathBuf),
    Zip(Box<Zip>),
}

pub struct Zip {
    archive: ZipArchive<BufReader<File>>,
    /// By name, with forward slashes and without Finder's copies.
    entries: HashMap<String, usize>,
    /// The bundle's folder with its final slash, or nothing when its contents are at the top.
    prefix: String,
}

/// The zip that `path` is or leads into, as in `artifact.zip/Shop.xcresult`.
pub fn enclosing_zip(path: &Path) -> Option<&Path> {
    let existing = path.ancestors().find(|ancestor| ancestor.exists())?;
    let mut magic = [0; 4];
    file::open(existing).ok()?.read_exact(&mut magic).ok()?;
    matches!(&magic, b"PK\x03\x04" | b"PK\x05\x06").then_some(existing)
}

impl Files {
    pub fn find(path: &Path) -> Result<Self> {
        if let Some(zip) = enclosing_zip(path) {
            let inside = path.strip_prefix(zip)?.to_string_lossy();
            return Ok(Self::Zip(Box::new(
                Zip::open(file::open(zip)?)?.select(zip, &inside, true)?,
            )));
        }
        let folder = fs_err::canonicalize(path)?;
        if is_bundle(&folder) {
            return Ok(Self::Folder(folder));
        }
        let mut found = Vec::new();
        let mut walk = walkdir::WalkDir::new(&folder).max_depth(MAX_SEARCH_DEPTH).into_iter();
        for _ in 0..MAX_SEARCHED_ENTRIES {
            let Some(entry) = walk.next() else { break };
            let Ok(entry) = entry else { continue };
            let name = entry.file_name().to_string_lossy();
            let is_folder = entry.file_type().is_dir();
            let is_found = name.ends_with(if is_folder { ".xcresult" } else { ".xcresult.zip" });
            if is_folder && (is_found || name == "__MACOSX" || name == ".git") {
                walk.skip_current_dir();
            }
            found.extend(is_found.then(|| entry.path().to_string_lossy().into_owned()));
        }
        found.sort();
        let bundle = Path::new(only(&found, path, Path::new(""))?);
        ensure!(bundle.is_dir() || enclosing_zip(bundle).is_some(), unreadable_zip());
        Self::find(bundle)
    }

    /// `name` is relative to the bundle.
    pub fn open(&mut self, name: &str) -> io::Result<Box<dyn Read + '_>> {
        match self {
            Self::Folder(folder) => {
                // A link in a bundle from elsewhere must not bring one of the user's files into a reply.
                let path = folder.join(name).canonicalize()?;
                if !path.starts_with(folder) {
                    return Err(io::Error::other("it is a link to a file outside the bundle"));
                }
                Ok(Box::new(file::open(path)?))
            }
            Self::Zip(zip) => {
                let index = zip.entries.get(&format!("{}{name}", zip.prefix));
                Ok(Box::new(zip.archive.by_index(*index.ok_or(io::ErrorKind::NotFound)?)?))
            }
        }
    }
}

impl Zip {
    fn open(file: File) -> Result<Self> {
        let archive = ZipArchive::new(BufReader::new(file)).map_err(|_| unreadable_zip())?;
        let names = archive.file_names().enumerate();
        let entries = names
            .filter_map(|(index, name)| Some((name.ok()?.replace('\\', "/"), index)))
            .filter(|(name, _)| !name.split('/').any(|part| part == "__MACOSX"))
            .collect();
        Ok(Self { archive, entries, prefix: String::new() })
    }

    /// Settles on the bundle at `inside`, or on the only one if that is empty.
    fn select(mut self, path: &Path, inside: &str, may_nest: bool) -> Result<Self> {
        let names = || self.entries.keys().map(String::as_str);
        let mut places: BTreeSet<&str> = names().filter_map(bundle_prefix).collect();
        if may_nest {
            let suffix = if places.is_empty() { ".zip" } else { ".xcresult.zip" };
            places.extend(names().filter(|name| name.ends_with(suffix)));
        }
        let wanted = |place: &&str| {
            let place = place.trim_start_matches("./").trim_matches('/');
            inside.is_empty()
                || place == inside
                || place.ends_with(".zip") && Path::new(inside).starts_with(place)
        };
        let places: Vec<&str> = places.into_iter().filter(wanted).collect();
        let place = only(&places, &path.join(inside), path)?.to_owned();
        if !place.ends_with(".zip") {
            self.prefix = place;
            return Ok(self);
        }
        let mut copy = tempfile::tempfile()?;
        let mut entry = self.archive.by_index(self.entries[&place])?;
        ensure!(
            entry.size() <= MAX_INNER_ZIP_BYTES,
            "{place} is larger than the limit of 2 GB for a zip inside a zip. Unpack it first"
        );
        io::copy(&mut entry.by_ref().take(MAX_INNER_ZIP_BYTES), &mut copy)
            .with_context(|| format!("cannot unpack {place}"))?;
        let deeper = inside.strip_prefix(&place).unwrap_or_default().trim_start_matches('/');
        Self::open(copy)?.select(&path.join(&place), deeper, false)
    }
}

fn unreadable_zip() -> Damaged {
    Damaged("the zip is cut short or damaged: its list of files is missing".to_owned())
}

fn is_bundle(folder: &Path) -> bool {
    file::has_extension(folder, "xcresult")
        || folder.join("Data").is_dir()
            && (folder.join("Info.plist").is_file() || folder.join("Staging").is_dir())
}

/// The folder of the bundle that a zip's entry belongs to.
fn bundle_prefix(name: &str) -> Option<&str> {
    let by_extension = name.find(".xcresult/").map(|start| start + ".xcresult/".len());
    let prefix = &name[..by_extension.or_else(|| name.find("Data/data.0~"))?];
    (prefix.is_empty() || prefix.ends_with('/')).then_some(prefix)
}

/// The only bundle `found` in `place`. Their names are relative to `base`.
fn only<'a>(found: &'a [impl AsRef<str>], place: &Path, base: &Path) -> Result<&'a str> {
    let place = place.components().as_path().display();
    match found {
        [] => bail!("{place} holds no result bundle. Name an .xcresult, a crash report or a log"),
        [only] => Ok(only.as_ref()),
        [first, ..] => bail!(
            "{place} holds {} result bundles: {}. Name one, as in `{}`",
            found.len(),
            text::shorten(&text::list(found, 20), 4_000),
            text::shorten(&base.join(first.as_ref()).to_string_lossy(), 1_000)
        ),
    }
}
