//! Explains failures that only a mirror has.

use std::path::{Path, PathBuf};

use anyhow::Result;
use regex::Regex;
use walkdir::WalkDir;

use super::paths::PathMap;
use super::placement::SentCheckout;
use crate::os::file;
use crate::project::defaults::ConfigFile;
use crate::project::git::{self, LEFTOVERS};
use crate::text;

/// Ignored folders that are installed or built, and so should be made on the Mac instead of copied.
const PRODUCT_FOLDERS: &str = "Pods Carthage node_modules build Build target vendor SourcePackages";
const MAX_SEARCHED_FILES: usize = 5_000;
const MAX_SOURCE_BYTES: u64 = 1 << 20;

/// If the Mac's `reply` says to run something in a folder of the mirror, gives that as one command.
pub fn command_to_run_there(reply: &str, paths: &PathMap, host: &str) -> Option<String> {
    let pattern = format!(
        r"(?:[Rr]un|then) (`[^`\n]+`(?:, then `[^`\n]+`)*) in ({}.*?)(?:, then|, and|\. |\.?$|\.?\n|\.\x22)",
        regex::escape(&paths.there)
    );
    let (pattern, mut steps, mut start) = (Regex::new(&pattern).ok()?, Vec::new(), 0);
    while let Some(found) = pattern.captures_at(reply, start) {
        steps.push(format!("cd {}", shlex::try_quote(&found[2]).ok()?));
        steps.extend(found[1].split('`').skip(1).step_by(2).map(str::to_owned));
        start = found.get(2)?.end();
    }
    (!steps.is_empty()).then(|| {
        format!("The Mac builds a mirror of your checkout, so do that there. After `ssh {host}`, run: {}", steps.join(" && "))
    })
}

/// Names the ignored files that `reply`, whose paths are the caller's, seems to miss.
pub async fn missing_ignored_files(reply: &str, sent: &SentCheckout) -> Result<Option<String>> {
    let root = sent.snapshots.root().to_owned();
    let args = ["ls-files", "-z", "-o", "-i", "--exclude-standard", "--directory"];
    let ignored = git::read(&root, &args).await?;
    let reply = reply.to_owned();
    let missed =
        tokio::task::spawn_blocking(move || missed_files(&root, &ignored, &reply)).await??;
    Ok(left_out_note(sent, missed).await)
}

/// Tells of an ignored config file, without which the Mac may build another scheme.
pub async fn ignored_config_file(sent: &SentCheckout) -> Option<String> {
    left_out_note(sent, vec![ConfigFile::find(&sent.project)?.path]).await
}

async fn left_out_note(sent: &SentCheckout, paths: Vec<PathBuf>) -> Option<String> {
    if paths.is_empty() {
        return None;
    }
    let left_out = sent.snapshots.left_out(paths).await.ok()?;
    let relative = left_out.iter().flat_map(|path| path.strip_prefix(sent.snapshots.root()));
    let names = Vec::from_iter(relative.map(|path| path.display().to_string()));
    let first = shlex::try_quote(names.first()?).ok()?;
    Some(format!(
        "Ignored by Git, and so not copied to the Mac: {}. To copy such a file, start xcproof with `--sync-include {first}`.",
        text::list(&names, 5)
    ))
}

/// The ignored files that `reply` names, or that declare something that the compiler could not find.
fn missed_files(root: &Path, ignored: &[u8], reply: &str) -> Result<Vec<PathBuf>> {
    let unknown =
        Regex::new(r"(?:annot find(?: type)?|has no member|undeclared identifier) '(\w+)'")?;
    let symbols = Vec::from_iter(unknown.captures_iter(reply).map(|found| found[1].to_owned()));
    let keywords = "struct|class|enum|actor|protocol|typealias|func|let|var|case|define";
    let declaration = Regex::new(&format!(r"\b(?:{keywords})\s+(?:{})\b", symbols.join("|")))?;
    let declares_symbol = |path: &Path| {
        !symbols.is_empty()
            && file::has_extension(path, "swift h")
            && file::read_within(path, MAX_SOURCE_BYTES)
                .is_ok_and(|code| declaration.is_match(&String::from_utf8_lossy(&code)))
    };
    let is_product = |entry: &walkdir::DirEntry| {
        let mut names = PRODUCT_FOLDERS.split(' ').chain(LEFTOVERS.split(' '));
        names.any(|name| entry.file_name() == name)
    };
    let walk = |record| {
        WalkDir::new(root.join(git::path_of(record))).into_iter().filter_entry(|it| !is_product(it))
    };
    let files =
        git::records(ignored).flat_map(|record| walk(record).take(MAX_SEARCHED_FILES)).flatten();
    let files = files.filter(|entry| !entry.file_type().is_dir()).map(walkdir::DirEntry::into_path);
    let mut missed =
        Vec::from_iter(files.filter(|path| is_named(reply, path) || declares_symbol(path)));
    missed.dedup();
    Ok(missed)
}

/// Whether `reply` holds the file's name, alone or at the end of a path that fits it.
fn is_named(reply: &str, file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    let is_in_name = |c: char| c.is_alphanumeric() || "._-+/".contains(c);
    reply.match_indices(&*name).any(|(start, _)| {
        let end = start + name.len();
        let written = &reply[reply[..start].trim_end_matches(is_in_name).len()..end];
        let written = written.rsplit("./").next().unwrap_or(written);
        let goes_on = reply[end..].trim_start_matches('.').starts_with(is_in_name);
        // A bare word such as `config` could be any word of the message.
        written.contains(['.', '/']) && !goes_on && file.to_string_lossy().ends_with(written)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_named_by_any_tail_of_its_path() {
        let named = |reply| is_named(reply, Path::new("/my app/Config/Keys.plist"));
        assert!(named("cannot be found: '/my app/Config/Keys.plist'. Did you forget"));
        assert!(named("no Keys.plist.") && named("include ../Config/Keys.plist"));
        assert!(
            !named("Other/Keys.plist") && !named("MyKeys.plist") && !named("Keys.plist.sample")
        );
    }

    #[test]
    fn steps_in_several_folders_become_one_command() {
        let paths = PathMap::new(Path::new("/app"), Path::new("/m/my app"));
        let reply = "Run `npm ci`, then `npx x` in /m/my app, then `pod install` in /m/my app/ios, and call again.";
        let advice = command_to_run_there(reply, &paths, "mini").unwrap();
        let command = "cd '/m/my app' && npm ci && npx x && cd '/m/my app/ios' && pod install";
        assert!(advice.ends_with(command), "{advice}");
    }
}
