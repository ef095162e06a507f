//! Keeps the manual true: the generated reference and its links.

use std::collections::{BTreeMap, HashSet};
use std::fmt::Write;
use std::fs;
use std::path::Path;

use regex::Regex;

use crate::support::*;

const REPOSITORY: &str = env!("CARGO_MANIFEST_DIR");

/// What `build`, `test`, `render_preview` and `run` all take.
const CONTEXT_ARGUMENTS: [&str; 6] = [
    "workspaceIdentifier",
    "schemeName",
    "destination",
    "configuration",
    "backend",
    "timeoutSeconds",
];
const CONTEXT_FLAGS: [&str; 4] = ["--scheme", "--destination", "--configuration", "--timeout"];
/// The commands whose flags the tool of that name explains.
const LIKE_A_TOOL: [&str; 9] =
    ["build", "test", "preview", "run", "ui", "inspect", "report", "status", "simulator"];
const OUTPUT_FLAGS: [&str; 2] = ["--json", "--junit"];

#[test]
fn the_reference_matches_the_code() {
    let world = World::new();
    let page = format!(
        "# Tools and commands\n\n\
         Generated from the code by `XCPROOF_UPDATE_DOCS=1 cargo test reference`.\n\n\
         ## Tools\n\n{}\n## Commands\n\n{}",
        tools(&world),
        commands(&world)
    );
    let path = Path::new(REPOSITORY).join("docs/reference.md");
    if std::env::var_os("XCPROOF_UPDATE_DOCS").is_some() {
        fs::write(&path, &page).unwrap();
    }
    let stored = fs::read_to_string(path).unwrap();
    assert!(
        stored == page,
        "docs/reference.md is stale: run `XCPROOF_UPDATE_DOCS=1 cargo test reference`"
    );
}

fn tools(world: &World) -> String {
    let tools = world.serve_with(&["--native", "on-demand"]).tools();
    let mut page = format!(
        "Arguments in bold are required. `null` and `\"\"` mean absent, and an unknown argument is an error.\n\n\
         `build`, `test`, `render_preview` and `run` all take the arguments below. `workspacePath`, `projectPath`,\n\
         `scheme`, `testPlan`, `simulatorName` and `simulatorId` are accepted for the arguments that they stand for.\n{}",
        table(&tools[0]["inputSchema"], |name| CONTEXT_ARGUMENTS.contains(&name))
    );
    let configuration =
        fs::read_to_string(Path::new(REPOSITORY).join("docs/configuration.md")).unwrap();
    let keys = configuration.lines().filter_map(|row| row.strip_prefix('|')?.split('|').next());
    let keys = HashSet::<&str>::from_iter(keys.flat_map(|cell| cell.split('`')));
    for tool in &tools {
        let schema = &tool["inputSchema"];
        let [name, description] = ["name", "description"].map(|key| tool[key].as_str().unwrap());
        writeln!(page, "\n### `{name}`\n\n{description}").unwrap();
        page += &match name {
            "build" | "test" | "render_preview" | "run" => {
                assert!(
                    CONTEXT_ARGUMENTS.iter().all(|name| schema["properties"].get(name).is_some())
                );
                table(schema, |name| !CONTEXT_ARGUMENTS.contains(&name))
            }
            "session_set_defaults" => {
                let others = table(schema, |name| !keys.contains(name));
                format!(
                    "It takes each [key of the config file](configuration.md#keys), and these:\n{others}"
                )
            }
            _ => table(schema, |_| true),
        };
    }
    page
}

fn table(schema: &Value, is_shown: impl Fn(&str) -> bool) -> String {
    let properties = schema["properties"].as_object().unwrap().iter();
    let rows = properties.filter(|(name, _)| is_shown(name)).map(|(name, property)| {
        let is_required =
            schema["required"].as_array().is_some_and(|names| names.contains(&json!(name)));
        let bold = if is_required { "**" } else { "" };
        let note = property["description"].as_str().unwrap_or_default();
        format!("| {bold}`{name}`{bold} | {} | {note} |\n", type_of(property))
    });
    match String::from_iter(rows) {
        none if none.is_empty() => none,
        rows => format!("\n| Argument | Type | Note |\n|---|---|---|\n{rows}"),
    }
}

