//! Which files of a checkout are mirrored: those that Git tracks or does not ignore, in submodules
//! too, and those that `--sync-include` names.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use unicode_normalization::UnicodeNormalization;

use crate::os::{cache, file};
use crate::project::{git, is_linked_worktree};

#[derive(Default)]
pub struct FileList {
    /// Paths from the top of the checkout, each ended by a zero byte. Some may be gone from the disk.
    pub paths: Vec<u8>,
    /// The submodules and other checkouts inside it.
    pub nested: Vec<String>,
}

/// The paths that the checkout at `root` itself lists, without entering submodules.
pub async fn listed(root: &Path, includes: &[String]) -> Result<Vec<u8>> {
    let unignored = git::read(root, &["ls-files", "-z", "-c", "-o", "--exclude-standard"]);
    let (unignored, included) = tokio::try_join!(unignored, included(root, includes))?;
    Ok([unignored, included].concat())
}

async fn included(root: &Path, includes: &[String]) -> Result<Vec<u8>> {
    if includes.is_empty() {
        return Ok(Vec::new());
    }
    let mut args = vec!["ls-files", "-z", "-o", "-i"];
    args.extend(includes.iter().flat_map(|pattern| ["-x", pattern]));
    git::read(root, &args).await
}

/// As [`listed`], for the checkout at `prefix` in `top`. The ignore rules of the checkouts around it, which
/// are at the prefixes `outers`, also apply to its untracked files.
async fn listed_nested(
    top: &Path,
    prefix: &str,
    outers: &[String],
    includes: &[String],
) -> Result<Vec<u8>> {
    let root = top.join(prefix);
    let (tracked, untracked, included) = tokio::try_join!(
        git::read(&root, &["ls-files", "-z"]),
        git::read(&root, &["ls-files", "-z", "-o", "--exclude-standard"]),
        included(&root, includes),
    )?;
    let mut untracked = Vec::from_iter(git::records(&untracked));
    for outer in outers {
        if untracked.is_empty() {
            break;
        }
        // The `./` keeps Git from reading a leading colon as a pattern's option.
        let mut folder = format!("./{}", &prefix[outer.len()..]).into_bytes();
        let outer = top.join(outer);
        // A submodule can be tracked in an ignored folder. That rule must not drop its new sources.
        if !git::ignored(&outer, &[folder.clone()]).await?.is_empty() {
            folder = b"./submodule/".to_vec();
        }
        let asked = Vec::from_iter(untracked.iter().map(|path| [&folder, *path].concat()));
        let ignored = git::ignored(&outer, &asked).await?;
        let ignored = HashSet::<&[u8]>::from_iter(git::records(&ignored));
        untracked.retain(|path| !ignored.contains(&*[&folder, *path].concat()));
    }
    let mut listing = [tracked, included].concat();
    listing.extend(untracked.into_iter().flat_map(|path| path.iter().chain(&[0])));
    Ok(listing)
}

impl FileList {
    /// The paths in `listing`, with each nested checkout replaced by its files. `is_known_file`
    /// saves looking on disk for a path that has not changed.
    pub async fn collect(
        root: &Path,
        listing: Vec<u8>,
        includes: &[String],
        is_known_file: impl Fn(&[u8]) -> bool,
    ) -> Result<Self> {
        let mut list = Self::default();
        let mut pending = vec![(String::new(), Vec::new(), listing)];
        while let Some((prefix, mut outers, listing)) = pending.pop() {
            outers.push(prefix.clone());
            for record in git::records(&listing) {
                let start = list.paths.len();
                list.paths.extend(prefix.as_bytes());
                list.paths.extend(record.strip_suffix(b"/").unwrap_or(record));
                let path = &list.paths[start..];
                let folder = (!is_known_file(path)).then(|| root.join(git::path_of(path)));
                let Some(folder) = folder.filter(|folder| is_nested_checkout(folder)) else {
                    list.paths.push(0);
                    continue;
                };
                let name = utf8_name(path)?.to_owned();
                list.paths.truncate(start);
                if !is_linked_worktree(&folder) && !list.nested.contains(&name) {
                    let inner_prefix = format!("{name}/");
                    let includes = includes_within(includes, &inner_prefix);
                    let listing = listed_nested(root, &inner_prefix, &outers, &includes).await?;
                    pending.push((inner_prefix, outers.clone(), listing));
                    list.nested.push(name);
                }
            }
        }
        Ok(list)
    }
}

