//! Changes keys in a config file's text, and nothing around them.

#[cfg(test)]
mod tests;

use std::path::Path;
use std::str::FromStr;

use anyhow::{Context, Result};
use serde_json::{Map, Value as Json, json};
use yaml_edit::{Document, Mapping, YamlFile, YamlNode};

use super::keys::{Key, Values};
use super::parse::{self, ACTIVE, GLOBAL, PROFILES, Profile, VERSION};

const BOM: &str = "\u{feff}";

#[derive(Clone, Debug, Default)]
pub struct Change {
    pub profile: Profile,
    /// Paths are absolute.
    pub values: Values,
    /// Whether `profile` also becomes the file's active one.
    pub activate: bool,
}

/// The new text, which is parsed again and compared with what was intended. `path` is for messages.
pub(super) fn apply(before: &str, change: &Change, path: &Path) -> Result<String> {
    parse::parse(before, path)?;
    let mut intended: Json = parse::untyped(before, path)?;
    let edits = edits(&intended, change);
    if edits.is_empty() {
        return Ok(before.to_owned());
    }
    for edit in &edits {
        edit.apply_to_data(&mut intended);
    }
    edit_text(before, &edits)
        .filter(|after| parse::untyped::<Json>(after, path).is_ok_and(|data| data == intended))
        .filter(|after| parse::parse(after, path).is_ok())
        .with_context(|| {
            format!(
                "{} cannot be patched without changing other keys, as happens with YAML anchors. Edit it by hand",
                path.display()
            )
        })
}

struct Edit<'a> {
    /// The keys of the maps around `key`, outermost first.
    parents: Vec<&'a str>,
    key: &'a str,
    action: EditKind,
}

enum EditKind {
    Set(Json),
    Remove,
    /// Keeps the line's place and its comment when `workspacePath` takes over from `projectPath`.
    RenameTo(&'static str),
}

fn edits<'a>(data: &Json, change: &'a Change) -> Vec<Edit<'a>> {
    let mut edits = Vec::new();
    let mut push = |parents: &[&'a str], key, action| {
        edits.push(Edit { parents: parents.to_vec(), key, action })
    };
    let parents = match &change.profile {
        Some(name) => vec![PROFILES, name],
        None => vec![GLOBAL],
    };
    let block = parents.iter().try_fold(data, |data, key| data.get(key));
    let old = |key: Key| block.and_then(|block| block.get(key.name()));
    if data.is_null() && (change.profile.is_some() || !change.values.is_empty()) {
        push(&[], VERSION, EditKind::Set(json!(1)));
    }
    for (&key, value) in &change.values {
        let alternative = key.alternative().filter(|alternative| {
            old(*alternative).is_some() && !change.values.contains_key(alternative)
        });
        match alternative {
            Some(alternative) if old(key).is_none() => {
                push(&parents, alternative.name(), EditKind::RenameTo(key.name()))
            }
            Some(alternative) => push(&parents, alternative.name(), EditKind::Remove),
            None => {}
        }
        if old(key) != Some(&json!(value)) {
            push(&parents, key.name(), EditKind::Set(json!(value)));
        }
    }
    // `simulatorPlatform` describes the old simulator, so remove it when the simulator changes.
    let has_new_simulator = [Key::SimulatorId, Key::SimulatorName]
        .iter()
        .any(|key| change.values.get(key).is_some_and(|new| old(*key) != Some(&json!(new))));
    if has_new_simulator
        && old(Key::SimulatorPlatform).is_some()
        && !change.values.contains_key(&Key::SimulatorPlatform)
    {
        push(&parents, Key::SimulatorPlatform.name(), EditKind::Remove);
    }
    match &change.profile {
        Some(name) => {
            if block.is_none() && change.values.is_empty() {
                push(&[PROFILES], name, EditKind::Set(json!({})));
            }
            if change.activate && data.get(ACTIVE) != Some(&json!(name)) {
                push(&[], ACTIVE, EditKind::Set(json!(name)));
            }
        }
        None if change.activate && data.get(ACTIVE).is_some() => {
            push(&[], ACTIVE, EditKind::Remove)
        }
        None => {}
    }
    edits
}