/// The help of each command, with the flags that several share given once.
fn commands(world: &World) -> String {
    let help = |args: &[&str]| world.run(args).exits(0).stdout;
    let overview =
        Regex::new(r" \[env: \w+=\]").unwrap().replace_all(&help(&["-h"]), "").into_owned();
    let names = overview.lines().skip_while(|line| *line != "Commands:").skip(1);
    let names = names.map_while(|line| line.split_whitespace().next());
    let (mut own, mut shared) = (String::new(), BTreeMap::<&[&str], (Vec<&str>, String)>::new());
    for name in names.filter(|name| *name != "help") {
        let help = help(&[name, "-h"]);
        let part = |title: &str| {
            help.split("\n\n").find_map(|part| part.strip_prefix(title)).unwrap_or_default()
        };
        let lines = part("Arguments:\n").lines().chain(part("Options:\n").lines()).map(str::trim);
        let mut lines = Vec::from_iter(lines.filter(|line| !line.starts_with("-h,")));
        for flags in [&CONTEXT_FLAGS[..], &OUTPUT_FLAGS] {
            let is_shared = |line: &&str| flags.contains(&line.split(' ').next().unwrap());
            if lines.iter().copied().filter(is_shared).count() == flags.len() {
                let (users, text) = shared.entry(flags).or_default();
                users.push(name);
                *text = indented(lines.extract_if(.., |line| is_shared(line)));
            }
        }
        let usage = part("Usage: ");
        if LIKE_A_TOOL.contains(&name) {
            let flags = lines
                .iter()
                .filter(|line| line.starts_with("--"))
                .filter_map(|line| line.split("  ").next());
            write!(own, "\n{usage}\n  {}\n", Vec::from_iter(flags).join("  ")).unwrap();
        } else if !lines.is_empty() {
            write!(own, "\n{usage}\n{}", indented(lines.into_iter())).unwrap();
        }
    }
    let shared =
        shared.into_values().map(|(users, text)| format!("For {}:\n{text}", users.join(", ")));
    format!(
        "Each flag under `Server` and `Everywhere` is also a variable, so `--reply-within` is `XCPROOF_REPLY_WITHIN`.\n\n\
         ```\n{overview}```\n\n### Each command's own flags\n\n\
         A flag without a note matches an argument of the tool above, and `xcproof COMMAND --help` explains it.\n\n```\n{}{own}```\n",
        Vec::from_iter(shared).join("\n")
    )
}

fn indented<'a>(lines: impl Iterator<Item = &'a str>) -> String {
    let parts = lines.map(|line| line.split_once("  ").unwrap());
    parts.map(|(flag, help)| format!("  {flag:23} {}\n", help.trim())).collect()
}

fn type_of(property: &Value) -> String {
    let quoted = |names: Vec<&str>| format!("`{}`", names.join("`, `"));
    if let Some(names) = property["enum"].as_array() {
        return quoted(names.iter().filter_map(Value::as_str).collect());
    }
    if let Some(fields) = property["properties"].as_object() {
        return format!("{{{}}}", quoted(fields.keys().map(String::as_str).collect()));
    }
    match property["type"].as_str().unwrap() {
        "array" => format!("array of {}", type_of(&property["items"])),
        other => other.to_owned(),
    }
}

#[test]
fn every_link_leads_somewhere_and_the_readme_lists_every_page() {
    let readme = Path::new(REPOSITORY).join("README.md");
    let pages =
        fs::read_dir(Path::new(REPOSITORY).join("docs")).unwrap().map(|page| page.unwrap().path());
    let link = Regex::new(r"\]\(([^)#:]*)(?:#([^)]*))?\)").unwrap();
    for page in pages
        .filter(|page| page.extension().is_some_and(|kind| kind == "md"))
        .chain([readme.clone()])
    {
        let name = format!("docs/{}", page.file_name().unwrap().display());
        assert!(
            page == readme || fs::read_to_string(&readme).unwrap().contains(&name),
            "the README lacks {name}"
        );
        for found in link.captures_iter(&fs::read_to_string(&page).unwrap()) {
            let target =
                if found[1].is_empty() { page.clone() } else { page.with_file_name(&found[1]) };
            assert!(target.exists(), "{} in {name}", &found[0]);
            if let Some(anchor) = found.get(2) {
                let text = fs::read_to_string(target).unwrap().to_lowercase();
                let slug = |heading: &str| {
                    heading
                        .replace(|c: char| !c.is_alphanumeric() && !" -_".contains(c), "")
                        .trim()
                        .replace(' ', "-")
                };
                assert!(
                    text.lines().any(|line| line.starts_with('#') && slug(line) == anchor.as_str()),
                    "{} in {name}",
                    &found[0]
                );
            }
        }
    }
}
