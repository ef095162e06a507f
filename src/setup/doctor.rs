//! Checks the set-up and prints the command that fixes each problem. It runs none of them.

use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;

use super::approval::{self, Status};
use super::environment::print_line;
use super::finding::{Finding, Level};
use crate::apple::{Toolchain, project_files, simctl};
use crate::backend::{choosing, ui};
use crate::bridge::{self, Wait};
use crate::model::{Kind, OsVersion, Platform, Project};
use crate::os::{file, process};
use crate::project::choice::{Catalog, Purpose};
use crate::project::defaults::{ConfigFile, Defaults, Key};
use crate::project::{NoProject, Preparation};
use crate::request::{self, ProjectAndDefaults};
use crate::session::{Backend, Session};
use crate::text;

const DEADLINE: Duration = Duration::from_secs(60);
const WRONG_SET_UP: u8 = 2;
const FIRST_LAUNCH: [&str; 3] = ["sudo", "xcodebuild", "-runFirstLaunch"];

pub async fn doctor(session: &Session) -> Result<ExitCode> {
    let toolchain = &session.toolchain;
    let located = request::find_project_and_defaults(session, None);
    let found = located.as_ref().ok();
    let project = found.and_then(|found| found.project.as_ref().ok());
    let mut levels = Vec::new();
    let mut report = |finding: Finding| {
        levels.push(finding.level);
        print_line(finding.to_string());
    };

    report(developer_dir(session));
    let version = xcode(toolchain).await;
    let has_xcode = version.level != Level::Problem;
    report(version);
    // Without Xcode, these checks would all fail for the same reason.
    if has_xcode {
        let (tools, devices, status) = tokio::join!(
            xcresulttool(toolchain),
            simulators(toolchain, found.map(|found| &found.defaults)),
            Status::read(toolchain),
        );
        report(tools);
        report(devices);
        bridge(session, status, project).await.into_iter().for_each(&mut report);
        report(ui_driver(session));
    }
    match &located {
        Ok(located) => project_and_config(session, located).into_iter().for_each(&mut report),
        Err(error) => report(unreadable_config(session, error)),
    }

    let count = |level| levels.iter().filter(|&&found| found == level).count();
    let (problems, warnings) = (count(Level::Problem), count(Level::Warning));
    print_line(format!(
        "\n{}, {}.",
        text::count(problems, "problem"),
        text::count(warnings, "warning")
    ));
    Ok(if problems == 0 { ExitCode::SUCCESS } else { WRONG_SET_UP.into() })
}

fn developer_dir(session: &Session) -> Finding {
    const SUBJECT: &str = "Developer directory";
    let Some(dir) = session.toolchain.developer_dir() else {
        return Finding::fine(SUBJECT, "the system's");
    };
    let fault = if !dir.is_dir() {
        "does not exist"
    } else if dir.ends_with("CommandLineTools") {
        "holds only the Command Line Tools, not Xcode"
    } else {
        return Finding::fine(SUBJECT, dir.display());
    };
    let (detail, xcode) = (format!("{} {fault}", dir.display()), installed_xcode());
    if session.settings.developer_dir.is_some() {
        Finding::problem(SUBJECT, detail, &["xcproof", "doctor", "--developer-dir", &xcode])
    } else if std::env::var_os("DEVELOPER_DIR").is_some_and(|dir| !dir.is_empty()) {
        Finding::problem(SUBJECT, detail, &["unset", "DEVELOPER_DIR"])
    } else {
        Finding::problem(SUBJECT, detail, &["sudo", "xcode-select", "--switch", &xcode])
    }
}

/// The Xcode to suggest: `/Applications/Xcode.app`, unless only a beta or a versioned copy is installed.
fn installed_xcode() -> String {
    const USUAL: &str = "/Applications/Xcode.app";
    let apps = file::entries("/Applications")
        .filter(|app| app.join("Contents/Developer/usr/bin/xcodebuild").exists());
    let best = apps.max_by_key(|app| (app == Path::new(USUAL), app.clone()));
    best.map_or(USUAL.to_owned(), |app| app.display().to_string())
}

