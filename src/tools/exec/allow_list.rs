//! Which commands `exec` runs. The list guards against an agent's mistakes; it is not a sandbox.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use crate::evidence::command_line::{CommandLine, file_name, without_xcrun};
use crate::os::find_program;
use crate::text;

/// Each program with its allowed subcommands, or with none when all are. Those of `simctl` and
/// `devicectl` destroy no data and start nothing but an installed app.
const ALLOWED: [(&str, &[&str]); 6] = [
    ("xcodebuild", &[]),
    ("swift", &["build", "test", "package", "--version"]),
    ("xcrun xcresulttool", &[]),
    ("xcrun xccov", &[]),
    (
        "xcrun simctl",
        &[
            "addmedia",
            "appinfo",
            "boot",
            "bootstatus",
            "clone",
            "create",
            "get_app_container",
            "getenv",
            "help",
            "install",
            "io",
            "launch",
            "list",
            "listapps",
            "location",
            "openurl",
            "pbpaste",
            "privacy",
            "push",
            "runtime list",
            "shutdown",
            "status_bar",
            "terminate",
            "ui",
        ],
    ),
    (
        "xcrun devicectl",
        &[
            "device info",
            "device install",
            "device process launch",
            "device process terminate",
            "help",
            "list",
        ],
    ),
];

/// Refuses `argv` unless it starts as one of the user's `added` entries does, or starts as a
/// built-in entry does and has no destructive argument.
pub fn check(argv: &[String], added: &[String]) -> Result<()> {
    let mut built_in = ALLOWED.iter().flat_map(|(program, subcommands)| {
        let all = subcommands.is_empty().then(|| (*program).to_owned());
        subcommands.iter().map(move |subcommand| format!("{program} {subcommand}")).chain(all)
    });
    let spellings = spellings(argv);
    let starts_with = |prefix: &String| {
        let prefix = shlex::split(prefix).filter(|words| !words.is_empty());
        prefix.is_some_and(|prefix| spellings.iter().any(|words| words.starts_with(&prefix)))
    };
    if added.iter().any(starts_with) {
        return Ok(());
    }
    if built_in.any(|prefix| starts_with(&prefix)) {
        let call = CommandLine::parse(argv);
        let Some(word) = call.as_ref().and_then(CommandLine::destructive_word) else {
            return Ok(());
        };
        bail!(
            "`{}` is not on the allow-list of exec: with `{word}` it can destroy work or change this Mac.\nAsk the user to run it, or to allow it by starting xcproof with `--allow-exec PREFIX`.",
            text::shorten(&argv.join(" "), 200)
        );
    }
    let entry = |(program, subcommands): &(&str, &[&str])| {
        format!("{program} {}", subcommands.join("|")).trim_end().to_owned()
    };
    let entries: Vec<String> = ALLOWED.iter().map(entry).chain(added.iter().cloned()).collect();
    let hint = match argv {
        [line] if line.contains(' ') => {
            " There is no shell: give each argument as a string of its own."
        }
        _ => "",
    };
    bail!(
        "`{}` is not on the allow-list of exec.{hint}\nAllowed: {}.\nThe user can add to it by starting xcproof with `--allow-exec PREFIX`.",
        text::shorten(&argv.join(" "), 200),
        entries.join("; ")
    )
}

/// The command as given, and its equivalent forms without a usual path, `xcrun` or `simctl --set`.
fn spellings(argv: &[String]) -> Vec<Vec<String>> {
    let mut spellings = vec![argv.to_vec()];
    let Some((program, args)) =
        argv.split_first().filter(|(program, _)| is_standard_program(program))
    else {
        return spellings;
    };
    spellings.push([&[file_name(program).to_owned()], args].concat());
    let tool = without_xcrun(argv);
    // An SDK or toolchain at a path of the caller's choosing could hold any program under the tool's name.
    let mut options = args.iter().take(argv.len() - tool.len());
    if tool.len() < argv.len() && !options.any(|word| word.contains('/')) {
        let tool = match tool {
            [simctl, set, _, rest @ ..] if simctl == "simctl" && set == "--set" => {
                [std::slice::from_ref(simctl), rest].concat()
            }
            _ => tool.to_vec(),
        };
        spellings.push([&["xcrun".to_owned()], tool.as_slice()].concat());
        spellings.push(tool);
    }
    spellings
}

