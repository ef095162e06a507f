//! Notices edits to a project file, a workspace, a scheme or a test plan.
//!
//! Xcode saves these files again in its own style, and build phases put version numbers in them. So two
//! texts are compared only by the parts that decide what is built and tested.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::content::SourceScope;
use crate::apple::project_files;
use crate::model::{JobContext, project_folder};
use crate::os::file::read_text;
use crate::text::pattern;

const CONTAINER_FILES: [&str; 3] =
    ["project.pbxproj", "project.xcproj", "contents.xcworkspacedata"];
/// The keys that count in either format of project file, besides the build settings.
const PROJECT_KEYS: &str = "shellScript membershipExceptions requirement productType target-membership product-type \
    baseConfigurationReferenceRelativePath";

/// The texts of the files that define a project.
#[derive(Debug)]
pub struct DefiningFiles(Vec<(PathBuf, String)>);

impl DefiningFiles {
    pub fn read(project: &Path) -> Self {
        static PLAN: LazyLock<Regex> =
            LazyLock::new(|| pattern(r#""container:([^"]+\.xctestplan)""#));
        let is_own = |member: &Path| !project_files::is_dependency(member, project);
        let with_text = |path: PathBuf| read_text(&path).map(|text| (path, text));
        let members = project_files::members(project).into_iter().filter(|member| is_own(member));
        let mut others = Vec::from_iter(
            members.flat_map(|member| CONTAINER_FILES.map(|name| member.join(name))),
        );
        let mut files = Vec::new();
        for (owner, scheme) in project_files::scheme_files(project) {
            if is_own(&owner)
                && let Some((path, text)) = with_text(scheme)
            {
                let plans = PLAN.captures_iter(&text);
                others.extend(plans.map(|plan| project_folder(&owner).join(&plan[1])));
                files.push((path, text));
            }
        }
        others.sort();
        others.dedup();
        files.extend(others.into_iter().filter_map(with_text));
        Self(files)
    }

    /// Those that a job in `context` may have used, and that now say something else.
    pub fn edited(&self, scope: SourceScope, context: &JobContext) -> Vec<PathBuf> {
        let is_edited = |(path, before): &&(PathBuf, String)| {
            let may_be = |name: &Option<String>| {
                name.as_ref().is_none_or(|name| path.file_stem() == Some(name.as_ref()))
            };
            let meaning: &dyn Fn(&str) -> Option<Vec<String>> = match path
                .extension()
                .and_then(|it| it.to_str())
            {
                Some("xcscheme") if !may_be(&context.scheme) => return false,
                Some("xctestplan") if scope == SourceScope::Product || !may_be(&context.plan) => {
                    return false;
                }
                Some("xctestplan") => &plan_meaning,
                Some("pbxproj" | "xcproj") => &project_meaning,
                _ => &|text| xml_meaning(text, scope),
            };
            read_text(path).is_none_or(|now| now != *before && meaning(&now) != meaning(before))
        };
        self.0.iter().filter(is_edited).map(|(path, _)| path.clone()).collect()
    }
}

fn plan_meaning(text: &str) -> Option<Vec<String>> {
    let plan: Value = serde_json::from_str(text).ok()?;
    let mut facts = Vec::new();
    add_words(&mut facts, "", &plan);
    facts.sort_unstable();
    Some(facts)
}

/// Leaves out object ids, which a generator renews.
fn project_meaning(text: &str) -> Option<Vec<String>> {
    static STAMP: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            "(PROJECT|MARKETING|CURRENT|APP|BUNDLE)_VERSION|BUILD_NUMBER|BUILD_DATE|COMMIT|CFBundle.*Version",
        )
    });
    // The lenient parser would read past the markers of a merge conflict.
    if text.contains("<<<<<<< ") {
        return None;
    }
    let root: Value = plist::from_bytes(text.as_bytes())
        .ok()
        .or_else(|| jsonc_parser::parse_to_serde_value(text, &Default::default()).ok())?;
    let by_id = |id: &Value| &root["objects"][id.as_str().unwrap_or_default()];
    let listed = |ids: &Value| Vec::from_iter(ids.as_array().into_iter().flatten().map(by_id));
    let (mut facts, mut pending) = (Vec::new(), vec![&root]);
    while let Some(object) = pending.pop() {
        pending.extend(object.as_array().into_iter().flatten());
        for (key, value) in object.as_object().into_iter().flatten() {
            match key.as_str() {
                "buildSettings" | "build-settings" => {
                    let settings = value.as_object().into_iter().flatten();
                    for (name, value) in settings.filter(|(name, _)| !STAMP.is_match(name)) {
                        add_words(&mut facts, &format!("{} {name}", object["name"]), value);
                    }
                }
                "buildPhases" => {
                    let target = object["name"].to_string();
                    for file in listed(value).into_iter().flat_map(|phase| listed(&phase["files"]))
                    {
                        add_words(&mut facts, &target, &by_id(&file["fileRef"])["path"]);
                        add_words(&mut facts, &target, &by_id(&file["productRef"])["productName"]);
                    }
                }
                "baseConfigurationReference" => add_words(&mut facts, key, &by_id(value)["path"]),
                _ if PROJECT_KEYS.split(' ').any(|each| each == key) => {
                    add_words(&mut facts, &format!("{} {key}", object["path"]), value);
                }
                _ => pending.push(value),
            }
        }
    }
    facts.sort_unstable();
    Some(facts)
}

/// Adds each word of `value`, since Xcode turns a string of several words into a list.
fn add_words(facts: &mut Vec<String>, label: &str, value: &Value) {
    match value {
        Value::Array(items) => items.iter().for_each(|item| add_words(facts, label, item)),
        Value::Object(fields) => {
            let label = format!("{label} {}", value["target"]["name"]);
            let fields =
                fields.iter().filter(|(key, _)| !["id", "identifier"].contains(&key.as_str()));
            fields.for_each(|(key, field)| add_words(facts, &format!("{label} {key}"), field));
        }
        Value::String(text) => {
            let words = text.split([' ', '\t', '\n', '"']).filter(|word| !word.is_empty());
            facts.extend(words.map(|word| format!("{label} {word}")));
        }
        Value::Null => {}
        other => facts.push(format!("{label} {other}")),
    }
}

/// The members of a workspace, or the targets, configurations, plans and tests of a scheme.
fn xml_meaning(text: &str, scope: SourceScope) -> Option<Vec<String>> {
    let document = roxmltree::Document::parse(text).ok()?;
    let nodes = document.descendants().filter(|node| {
        scope == SourceScope::ProductAndTests
            || !node.ancestors().any(|it| it.has_tag_name("TestAction"))
    });
    let fact = |node: roxmltree::Node| {
        let tag = node.tag_name().name();
        let value = match tag {
            "FileRef" => node.attribute("location"),
            "LaunchAction" | "TestAction" => node.attribute("buildConfiguration"),
            "TestPlanReference" => node.attribute("reference"),
            "Test" => node.attribute("Identifier"),
            "BuildActionEntry" | "TestableReference"
                if node.attribute("skipped") != Some("YES") =>
            {
                node.children().find_map(|child| child.attribute("BlueprintName"))
            }
            _ => None,
        };
        Some(format!("{tag} {} {}", value?, node.attribute("default") == Some("YES")))
    };
    let mut facts = Vec::from_iter(nodes.filter_map(fact));
    facts.sort_unstable();
    Some(facts)
}