async fn xcode(toolchain: &Toolchain) -> Finding {
    const SUBJECT: &str = "Xcode";
    let install = ["open", "https://developer.apple.com/xcode/"];
    let mut command = match toolchain.command("xcodebuild") {
        Ok(command) => command,
        Err(error) => return Finding::problem(SUBJECT, error, &install),
    };
    command.arg("-version");
    let printed = match process::stdout_of(command, DEADLINE).await {
        Ok(printed) => String::from_utf8_lossy(&printed).into_owned(),
        Err(error) => {
            return broken_tool(
                SUBJECT,
                &error,
                &["sudo", "xcode-select", "--switch", &installed_xcode()],
            );
        }
    };
    let version = printed
        .lines()
        .find_map(|line| line.strip_prefix("Xcode "))
        .unwrap_or("of an unknown version")
        .trim();
    let number = OsVersion::parse(version.split(' ').next().unwrap_or_default());
    if number != OsVersion::default() && number < OsVersion::parse("26.3") {
        return Finding::warning(
            SUBJECT,
            format!("{version} has no bridge, which previews need; that came with 26.3"),
            &install,
        );
    }
    Finding::fine(SUBJECT, version)
}

async fn xcresulttool(toolchain: &Toolchain) -> Finding {
    const SUBJECT: &str = "xcresulttool";
    let printed =
        async { process::stdout_of(toolchain.xcrun(["xcresulttool", "version"])?, DEADLINE).await };
    match printed.await {
        Ok(printed) => Finding::fine(
            SUBJECT,
            String::from_utf8_lossy(&printed).trim().trim_start_matches("xcresulttool "),
        ),
        Err(error) => {
            broken_tool(SUBJECT, &error.context("no test run can be verified"), &FIRST_LAUNCH)
        }
    }
}

async fn simulators(toolchain: &Toolchain, defaults: Option<&Defaults>) -> Finding {
    const SUBJECT: &str = "Simulators";
    let devices = match simctl::devices(toolchain).await {
        Ok(devices) => devices,
        Err(error) => return broken_tool(SUBJECT, &error, &FIRST_LAUNCH),
    };
    let available = devices.iter().filter(|device| device.is_available).count();
    if available == 0 {
        return Finding::warning(
            SUBJECT,
            "none is available",
            &["xcodebuild", "-downloadPlatform", "iOS"],
        );
    }
    let booted = devices.iter().filter(|device| device.is_booted()).count();
    let summary = format!("{available} available, {booted} booted");
    let Some((defaults, entry)) =
        defaults.and_then(|defaults| Some((defaults, defaults.simulator()?)))
    else {
        return Finding::fine(SUBJECT, summary);
    };
    match simctl::resolve(&devices, entry.value.text(), defaults.platform().as_deref()) {
        Ok(device) => {
            Finding::fine(SUBJECT, format!("{summary}; the default is {}", device.title()))
        }
        Err(error) => Finding::problem(
            SUBJECT,
            format!("the default `{}` ({}): {error:#}", entry.key, defaults.origin(entry)),
            &["xcrun", "simctl", "list", "devices", "available"],
        ),
    }
}

/// Suggests `fix`, unless the cause is an unaccepted licence, which makes every tool fail.
fn broken_tool(subject: &'static str, error: &anyhow::Error, fix: &[&str]) -> Finding {
    let is_licence = format!("{error:#}").to_lowercase().contains("license");
    Finding::problem(
        subject,
        error,
        if is_licence { &["sudo", "xcodebuild", "-license"] } else { fix },
    )
}

