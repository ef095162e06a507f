//! Messages name the arguments of MCP tools. In a shell they must name flags and commands instead.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::report::Report;
use crate::text::pattern;

/// Each name as an agent reads it, and as a person in a shell does. Longer names come first.
const NAMES: &[(&str, &str)] = &[
    ("`workspaceIdentifier` or `--project`", "`--project`"),
    ("`workspaceIdentifier` or `session_set_defaults`", "`--project`"),
    ("`workspaceIdentifier`", "`--project`"),
    ("`schemeName` (`--scheme`)", "`--scheme`"),
    ("`schemeName`", "`--scheme`"),
    ("`testPlanName`", "`--plan`"),
    ("`destination`", "`--destination`"),
    ("`configuration`", "`--configuration`"),
    ("`timeoutSeconds`", "`--timeout`"),
    ("`allowSkipped`", "`--allow-skipped`"),
    ("`buildForTesting`", "`--for-testing`"),
    ("`tests`", "`TEST`"),
    ("`skip`", "`--skip`"),
    ("`onlyFailed`", "`--only-failed`"),
    ("`repeat`", "`--repeat`"),
    ("`coverage`", "`--coverage`"),
    ("`backend: \"cli\"`", "`--backend cli`"),
    ("`backend: \"xcode\"`", "`--backend xcode`"),
    ("`extraArgs`", "`-- ARGS`"),
    ("`launchArgs`", "`-- ARGS`"),
    ("`env`", "`--env`"),
    ("`fresh`", "`--fresh`"),
    ("`path`", "`xcproof inspect PATH`"),
    ("`sourceFilePath`", "`FILE`"),
    ("`previewDefinitionIndexInFile`", "`--index`"),
    ("`allPreviews`", "`--all`"),
    ("`variants`", "`--variants`"),
    ("`coverage: true`", "`--coverage`"),
    ("`job`", "`--job`"),
    ("`filter`", "`--filter`"),
    ("`device`", "`--device`"),
    ("`value`", "`VALUE`"),
    ("`find`", "`--find`"),
    ("`record`", "`--record`"),
    ("`steps` need", "Steps need"),
    ("Call `run`", "Run `xcproof run`"),
    ("call `run`", "run `xcproof run`"),
    ("session_set_defaults(simulatorId)", "`simulatorId` in the config file"),
    ("Call build, test, render_preview or run", "Run `xcproof build` or `xcproof test`"),
    ("`render_preview`", "`xcproof preview`"),
];

/// Matches an argument's name. A config key, a scheme or a test can be called `env` or `tests` too, and must
/// keep its spelling, so a match also takes in the words with which messages introduce such a name.
static NAME: LazyLock<Regex> = LazyLock::new(|| {
    let before = [
        r"\b(?:default|[Ss]cheme|plan|[Pp]rofile|simulator|filter|called|by|Unknown [a-z ]+) ",
        r"\.yaml:[0-9]+: ",
        r"Nearest first: (?:`[^`]*`, )*",
    ];
    let names = Vec::from_iter(NAMES.iter().map(|(name, _)| regex::escape(name)));
    pattern(&format!("(?:{})?(?:{})(?: matches in)?", before.join("|"), names.join("|")))
});

/// A call such as `simulator(action: "boot", device: "X")`.
static CALL: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r#"\b(report|status|simulator)\(((?:\w+: (?:"[^"]*"|\d+)(?:, )?)+)\)"#)
});

pub fn for_shell(message: &str) -> String {
    let command = |call: &Captures| {
        let arguments = call[2].split(", ").filter_map(|argument| argument.split_once(": "));
        let words = arguments.map(|(name, value)| match name {
            "section" | "action" | "value" => value.trim_matches('"').to_owned(),
            _ => format!("--{name} {}", value.trim_matches('"')),
        });
        format!("`xcproof {} {}`", &call[1], Vec::from_iter(words).join(" "))
    };
    let message = &CALL.replace_all(message, command);
    let translate = |found: &Captures| {
        let flag = NAMES.iter().find(|(name, _)| *name == &found[0]);
        flag.map_or(&found[0], |(_, flag)| flag).to_owned()
    };
    NAME.replace_all(message, translate).into_owned()
}

/// Rewords only our own sentences, never what a compiler or a test said.
pub fn report_for_shell(mut report: Report) -> Report {
    let sentences = report.reasons.iter_mut().chain(&mut report.notes);
    for sentence in sentences.chain(&mut report.context.via_reason) {
        *sentence = for_shell(sentence);
    }
    // Only our own lines of a screen begin with a plus.
    for line in report.screen.iter_mut().filter(|line| line.starts_with('+')) {
        *line = for_shell(line);
    }
    report
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;

    #[test]
    fn a_key_of_the_config_file_keeps_its_name() {
        assert_eq!(for_shell("needs `configuration`"), "needs `--configuration`");
        for kept in
            ["The default `configuration` was not applied", "config.yaml:2: `env` must be a map"]
        {
            assert_eq!(for_shell(kept), kept);
        }
    }

    #[test]
    fn a_name_from_the_project_keeps_its_spelling() {
        for kept in [
            crate::text::unknown("test plan", "coverage", &["tests", "All", "device"]),
            "Scheme `tests` has no tests. Unknown test `find`, so nothing ran.".to_owned(),
            "`filter` matches in 2 places".to_owned(),
        ] {
            assert_eq!(for_shell(&format!("{kept} Pass `env`")), format!("{kept} Pass `--env`"));
        }
    }

    #[test]
    fn a_call_becomes_a_command() {
        assert_eq!(
            for_shell(
                r#"Boot it with simulator(action: "boot", device: "A-1"), or report(job: 3)."#
            ),
            "Boot it with `xcproof simulator boot --device A-1`, or `xcproof report --job 3`."
        );
    }

    #[test]
    fn every_flag_exists() {
        let mut command = crate::cli::Cli::command();
        command.build();
        let arguments = command.get_subcommands().flat_map(clap::Command::get_arguments);
        let flags = Vec::from_iter(arguments.filter_map(clap::Arg::get_long));
        let named =
            NAMES.iter().filter_map(|(_, flag)| flag.strip_prefix("`--")?.split([' ', '`']).next());
        for flag in named.filter(|flag| !flag.is_empty()) {
            assert!(flags.contains(&flag), "{flag}");
        }
    }
}
