//! Filters a long list and cuts it into pages.

use memchr::memmem::Finder;

use crate::text;

const PAGE_BYTES: usize = 8_000;

/// As many entries as fit, from `offset`, of those that contain `filter`. `hint` is given the next offset.
pub fn page(
    heading: &str,
    entries: impl Iterator<Item = String>,
    filter: Option<&str>,
    offset: usize,
    hint: fn(usize) -> String,
) -> String {
    let matcher = Matcher::new(filter);
    let (mut body, mut shown, mut total) = (String::new(), 0, 0);
    for entry in entries.filter(|entry| matcher.find(entry).is_some()) {
        if total == offset + shown && (shown == 0 || body.len() + entry.len() < PAGE_BYTES) {
            body.push('\n');
            body.push_str(&text::shorten(&entry, PAGE_BYTES));
            shown += 1;
        }
        total += 1;
    }
    let page = match shown {
        0 if total == 0 => format!("{heading}: none"),
        0 => format!("{heading}: {total}, so none at offset {offset}"),
        _ if shown == total => format!("{heading}: {total}{body}"),
        _ if offset + shown == total => {
            format!("{heading}: {} to {total} of {total}{body}", offset + 1)
        }
        _ => format!(
            "{heading}: {} to {} of {total}{body}\n{}",
            offset + 1,
            offset + shown,
            hint(offset + shown)
        ),
    };
    text::sanitized(&page)
}

/// Plain text in any letter case. Without a filter, everything matches.
pub struct Matcher(Option<Finder<'static>>);

impl Matcher {
    pub fn new(filter: Option<&str>) -> Self {
        Self(filter.map(|filter| Finder::new(&filter.to_lowercase()).into_owned()))
    }

    /// About how many characters come before the match.
    pub fn find(&self, entry: &str) -> Option<usize> {
        let Some(filter) = &self.0 else { return Some(0) };
        let entry = entry.to_lowercase();
        Some(entry[..filter.find(entry.as_bytes())?].chars().count())
    }
}