/// Checks the bridge by listing the open projects, which shows whether xcproof is approved without requesting
/// approval.
async fn bridge(
    session: &Session,
    status: Option<Status>,
    project: Option<&Project>,
) -> Vec<Finding> {
    const SUBJECT: &str = "Bridge";
    if session.settings.backend == Some(Backend::Cli) {
        return vec![Finding::fine(SUBJECT, "not checked, because of `--backend cli`")];
    }
    let mut findings = Vec::from_iter(status.as_ref().map(Status::headless));
    if status.is_none() {
        print_line(
            "         Connecting to the bridge. Xcode 26 asks about each connection: choose Allow.",
        );
    }
    let path = project.map(|project| project.path.to_string_lossy());
    let open: Vec<&str> = ["open", "-a", "Xcode"].into_iter().chain(path.as_deref()).collect();
    let failure = |error: bridge::Error| match error {
        bridge::Error::Unavailable { reason, detail } => Finding::warning(
            SUBJECT,
            format!(
                "{reason} ({detail}). Builds and tests use xcodebuild; previews and Apple's tools need the bridge.\nIn Xcode's Intelligence settings, let external agents use Xcode's tools"
            ),
            &open,
        ),
        bridge::Error::Silent { .. } => {
            Finding::problem(SUBJECT, "no answer. Look for an approval dialog in Xcode", &open)
        }
        other => Finding::problem(SUBJECT, other, &open),
    };
    let connection = match session.bridge.connect().await {
        Ok(connection) => connection,
        Err(error) => {
            findings.push(failure(error));
            return findings;
        }
    };
    let tools = connection.tools();
    let limit = if connection.can_switch() {
        ""
    } else {
        "; it cannot select a scheme or destination, so calls that name one use xcodebuild"
    };
    findings.push(Finding::fine(
        SUBJECT,
        format!("{}{limit}", text::count(tools.names().len(), "tool")),
    ));
    match connection.workspaces(Wait::Quick).await {
        Ok(entries) => {
            findings.extend(match &status {
                Some(status) => status.granted(project.map(Project::folder)),
                None => vec![Finding::fine(
                    "Approval",
                    "granted; Xcode asks again each time the server starts",
                )],
            });
            let is_closed = project
                .is_some_and(|project| entries.iter().all(|entry| entry.path != project.path));
            if is_closed && !tools.offers("XcodeOpenWorkspace") {
                findings.push(Finding::warning(
                    SUBJECT,
                    "the project is not open in Xcode, and this bridge cannot open it",
                    &open,
                ));
            }
        }
        Err(bridge::Error::Approval(_)) => {
            findings.push(approval::missing(&session.toolchain, status.as_ref()).await)
        }
        Err(error) => findings.push(failure(error)),
    }
    findings
}

/// Must run after [`bridge`], which lists Xcode's tools.
fn ui_driver(session: &Session) -> Finding {
    const SUBJECT: &str = "UI driver";
    let mut tools = session.bridge.known_tools().into_iter().flatten();
    let has_tools = session.settings.backend != Some(Backend::Cli)
        && tools.any(|tool| tool.name == ui::SYNTHESIZE);
    match ui::Axe::find_program() {
        Some(program) => Finding::fine(SUBJECT, format!("AXe, at {}", program.display())),
        None if has_tools => Finding::fine(SUBJECT, "Xcode's own tools; AXe would be quicker"),
        None => {
            let install = Vec::from_iter(ui::INSTALL_AXE.split(' '));
            Finding::fine(SUBJECT, "none, which only `ui` needs. To use it, install AXe")
                .then(&install)
        }
    }
}

