//! Keeps the manual true: the generated reference and its links.

use std::fmt::Write;
use std::fs;
use std::path::Path;

use crate::support::*;

const REPOSITORY: &str = env!("CARGO_MANIFEST_DIR");

#[test]
fn the_reference_matches_the_code() {
    let world = World::new();
    let mut page = String::from(
        "# Tools and commands\n\n\
         Generated from the code by `XCPROOF_UPDATE_DOCS=1 cargo test reference`.\n\n\
         ## Tools\n\n\
         Arguments in bold are required. `null` and `\"\"` mean absent, and an unknown argument is an error.\n\
         `scheme`, `testPlan`, `projectPath`, `workspacePath`, `simulatorName` and `simulatorId` are accepted\n\
         for the arguments that they stand for, and a test may be written as `\"Target/Suite/test()\"`.\n",
    );
    for tool in world.serve_with(&["--native", "on-demand"]).tools() {
        let schema = &tool["inputSchema"];
        let [name, description] = ["name", "description"].map(|key| tool[key].as_str().unwrap());
        writeln!(page, "\n### `{name}`\n\n{description}").unwrap();
        for (index, (name, property)) in
            schema["properties"].as_object().unwrap().iter().enumerate()
        {
            if index == 0 {
                page += "\n| Argument | Type | Note |\n|---|---|---|\n";
            }
            let is_required =
                schema["required"].as_array().is_some_and(|names| names.contains(&json!(name)));
            let bold = if is_required { "**" } else { "" };
            let note = property["description"].as_str().unwrap_or_default();
            writeln!(page, "| {bold}`{name}`{bold} | {} | {note} |", type_of(property)).unwrap();
        }
    }
    let help = |args: &[&str]| world.run(args).exits(0).stdout;
    writeln!(page, "\n## Commands\n\n```\n{}```", help(&["-h"])).unwrap();
    let overview = help(&["-h"]);
    let commands = overview
        .lines()
        .skip_while(|line| *line != "Commands:")
        .skip(1)
        .map_while(|line| line.split_whitespace().next());
    for command in commands.filter(|command| *command != "help") {
        // The flags that every command shares stand once, above.
        let help = help(&[command, "-h"]);
        let own: Vec<&str> = help
            .trim_end()
            .split("\n\n")
            .filter(|part| !part.starts_with("Server:") && !part.starts_with("Everywhere:"))
            .collect();
        writeln!(page, "\n### `xcproof {command}`\n\n```\n{}\n```", own.join("\n\n")).unwrap();
    }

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
    let link = regex::Regex::new(r"\]\(([^)#:]*)(?:#([^)]*))?\)").unwrap();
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