/// Whether `program` is a bare name, or the full path of what that name finds.
fn is_standard_program(program: &str) -> bool {
    let name = file_name(program);
    let usual = [find_program(name), Some(PathBuf::from("/usr/bin").join(name))];
    name == program || usual.iter().flatten().any(|path| path == Path::new(program))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn allows(line: &str, added: &[&str]) -> bool {
        let added: Vec<String> = added.iter().map(|&prefix| prefix.to_owned()).collect();
        check(&shlex::split(line).unwrap(), &added).is_ok()
    }

    #[test]
    fn options_and_paths_do_not_change_the_answer() {
        for line in [
            "xcodebuild -list",
            "/usr/bin/xcodebuild -list",
            "xcrun swift build",
            "xcrun --sdk iphoneos simctl list",
            "xcrun simctl --set /tmp/devices list",
            "xcrun simctl runtime list",
            "xcrun devicectl device info apps",
        ] {
            assert!(allows(line, &[]), "{line}");
        }
        for line in [
            "swift run",
            "swift",
            "./xcodebuild",
            "/tmp/xcrun simctl list",
            "xcrun /tmp/xcodebuild",
            "xcrun --sdk xccov clang",
            "xcrun --toolchain /tmp/own swift build",
            "xcrun simctl erase all",
            "xcrun simctl --set list delete all",
            "xcrun simctl runtime delete all",
            "xcrun simctl spawn booted ls",
            "xcrun devicectl device uninstall app",
            "'xcodebuild -list'",
        ] {
            assert!(!allows(line, &[]), "{line}");
        }
    }

    #[test]
    fn what_destroys_work_or_changes_the_mac_needs_the_users_word() {
        for line in [
            "xcodebuild -deleteComponent MetalToolchain",
            "xcrun xcodebuild -quiet --deleteComponent MetalToolchain",
            "xcodebuild -downloadPlatform iOS",
            "xcodebuild -downloadAllPlatforms",
            "xcodebuild -importComponent MetalToolchain -importPath a",
            "xcodebuild -importLocalizations -localizationPath a",
            "xcodebuild -runFirstLaunch",
            "xcodebuild -license accept",
            "xcodebuild -prepareDeviceSupport -platform iOS",
            "xcodebuild -convert-project xcproj",
            "xcodebuild -scheme A install DSTROOT=/",
            "xcodebuild build -allowProvisioningDeviceRegistration",
            "swift package unedit --force Kit",
            "swift package --package-path clean unedit Kit --force",
            "swift package --new-option value unedit Kit --force",
            "swift package purge-cache",
            "swift package experimental-uninstall tool",
            "swift package config set-mirror --original a --mirror b",
            "swift package migrate --to-feature ExistentialAny",
            "swift package --allow-writing-to-package-directory format clean",
            "swift package --disable-sandbox plugin format",
        ] {
            assert!(!allows(line, &[]), "{line}");
            assert!(allows(line, &[line]), "{line}");
        }
        for line in [
            "xcodebuild -scheme install clean build -allowProvisioningUpdates",
            "xcodebuild -showComponent MetalToolchain",
            "xcodebuild -license check",
            "swift package unedit Kit",
            "swift package --disable-sandbox resolve",
            "swift package add-target migrate",
            "swift package config get-mirror --original a",
            "swift package generate-documentation",
            "swift test --filter migrate",
        ] {
            assert!(allows(line, &[]), "{line}");
        }
    }

    #[test]
    fn an_added_prefix_matches_whole_words() {
        let added = ["git status", "./Scripts/lint", "xcrun simctl erase", " "];
        for (line, is_allowed) in [
            ("git status -s", true),
            ("git status-all", false),
            ("git push", false),
            ("./Scripts/lint --fix", true),
            ("lint", false),
            ("xcrun simctl --set devices erase all", true),
        ] {
            assert_eq!(allows(line, &added), is_allowed, "{line}");
        }
    }
}
