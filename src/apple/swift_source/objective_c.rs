//! The classes of an Objective-C file and their methods without parameters, which may be XCTest's.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::Regex;

use super::declarations::{Declaration, DeclarationKind};
use super::source::Source;
use crate::text::pattern;

static WORD: LazyLock<Regex> = LazyLock::new(|| {
    let words = [
        r"@interface +(?<interface>NAME) *: *(?<superclass>NAME)",
        r"@implementation +(?<class>NAME)(?<category> *\()?",
        r"- *\( *void *\) *(?<method>NAME)[ \n;]*\{",
        r"@end|# *(?:if|endif)",
    ];
    pattern(&words.join("|").replace("NAME", "[0-9A-Za-z_]+"))
});

/// A method's name has no parentheses. A class whose interface is in a header is taken for a test
/// case if its name says so.
pub fn objective_c_declarations(source: &Source) -> Vec<Declaration> {
    let (mut found, mut superclasses) = (Vec::<Declaration>::new(), HashMap::new());
    let (mut open, mut conditions, mut at) = (None::<usize>, 0_usize, 0);
    while let Some(word) = WORD.captures_at(&source.code, at) {
        let span = word.get_match().range();
        let text = |group: &str| word.name(group).map(|name| &source.text[name.range()]);
        let line = source.line_at(span.start);
        let declaration = |kind, name: &str, last_line| Declaration {
            kind,
            name: name.to_owned(),
            parent: open.filter(|_| kind == DeclarationKind::Function),
            superclass: None,
            lines: line..=last_line,
            has_test_attribute: false,
            display_name: None,
            is_private_or_static: false,
            is_conditional: conditions > 0,
        };
        at = span.end;
        if let Some((class, superclass)) = text("interface").zip(text("superclass")) {
            superclasses.insert(class, superclass);
        } else if let Some(name) = text("class") {
            found.push(match text("category") {
                Some(_) => declaration(DeclarationKind::Extension, name, line),
                None => Declaration {
                    superclass: superclasses
                        .get(name)
                        .copied()
                        .or(name.contains("Test").then_some("XCTestCase"))
                        .map(str::to_owned),
                    ..declaration(DeclarationKind::Class, name, line)
                },
            });
            open = Some(found.len() - 1);
        } else if let Some(name) = text("method") {
            at = source.after_closing(span.end - 1);
            found.push(declaration(DeclarationKind::Function, name, source.line_at(at)));
        } else if word[0].ends_with("endif") {
            conditions = conditions.saturating_sub(1);
        } else if word[0].ends_with("if") {
            conditions += 1;
        } else if let Some(class) = open.take() {
            found[class].lines = *found[class].lines.start()..=line;
        }
    }
    found
}