impl Edit<'_> {
    fn apply_to_data(&self, data: &mut Json) {
        let block = self
            .parents
            .iter()
            .fold(as_object(data), |map, key| as_object(map.entry(*key).or_insert(Json::Null)));
        match &self.action {
            EditKind::Set(value) => drop(block.insert(self.key.to_owned(), value.clone())),
            EditKind::Remove => drop(block.remove(self.key)),
            EditKind::RenameTo(name) => {
                let value = block.remove(self.key).unwrap_or_default();
                block.insert((*name).to_owned(), value);
            }
        }
    }

    fn apply_to_tree(&self, top: &Mapping) -> Option<()> {
        let mut block = top.clone();
        for key in &self.parents {
            if block.get_mapping(*key).is_none() {
                block.set(*key, Mapping::new_pending_block());
            }
            block = block.get_mapping(*key)?;
        }
        match &self.action {
            EditKind::Set(value) => {
                let old = block.get(self.key).map(|old| old.to_string());
                block.set(self.key, node(value, old.as_deref().unwrap_or_default())?);
            }
            EditKind::Remove => drop(block.remove(self.key)),
            EditKind::RenameTo(name) => drop(block.rename_key(self.key, *name)),
        }
        Some(())
    }
}

fn as_object(data: &mut Json) -> &mut Map<String, Json> {
    match data {
        Json::Object(map) => map,
        other => {
            *other = json!({});
            as_object(other)
        }
    }
}

fn edit_text(before: &str, edits: &[Edit]) -> Option<String> {
    let (bom, text) = before.strip_prefix(BOM).map_or(("", before), |text| (BOM, text));
    let is_crlf =
        text.contains("\r\n") && text.matches('\n').count() == text.matches("\r\n").count();
    let mut text = if is_crlf { text.replace("\r\n", "\n") } else { text.to_owned() };
    // The library cannot turn a document that is only `---` into a map.
    if text.trim_end().ends_with("---")
        && YamlFile::from_str(&text).ok()?.ensure_document().as_mapping().is_none()
    {
        text = format!("{}\n{VERSION}: 1\n", text.trim_end());
    }
    for edit in edits {
        let file = YamlFile::from_str(&text).ok()?;
        let mut lost = comments(&file);
        edit.apply_to_tree(&file.ensure_document().as_mapping()?)?;
        for kept in comments(&file) {
            if let Some(index) = lost.iter().position(|comment| *comment == kept) {
                lost.remove(index);
            }
        }
        text = with_comments(&text, &file.to_string(), &lost);
    }
    if is_crlf {
        text = text.replace('\n', "\r\n");
    }
    Some(format!("{bom}{text}"))
}

fn comments(file: &YamlFile) -> Vec<String> {
    file.comments().map(|comment| comment.text().to_owned()).collect()
}

/// Puts the comments of a removed or replaced value on lines of their own, where it was.
fn with_comments(before: &str, after: &str, comments: &[String]) -> String {
    let pairs = before.split_inclusive('\n').zip(after.split_inclusive('\n'));
    let same = pairs.take_while(|(old, new)| old.trim_end() == new.trim_end()).count();
    let changed = before.lines().nth(same).unwrap_or_default();
    let indent = changed.strip_suffix(changed.trim_start()).unwrap_or_default();
    let mut lines = after.split_inclusive('\n');
    let mut text: String = lines.by_ref().take(same).collect();
    for comment in comments {
        if !text.is_empty() && !text.ends_with('\n') {
            text.push('\n');
        }
        text.extend([indent, comment, "\n"]);
    }
    text.extend(lines);
    text
}

/// `value` as YAML, quoted as the `old` text was. JSON is valid YAML and leaves no doubt about types.
fn node(value: &Json, old: &str) -> Option<YamlNode> {
    let written = match value.as_str() {
        Some(text) if old.starts_with('\'') => format!("'{}'", text.replace('\'', "''")),
        Some(text) if !old.starts_with('"') && is_plain(text) => text.to_owned(),
        _ => value.to_string(),
    };
    Document::from_str(&format!("value: {written}")).ok()?.get("value")
}

/// Whether every YAML reader takes `text` as this very string without quotes, in a flow map too.
fn is_plain(text: &str) -> bool {
    let reserved = ["y", "n", "yes", "no", "on", "off", "true", "false", "null"];
    let is_path = ["./", "../", "~/", "/"].iter().any(|start| text.starts_with(start));
    (is_path || text.starts_with(char::is_alphabetic))
        && text.chars().all(|c| c.is_alphanumeric() || " ._-/()~+".contains(c))
        && !reserved.contains(&text.to_lowercase().as_str())
}