/// The user's own ignore rules, which the mirror needs in order to keep the same build products.
pub async fn personal_excludes(root: &Path) -> String {
    let path = async |args: &[&str]| {
        let printed = git::read(root, args).await.ok()?;
        Some(root.join(git::path_of(printed.trim_ascii_end())))
    };
    let (global, local) = tokio::join!(path(&["config", "--path", "core.excludesFile"]), async {
        match root.join(".git").is_dir() {
            true => Some(root.join(".git/info/exclude")),
            false => path(&["rev-parse", "--git-path", "info/exclude"]).await,
        }
    });
    let settings = std::env::var_os("XDG_CONFIG_HOME").map(PathBuf::from);
    let settings = settings.or_else(|| Some(cache::home()?.join(".config")));
    let global = global.or(settings.map(|folder| folder.join("git/ignore")));
    let texts = [global, local].into_iter().flatten().flat_map(file::read_to_string);
    Vec::from_iter(texts).join("\n")
}

/// Keeps the paths that are a file or link on disk, and that lead through no link.
pub fn retain_on_disk(root: &Path, paths: &mut Vec<Vec<u8>>) {
    let mut real_folders = HashMap::new();
    // A CI job may keep its home folder, and so our cache, inside the checkout.
    let own_cache = cache::folder("").and_then(|folder| folder.canonicalize()).ok();
    paths.retain(|path| {
        let path = root.join(git::path_of(path));
        let is_real = |folder: &PathBuf| {
            folder.ancestors().take_while(|&above| above != root).all(|above| !above.is_symlink())
        };
        let folder = path.parent().unwrap_or(root).to_owned();
        path.symlink_metadata().is_ok_and(|it| it.is_file() || it.is_symlink())
            && own_cache.as_ref().is_none_or(|cache| !path.starts_with(cache))
            && *real_folders.entry(folder).or_insert_with_key(is_real)
    });
}

/// Fails if a Mac's disk, which ignores case and how accents are composed, cannot hold all `paths`.
pub fn check_names<'a>(paths: impl Iterator<Item = &'a [u8]>) -> Result<()> {
    let (mut checked, mut spellings) = (HashSet::new(), HashMap::new());
    for path in paths {
        let path = utf8_name(path)?;
        let folders = path.rmatch_indices('/').map(|(end, _)| &path[..end]);
        for name in [path].into_iter().chain(folders).take_while(|&name| checked.insert(name)) {
            let folded = match name.is_ascii() {
                true => name.to_ascii_lowercase(),
                false => name.to_uppercase().to_lowercase().nfd().collect(),
            };
            if let Some(other) = spellings.insert(folded, name) {
                bail!(
                    "`{other}` and `{name}` collide on a Mac's disk, which ignores case and how accents are composed. Rename or remove one"
                );
            }
        }
    }
    Ok(())
}

fn is_nested_checkout(folder: &Path) -> bool {
    folder.join(".git").exists() && !folder.is_symlink()
}

fn utf8_name(path: &[u8]) -> Result<&str> {
    std::str::from_utf8(path).ok().with_context(|| {
        let name = git::path_of(path).display();
        format!("a Mac's disk cannot hold `{name}`, whose name is not UTF-8. Rename or ignore it")
    })
}

/// The patterns as they apply inside the nested checkout at `prefix`.
fn includes_within(includes: &[String], prefix: &str) -> Vec<String> {
    let within = |pattern: &String| {
        if pattern.starts_with("**/") || !pattern.trim_end_matches('/').contains('/') {
            return Some(pattern.clone());
        }
        Some(format!("/{}", pattern.trim_start_matches('/').strip_prefix(prefix)?))
    };
    includes.iter().filter_map(within).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_collide_by_case_and_by_composition_in_any_part() {
        let check = |paths: &[&str]| check_names(paths.iter().map(|path| path.as_bytes()));
        assert!(check(&["A/a.swift", "A/b.swift", "A/a.swift", "é", "e"]).is_ok());
        for pair in [["a", "A"], ["Caf\u{e9}", "cafe\u{301}"], ["Kit/a", "kit/b"], ["a", "A/b"]] {
            assert!(check(&pair).is_err(), "{pair:?}");
        }
    }

    #[test]
    fn a_pattern_with_a_folder_applies_only_there() {
        let includes = [".env", "Kit/key", "/Secrets.swift", "App/key"].map(String::from);
        assert_eq!(includes_within(&includes, "Kit/"), [".env", "/key"]);
    }
}
