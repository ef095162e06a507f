//! From the name of a view's type to the file and the previews that show it.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use rayon::prelude::*;

use crate::apple::swift_source::{self, DeclarationKind, Source, previews};
use crate::model::{Project, relative_name};
use crate::project::sources;
use crate::text;

pub struct TypePreviews {
    pub file: PathBuf,
    /// Which of the file's previews show the type. Empty if none names it.
    pub indexes: Vec<usize>,
}

/// A file that mentions the type.
struct Mention {
    previews: TypePreviews,
    has_previews: bool,
    declares_it: bool,
}

/// Whether `given` is `CartView` or `Cart.Row`, and not a file.
pub fn is_type_name(given: &str) -> bool {
    !given.ends_with(".swift")
        && given.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | '.'))
}

/// Finds the file and previews that show the type `name`. It blocks.
pub fn find(project: &Project, name: &str) -> Result<TypePreviews> {
    let files = sources::files(&project.path, "swift");
    let short = name.rsplit('.').next().unwrap_or(name);
    let mut mentions: Vec<Mention> =
        files.par_iter().filter_map(|file| mention(file, name, short)).collect();
    let shown = |file: &Path| relative_name(file, &project.path);
    let is_namesake = |file: &Path| file.file_stem().is_some_and(|stem| stem == name);

    let declared = Vec::from_iter(mentions.iter().filter(|each| each.declares_it));
    let places = declared.iter().map(|each| shown(&each.previews.file));
    let home = match Vec::from_iter(places).as_slice() {
        [home] => home.clone(),
        [] => match Vec::from_iter(files.iter().filter(|file| is_namesake(file)))[..] {
            [file] => return Ok(TypePreviews { file: file.clone(), indexes: Vec::new() }),
            _ => {
                let stems =
                    Vec::from_iter(files.iter().filter_map(|file| file.file_stem()?.to_str()));
                bail!(text::unknown("view or file", name, &stems))
            }
        },
        several => bail!(
            "`{name}` is declared in {} files: {}. Pass the path of the one you mean.",
            several.len(),
            text::list(several, 10)
        ),
    };

    // A preview can show the type through a wrapper, without naming it.
    let is_named_anywhere = mentions.iter().any(|each| !each.previews.indexes.is_empty());
    mentions.retain(|each| match is_named_anywhere {
        true => !each.previews.indexes.is_empty(),
        false => each.has_previews && each.declares_it && is_namesake(&each.previews.file),
    });
    let closeness = |each: &Mention| {
        let is_called_after = each
            .previews
            .file
            .file_name()
            .is_some_and(|file| file.to_string_lossy().starts_with(short));
        (each.declares_it, is_called_after)
    };
    let closest = mentions.iter().map(closeness).max();
    mentions.retain(|each| Some(closeness(each)) == closest);
    match (mentions.pop(), mentions.is_empty()) {
        (Some(only), true) => Ok(only.previews),
        (None, _) => bail!(
            "No preview shows `{name}`, which {home} declares. Add `#Preview {{ {name}() }}` there, or pass a file's path."
        ),
        (last, false) => {
            let files =
                Vec::from_iter(mentions.iter().chain(&last).map(|each| shown(&each.previews.file)));
            bail!(
                "Previews of `{name}` are in {}. Pass the path of the one you mean.",
                text::list(&files, 10)
            )
        }
    }
}

/// `short` is the last part of `name`.
fn mention(file: &Path, name: &str, short: &str) -> Option<Mention> {
    let source = Source::new(&sources::read(file).filter(|text| text.contains(short))?);
    let all = swift_source::declarations(&source);
    let is_the_type = |index: usize| {
        let outward = std::iter::successors(Some(index), |&index| all[index].parent);
        let mut parts = outward.flat_map(|index| all[index].name.rsplit('.'));
        matches!(all[index].kind, DeclarationKind::Class | DeclarationKind::OtherType)
            && name.rsplit('.').all(|part| parts.next() == Some(part))
    };
    let previews = previews::definitions(&source);
    let indexes =
        (0..previews.len()).filter(|&index| source.has_word(previews[index].span.clone(), short));
    Some(Mention {
        previews: TypePreviews { file: file.to_owned(), indexes: indexes.collect() },
        has_previews: !previews.is_empty(),
        declares_it: (0..all.len()).any(is_the_type),
    })
}
