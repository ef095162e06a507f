//! The previews that a Swift file defines, and whether Xcode drew the one asked for.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::source::Source;
use crate::text::pattern;

/// How many of the `#if` blocks around a preview are looked at.
const MAX_NESTING: usize = 16;

#[derive(Clone, Debug, PartialEq)]
pub struct Definition {
    /// The text of `#Preview("…")`.
    pub name: Option<String>,
    pub line: u32,
    /// Where the attributes above it begin.
    first_line: u32,
    /// Where its braces close.
    last_line: u32,
    /// Its offsets in the source.
    pub span: Range<usize>,
    /// The offsets of the enclosing `#if` branches that may be inactive. Xcode does not count a preview in an
    /// inactive one.
    branches: Vec<usize>,
}

impl Definition {
    /// `"Empty" (line 21)`.
    pub fn describe(&self) -> String {
        describe(self.name.as_deref(), Some(self.line))
    }
}

pub fn describe(name: Option<&str>, line: Option<u32>) -> String {
    let name = name.map(|name| format!("\"{}\"", crate::text::shorten(name, 80)));
    match (name, line) {
        (Some(name), Some(line)) => format!("{name} (line {line})"),
        (None, Some(line)) => format!("line {line}"),
        (name, None) => name.unwrap_or_default(),
    }
}

pub fn definitions(source: &Source) -> Vec<Definition> {
    static START: LazyLock<Regex> = LazyLock::new(|| {
        let provider =
            r"(?:struct|class|enum|extension)\s[^{}]*[:,]\s*(?:SwiftUI\.)?PreviewProvider\s*[,{]";
        pattern(&format!(r"#(?:Preview|if|elseif|else|endif)\b|\b{provider}"))
    });
    let code = &source.code;
    let mut found = Vec::new();
    // For each open `#if`, where its current branch begins, if that branch may be inactive.
    let mut conditions: Vec<Option<usize>> = Vec::new();
    let mut starts = START.find_iter(code).peekable();
    while let Some(start) = starts.next() {
        let offset = start.start();
        match start.as_str() {
            "#if" => {
                let condition = code[start.end()..].lines().next().unwrap_or_default();
                conditions.push((condition.trim() != "DEBUG").then_some(offset));
            }
            "#else" | "#elseif" => {
                conditions.last_mut().into_iter().for_each(|last| *last = Some(offset))
            }
            "#endif" => drop(conditions.pop()),
            word => {
                let above = code[..start.start()].rsplit('\n').skip(1);
                let is_attribute =
                    |line: &&str| line.trim_start().starts_with('@') && !line.contains(['{', '#']);
                let next = starts.peek().map_or(code.len(), |next| next.start());
                let brace = code[offset..next].find('{').map(|brace| offset + brace);
                let end = brace.map_or(next, |brace| source.closing_before(brace, next));
                let arguments = code[start.end()..].trim_ascii_start().strip_prefix('(');
                let name = arguments.and_then(|rest| source.string_after(code.len() - rest.len()));
                let line = source.line_at(offset);
                found.push(Definition {
                    name: name.filter(|_| word == "#Preview"),
                    line,
                    first_line: line - above.take_while(is_attribute).count() as u32,
                    last_line: source.line_at(end),
                    span: offset..end,
                    branches: conditions
                        .iter()
                        .rev()
                        .take(MAX_NESTING)
                        .flatten()
                        .copied()
                        .collect(),
                });
            }
        }
    }
    found
}

/// Which definition Xcode's `displayName` and `sourceLineNumber` point to.
pub fn identify(
    definitions: &[Definition],
    name: Option<&str>,
    line: Option<u32>,
) -> Option<usize> {
    // The name goes first, since Xcode's line numbers can lag behind an edit.
    let mut namesakes = (0..definitions.len())
        .filter(|&index| name.is_some() && definitions[index].name.as_deref() == name);
    let by_line = line.and_then(|line| {
        let holds = |each: &Definition| (each.first_line..=each.last_line).contains(&line);
        definitions.iter().rposition(holds)
    });
    match (namesakes.next(), namesakes.next()) {
        // An unnamed preview is called after its file, and a named one may be too.
        (Some(_), None)
            if by_line.is_some_and(|index| {
                definitions[index].name.is_none() && Some(definitions[index].line) == line
            }) =>
        {
            by_line
        }
        (Some(only), None) => Some(only),
        _ => by_line,
    }
}

