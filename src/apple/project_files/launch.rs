//! What a scheme's Run action passes to the app.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use roxmltree::Node;

use crate::text::pattern;

static SETTING: LazyLock<Regex> = LazyLock::new(|| pattern(r"\$[({]([A-Za-z0-9_]+)[)}]"));

#[derive(Clone, Debug, Default, PartialEq)]
pub struct RunAction {
    /// The enabled rows. One row can hold several arguments.
    arguments: Vec<String>,
    variables: Vec<(String, String)>,
    language: Option<String>,
    region: Option<String>,
    shows_unlocalized_strings: bool,
}

impl RunAction {
    pub(super) fn read(action: Node) -> Self {
        let enabled = |tag: &'static str| {
            let rows = action.descendants().filter(move |node| node.has_tag_name(tag));
            rows.filter(|row| row.attribute("isEnabled") == Some("YES"))
        };
        let text = |node: Node, name| {
            node.attribute(name).filter(|text| !text.is_empty()).map(str::to_owned)
        };
        Self {
            arguments: enabled("CommandLineArgument")
                .filter_map(|row| text(row, "argument"))
                .collect(),
            variables: enabled("EnvironmentVariable")
                .filter_map(|row| Some((text(row, "key")?, text(row, "value").unwrap_or_default())))
                .filter(|(name, _)| !name.contains('='))
                .collect(),
            language: text(action, "language"),
            region: text(action, "region"),
            shows_unlocalized_strings: action.attribute("showNonLocalizedStrings") == Some("YES"),
        }
    }

    /// `settings` are the app's build settings, which a row can name as `$(SRCROOT)`.
    pub fn arguments(&self, settings: &BTreeMap<String, String>) -> Vec<String> {
        let split = |row: &String| {
            // An unpaired quote or a `#` means nothing special to Xcode. XML cannot hold a NUL.
            match shlex::split(&row.replace('#', "\0")) {
                Some(words) => Vec::from_iter(words.iter().map(|word| word.replace('\0', "#"))),
                None => row.split_whitespace().map(str::to_owned).collect(),
            }
        };
        let own = self.arguments.iter().flat_map(split).map(|word| expand(&word, settings));
        own.chain(self.localization().split_whitespace().map(str::to_owned)).collect()
    }

    pub fn variables(&self, settings: &BTreeMap<String, String>) -> BTreeMap<String, String> {
        self.variables.iter().map(|(name, value)| (name.clone(), expand(value, settings))).collect()
    }

    /// The arguments that stand for the App Language and App Region menus.
    fn localization(&self) -> String {
        let language = self.language.as_deref();
        let pseudolanguage = language.and_then(|name| name.strip_prefix("IDELaunchSchemeLanguage"));
        let language = language.filter(|_| pseudolanguage.is_none());
        let right_to_left = "-AppleTextDirection YES -NSForceRightToLeftWritingDirection YES";
        let options = [
            language.map(|language| format!("-AppleLanguages ({language})")),
            self.region
                .as_ref()
                .map(|region| format!("-AppleLocale {}_{region}", language.unwrap_or("en"))),
            pseudolanguage.and_then(|name| match name {
                "DoubleLocalizedStrings" => Some("-NSDoubleLocalizedStrings YES".to_owned()),
                "RightToLeftLayoutDirection" => Some(right_to_left.to_owned()),
                "RLO" => Some(format!("{right_to_left} -NSForceRightToLeftLocalizedStrings YES")),
                _ => None,
            }),
            self.shows_unlocalized_strings.then(|| "-NSShowNonLocalizedStrings YES".to_owned()),
        ];
        Vec::from_iter(options.into_iter().flatten()).join(" ")
    }
}

/// An unknown setting is left as it is written.
fn expand(text: &str, settings: &BTreeMap<String, String>) -> String {
    let value =
        |found: &Captures| settings.get(&found[1]).map_or(&found[0], |value| value).to_owned();
    SETTING.replace_all(text, value).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn arguments(attributes: &str, rows: &[&str]) -> Vec<String> {
        let row =
            |row: &&str| format!(r#"<CommandLineArgument argument="{row}" isEnabled="YES"/>"#);
        let xml = format!(
            "<LaunchAction {attributes}>{}</LaunchAction>",
            String::from_iter(rows.iter().map(row))
        );
        let settings = BTreeMap::from([("SRCROOT".to_owned(), "/My App".to_owned())]);
        RunAction::read(roxmltree::Document::parse(&xml).unwrap().root_element())
            .arguments(&settings)
    }

    #[test]
    fn rows_are_split_before_settings_are_expanded() {
        assert_eq!(
            arguments("", &["-name 'Zoë B'", "-data $(SRCROOT)/a ${NONE}", "-tint #f00", "it's"]),
            ["-name", "Zoë B", "-data", "/My App/a", "${NONE}", "-tint", "#f00", "it's"]
        );
    }

    #[test]
    fn quotes_hold_in_a_row_with_a_hash() {
        assert_eq!(arguments("", &["-title 'Order #1' #2"]), ["-title", "Order #1", "#2"]);
    }

    #[test]
    fn a_language_or_region_becomes_arguments() {
        for (attributes, expected) in [
            (r#"language="de" region="CH""#, "-AppleLanguages (de) -AppleLocale de_CH"),
            (r#"language="" region="JP""#, "-AppleLocale en_JP"),
            (
                r#"language="IDELaunchSchemeLanguageDoubleLocalizedStrings""#,
                "-NSDoubleLocalizedStrings YES",
            ),
            (r#"language="IDELaunchSchemeLanguageUseSystemLanguage""#, ""),
        ] {
            assert_eq!(arguments(attributes, &[]).join(" "), expected);
        }
    }
}