fn project_and_config(
    session: &Session,
    ProjectAndDefaults { defaults, project }: &ProjectAndDefaults,
) -> Vec<Finding> {
    const SUBJECT: &str = "Config";
    let file = defaults.file.as_ref().map(|file| file.path.to_string_lossy());
    let edit = file.as_deref().map_or(vec!["printenv"], |file| vec!["open", "-t", file]);
    let choose = ["xcproof", "doctor", "--project", "PATH"];
    let mut findings = vec![match project {
        Ok(project) => Finding::fine("Project", project.path.display()),
        Err(error) if error.is::<NoProject>() => Finding::warning("Project", error, &choose),
        Err(error) => error.downcast_ref().map(preparation_finding).unwrap_or_else(|| {
            let fix = if defaults.project().is_some() { &edit[..] } else { &choose };
            Finding::problem("Project", error, fix)
        }),
    }];
    for problem in &defaults.problems {
        // A problem with an environment variable begins with the variable's name.
        let variable = problem.split_once(" is not used: ").map(|(name, _)| vec!["unset", name]);
        findings.push(Finding::warning(SUBJECT, problem, variable.as_ref().unwrap_or(&edit)));
    }
    findings.extend(
        defaults.missing_profile.iter().map(|problem| Finding::problem(SUBJECT, problem, &edit)),
    );
    findings.extend(project.as_ref().ok().and_then(|project| unknown_scheme(defaults, project)));
    if findings.len() == 1 {
        let profile = defaults.profile.as_ref().map(|name| format!(", profile {name}"));
        let disabled =
            defaults.disabled_by.as_ref().map(|cause| format!("; turned off by {cause}"));
        let file = file.as_deref().unwrap_or("no file, and none is needed");
        findings.push(Finding::fine(
            SUBJECT,
            format!("{file}{}{}", profile.unwrap_or_default(), disabled.unwrap_or_default()),
        ));
    }
    if let Ok(project) = project {
        findings.splice(1..1, choices(session, defaults, project));
    }
    findings
}

/// Reports what `build` and `test` would choose when given no arguments.
fn choices(session: &Session, defaults: &Defaults, project: &Project) -> Vec<Finding> {
    let mut findings = Vec::from_iter(
        choosing::container_note(session, project).map(|note| Finding::fine("Project", note)),
    );
    let (catalog, scheme) = (Catalog::read(project), defaults.text(Key::Scheme));
    if let Some(preparation) = catalog.preparation_for(scheme, &Purpose::Build, None, false) {
        findings.push(preparation_finding(&preparation));
    } else if scheme.is_none() {
        let platform = defaults.platform().and_then(|name| Platform::named(&name));
        findings
            .extend(catalog.overview(platform).map(|(title, choice)| Finding::fine(title, choice)));
    }
    findings
}

fn preparation_finding(preparation: &Preparation) -> Finding {
    let mut finding = Finding::fine("Project", &preparation.cause);
    finding.level = Level::Problem;
    for (command, folder) in &preparation.steps {
        let words = shlex::split(command).unwrap_or_default();
        finding = finding
            .then(&["cd", &folder.to_string_lossy()])
            .then(&Vec::from_iter(words.iter().map(String::as_str)));
    }
    finding
}

/// Only a warning, since Xcode also generates schemes that are in no file.
fn unknown_scheme(defaults: &Defaults, project: &Project) -> Option<Finding> {
    let option = match project.kind {
        Kind::Workspace => "-workspace",
        Kind::Project => "-project",
        Kind::Package => return None,
    };
    let (entry, wanted) = (defaults.get(Key::Scheme)?, defaults.text(Key::Scheme)?);
    let schemes = project_files::schemes(&project.path).into_iter().map(|scheme| scheme.name);
    let targets =
        project_files::own_projects(&project.path).into_iter().flat_map(|file| file.targets);
    let names: Vec<String> = schemes.chain(targets.map(|target| target.name)).collect();
    (!names.is_empty() && !names.iter().any(|name| name == wanted)).then(|| {
        let detail =
            format!("{}: {}", defaults.origin(entry), text::unknown("scheme", wanted, &names));
        Finding::warning(
            "Config",
            detail,
            &["xcodebuild", "-list", option, &project.path.to_string_lossy()],
        )
    })
}

fn unreadable_config(session: &Session, error: &anyhow::Error) -> Finding {
    let folders = session.search_folders();
    let projects = folders.iter().filter_map(|folder| Some(Project::find(folder).ok()?.path));
    let file = folders.iter().cloned().chain(projects).find_map(|start| ConfigFile::find(&start));
    let path = file.map(|file| file.path).unwrap_or_default();
    Finding::problem("Config", error, &["open", "-t", &path.to_string_lossy()])
}