/// Whether Xcode's preview number `asked` can be the definition `drawn`.
pub fn can_be(definitions: &[Definition], asked: usize, drawn: usize) -> bool {
    // The branches around the drawn preview are known to be active.
    let on = definitions.get(drawn).map_or(&[][..], |each| &each.branches);
    let may_be_off = |each: &&Definition| each.branches.iter().any(|branch| !on.contains(branch));
    let uncounted = definitions.iter().take(drawn).filter(may_be_off).count();
    (asked..=asked + uncounted).contains(&drawn)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn definitions(text: &str) -> Vec<Definition> {
        super::definitions(&Source::new(text))
    }

    const SOURCE: &str = r##"// #Preview("Line comment") {}
/* /* nested */ #Preview("Block") {} */
let text = "a \" #Preview", raw = #"\"#, url = "https://é/*"
let long = """
    #Preview("Quoted") {}
    """
#if DEBUG
#Preview("Café") { Text("\(a ? "b" : "c")") }
@available(iOS 17, *)
#Preview(traits: .landscapeLeft) {}
#endif
#if os(macOS)
#Preview(
    "Mac", traits: .fixedLayout(width: 1, height: 1)) {}
#endif
struct Old_Previews: Sendable, PreviewProvider {
    static var previews: some View { Text("") }
}
func take(_: any PreviewProvider) { #Previewable }
"##;

    #[test]
    fn only_real_definitions_count_however_the_file_is_saved() {
        for source in [SOURCE.to_owned(), format!("\u{feff}{}", SOURCE.replace('\n', "\r\n"))] {
            let found: Vec<String> =
                definitions(&source).iter().map(Definition::describe).collect();
            assert_eq!(found, ["\"Café\" (line 8)", "line 10", "\"Mac\" (line 13)", "line 16"]);
        }
    }

    #[test]
    fn a_drawn_preview_is_known_by_name_or_else_by_line() {
        let found = definitions(SOURCE);
        for (name, line, index) in [
            (Some("Café"), Some(11), Some(0)),
            (Some("Café"), Some(10), Some(1)),
            (Some("File"), Some(9), Some(1)),
            (Some("Old"), Some(17), Some(3)),
            (Some("File"), Some(200), None),
            (Some("File"), None, None),
            (None, None, None),
        ] {
            assert_eq!(identify(&found, name, line), index, "{name:?} {line:?}");
        }
    }

    #[test]
    fn only_a_preview_that_may_be_off_can_be_passed_over() {
        let found = definitions(SOURCE);
        assert!(can_be(&found, 2, 2) && can_be(&found, 2, 3));
        assert!(!can_be(&found, 0, 1) && !can_be(&found, 2, 1) && !can_be(&found, 1, 3));
    }

    #[test]
    fn a_preview_is_on_if_one_of_its_branch_was_drawn() {
        let found =
            definitions("#if os(iOS)\n#Preview {}\n#Preview {}\n#else\n#Preview {}\n#endif");
        assert!(!can_be(&found, 0, 1) && can_be(&found, 1, 1) && can_be(&found, 0, 2));
    }

    #[test]
    fn no_text_makes_the_scan_panic() {
        let pieces = [
            "#Preview",
            "(",
            "\"",
            "\"\"\"",
            "#",
            "\\",
            "/*",
            "*/",
            "//",
            "\n",
            "\r",
            "é",
            "@a",
            "#if",
            "#else",
            "#endif",
            "struct A: PreviewProvider {",
        ];
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..3_000 {
            let source: String = (0..14).map(|_| pieces[random.usize(..pieces.len())]).collect();
            assert!(definitions(&source).len() <= source.matches("Preview").count());
        }
    }
}
