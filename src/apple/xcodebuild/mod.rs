//! Runs `xcodebuild` for the questions that a project's files cannot answer.

mod destinations;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use tokio::process::Command;

use super::toolchain::Toolchain;
use crate::model::{Kind, TestName, project_folder};
use crate::os::{file, process};
pub use destinations::{Listed, parse_destinations};

/// Any question can make `xcodebuild` fetch the project's packages first.
const DEADLINE: Duration = Duration::from_secs(600);

/// An application that a scheme builds.
#[derive(Clone, Debug, PartialEq)]
pub struct App {
    pub target: String,
    pub path: PathBuf,
    pub bundle_id: Option<String>,
    pub executable: Option<PathBuf>,
    pub settings: BTreeMap<String, String>,
}

impl App {
    pub fn name(&self) -> String {
        self.path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
    }
}

/// `xcodebuild`, aimed at a workspace, a project or a package folder.
pub fn command(toolchain: &Toolchain, container: &Path) -> Result<Command> {
    let mut command = toolchain.command("xcodebuild")?;
    command.current_dir(project_folder(container)).args(container_args(container));
    Ok(command)
}

fn container_args(container: &Path) -> Vec<OsString> {
    match Kind::of_bundle(container) {
        Some(Kind::Workspace) => vec!["-workspace".into(), container.into()],
        Some(Kind::Project) => vec!["-project".into(), container.into()],
        // With nothing named, `xcodebuild` takes a project in the folder before its package.
        _ if file::entries(container).any(|entry| Kind::of_bundle(&entry).is_some()) => {
            vec!["-workspace".into(), ".".into()]
        }
        _ => Vec::new(),
    }
}

pub async fn schemes(toolchain: &Toolchain, container: &Path) -> Result<Vec<String>> {
    let answer = ask(toolchain, container, &["-list", "-json"]).await?;
    parse_schemes(&answer).context("`xcodebuild -list` printed no list of schemes")
}

/// Only a project's list has configurations. A workspace's has none.
pub async fn configurations(toolchain: &Toolchain, project: &Path) -> Result<Vec<String>> {
    let answer = ask(toolchain, project, &["-list", "-json"]).await?;
    parse_list(&answer, "configurations").context("`xcodebuild -list` printed no list")
}

pub async fn plans(toolchain: &Toolchain, container: &Path, scheme: &str) -> Result<Vec<String>> {
    Ok(parse_plans(&ask(toolchain, container, &["-scheme", scheme, "-showTestPlans"]).await?))
}

/// The tests that `args` select, which must be built. `file` is where xcodebuild is to write them.
pub async fn tests(
    toolchain: &Toolchain,
    container: &Path,
    args: &[String],
    file: &Path,
) -> Result<Vec<TestName>> {
    let mut command = command(toolchain, container)?;
    command.args(args).args(["test", "-enumerate-tests", "-test-enumeration-style", "flat"]);
    command.args(["-test-enumeration-format", "json", "-test-enumeration-output-path"]).arg(file);
    process::stdout_of(command, DEADLINE).await?;
    let file = file.to_owned();
    let read = move || {
        let list: Value = serde_json::from_slice(&file::read(file)?)?;
        ensure!(
            list["errors"].as_array().is_none_or(Vec::is_empty),
            "xcodebuild's list of tests is incomplete"
        );
        let plans = list["values"].as_array().context("xcodebuild wrote no list of tests")?;
        let groups = plans.iter().flat_map(|plan| [&plan["enabledTests"], &plan["disabledTests"]]);
        let tests = groups.filter_map(Value::as_array).flatten();
        Ok(tests.filter_map(|test| test["identifier"].as_str()?.parse().ok()).collect())
    };
    tokio::task::spawn_blocking(read).await?
}

pub async fn destinations(
    toolchain: &Toolchain,
    container: &Path,
    scheme: &str,
) -> Result<Vec<Listed>> {
    Ok(parse_destinations(
        &ask(toolchain, container, &["-scheme", scheme, "-showdestinations"]).await?,
    ))
}

/// The applications that a build with `args` makes.
pub async fn apps(toolchain: &Toolchain, container: &Path, args: &[String]) -> Result<Vec<App>> {
    let args: Vec<&str> =
        args.iter().map(String::as_str).chain(["-showBuildSettings", "-json"]).collect();
    let answer = ask(toolchain, container, &args).await?;
    parse_apps(&answer).context("`xcodebuild -showBuildSettings` printed no settings")
}

async fn ask(toolchain: &Toolchain, container: &Path, args: &[&str]) -> Result<String> {
    let mut command = command(toolchain, container)?;
    command.args(args);
    Ok(String::from_utf8_lossy(&process::stdout_of(command, DEADLINE).await?).into_owned())
}

pub fn parse_schemes(answer: &str) -> Option<Vec<String>> {
    parse_list(answer, "schemes")
}

fn parse_list(answer: &str, key: &str) -> Option<Vec<String>> {
    let list = json_in(answer)?;
    let container = list.get("workspace").or(list.get("project"))?;
    let names = container[key].as_array().into_iter().flatten();
    Some(names.filter_map(Value::as_str).map(str::to_owned).collect())
}

pub fn parse_plans(answer: &str) -> Vec<String> {
    let lines = answer.lines().skip_while(|line| !line.starts_with("Test plans associated"));
    let names = lines.skip(1).take_while(|line| line.starts_with([' ', '\t']));
    names.map(|name| name.trim().to_owned()).collect()
}

pub fn parse_apps(answer: &str) -> Option<Vec<App>> {
    let app = |entry: &Value| {
        let setting =
            |name: &str| entry["buildSettings"][name].as_str().filter(|value| !value.is_empty());
        let folder = Path::new(setting("TARGET_BUILD_DIR").or(setting("BUILT_PRODUCTS_DIR"))?);
        let name = setting("FULL_PRODUCT_NAME").or(setting("WRAPPER_NAME"))?;
        name.ends_with(".app").then(|| App {
            target: entry["target"].as_str().unwrap_or_default().to_owned(),
            path: folder.join(name),
            bundle_id: setting("PRODUCT_BUNDLE_IDENTIFIER").map(str::to_owned),
            executable: setting("EXECUTABLE_PATH").map(|path| folder.join(path)),
            settings: (entry["buildSettings"].as_object().into_iter().flatten())
                .filter_map(|(name, value)| Some((name.clone(), value.as_str()?.to_owned())))
                .collect(),
        })
    };
    Some(json_in(answer)?.as_array()?.iter().filter_map(app).collect())
}

/// Warnings and the progress of package resolution can surround the document.
fn json_in(answer: &str) -> Option<Value> {
    let starts = answer.match_indices('\n').map(|(index, _)| index + 1);
    let rests = [0].into_iter().chain(starts).filter_map(|start| answer.get(start..));
    rests
        .filter(|rest| rest.starts_with(['{', '[']))
        .find_map(|rest| serde_json::Deserializer::from_str(rest).into_iter().next()?.ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn chatter_around_a_list_is_ignored() {
        let answer =
            "[MT] warning\n{ platform:iOS }\n{\"project\": {\"schemes\": [\"A\"]}}\nnote: done\n";
        assert_eq!(parse_schemes(answer).unwrap(), ["A"]);
        assert_eq!(parse_schemes("no list"), None);
    }
}
