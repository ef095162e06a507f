//! Keeps the values of environment variables out of replies and stored logs.
//!
//! `xcodebuild` prints a script phase's whole environment, mixed with its build settings. The build
//! may have had another environment than this process, so only known settings keep their values.

use std::borrow::Cow;
use std::collections::HashSet;
use std::sync::LazyLock;

use bstr::ByteSlice;
use parking_lot::RwLock;
use regex::{Regex, bytes};

use super::pattern::{byte_pattern, pattern};

pub const HIDDEN: &str = "<hidden>";
/// A shorter value, such as `true`, would also match unrelated text.
const MIN_SECRET_BYTES: usize = 8;
/// Each line of a log is searched for every secret, so logs may add secrets only up to this number.
const MAX_SECRETS: usize = 64;
/// How far into a line a time stamp can push the name of a variable.
const MAX_MARGIN_BYTES: usize = 200;
/// A quote that is never closed must not hide the rest of a log.
const MAX_QUOTED_LINES: usize = 100;

/// The values to hide wherever they appear: those of this process's secret variables, and those that a
/// log has shown. Longest first, since one may contain another.
static SECRETS: LazyLock<RwLock<Vec<String>>> = LazyLock::new(|| {
    let mut secrets = Vec::new();
    for (name, value) in std::env::vars_os() {
        add_secret(&mut secrets, &name.to_string_lossy(), &value.to_string_lossy());
    }
    RwLock::new(secrets)
});

/// Xcode's build settings that help to debug a script.
const PUBLIC_SETTINGS: &str = "ACTION ARCHS BUILD_DIR BUILD_ROOT BUILT_PRODUCTS_DIR \
    CODESIGNING_FOLDER_PATH CODE_SIGNING_ALLOWED CODE_SIGNING_REQUIRED CODE_SIGN_ENTITLEMENTS \
    CODE_SIGN_IDENTITY CODE_SIGN_STYLE CONFIGURATION CONFIGURATION_BUILD_DIR CONTENTS_FOLDER_PATH \
    CURRENT_ARCH CURRENT_PROJECT_VERSION DEBUG_INFORMATION_FORMAT DERIVED_FILE_DIR \
    DERIVED_SOURCES_DIR DEVELOPMENT_TEAM DSTROOT DWARF_DSYM_FILE_NAME DWARF_DSYM_FOLDER_PATH \
    EFFECTIVE_PLATFORM_NAME ENABLE_PREVIEWS ENABLE_USER_SCRIPT_SANDBOXING EXCLUDED_ARCHS \
    EXECUTABLE_NAME EXECUTABLE_PATH FRAMEWORKS_FOLDER_PATH FRAMEWORK_SEARCH_PATHS FULL_PRODUCT_NAME \
    HEADER_SEARCH_PATHS INFOPLIST_FILE INFOPLIST_PATH IPHONEOS_DEPLOYMENT_TARGET LIBRARY_SEARCH_PATHS \
    MACOSX_DEPLOYMENT_TARGET MARKETING_VERSION NATIVE_ARCH OBJROOT ONLY_ACTIVE_ARCH PLATFORM_NAME \
    PODS_ROOT PRODUCT_BUNDLE_IDENTIFIER PRODUCT_MODULE_NAME PRODUCT_NAME PROJECT PROJECT_DIR \
    PROJECT_FILE_PATH PROJECT_NAME SCRIPT_INPUT_FILE_ SCRIPT_INPUT_FILE_COUNT SCRIPT_INPUT_FILE_LIST_ \
    SCRIPT_OUTPUT_FILE_ SCRIPT_OUTPUT_FILE_COUNT SCRIPT_OUTPUT_FILE_LIST_ SDKROOT SDK_NAME SOURCE_ROOT \
    SRCROOT SUPPORTED_PLATFORMS SWIFT_VERSION SYMROOT TARGET_BUILD_DIR TARGET_NAME TARGET_TEMP_DIR \
    TEMP_DIR TOOLCHAIN_DIR UNLOCALIZED_RESOURCES_FOLDER_PATH VALID_ARCHS WRAPPER_NAME \
    XCODE_VERSION_ACTUAL";
/// Variables of the environment that hold no secret, and explain a `command not found`.
const PUBLIC_VARIABLES: [&str; 7] =
    ["PATH", "HOME", "USER", "SHELL", "LANG", "TMPDIR", "DEVELOPER_DIR"];
const SECRET_ENDINGS: [&str; 12] = [
    "TOKEN",
    "SECRET",
    "PASSWORD",
    "PASSWD",
    "PASS",
    "PASSPHRASE",
    "KEY",
    "CREDENTIALS",
    "AUTH",
    "DSN",
    "COOKIE",
    "WEBHOOK",
];

/// Hides the values in the lines of an environment, and the known secrets anywhere.
pub fn hide(text: &str) -> String {
    let lines: Vec<Cow<str>> = text.split('\n').map(hide_exported).collect();
    hide_values(&lines.join("\n")).into_owned()
}

/// Hides the value in `export NAME\=value`, in an older Xcode's `setenv NAME value`, and in the
/// `+ export NAME=value` of a traced script. In a bare `NAME=value`, as `env` prints it, and in a build
/// setting's `NAME = value`, only a secret's value is hidden.
pub fn hide_exported(line: &str) -> Cow<'_, str> {
    let value = match exported(line) {
        Some((name, value)) => Some(value).filter(|_| !is_public(name)),
        None => assigned_secret(line),
    };
    match value.filter(|value| !value.is_empty()) {
        Some(value) => format!("{}{HIDDEN}", &line[..line.len() - value.len()]).into(),
        None => line.into(),
    }
}

/// Hides the known secrets, which a script can print anywhere, and the login in a URL.
pub fn hide_values(text: &str) -> Cow<'_, str> {
    static LOGIN: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#"(https?://|://[^:/@ \t\n]*:)[^/@ \t\n"'?]+@"#));
    let text = LOGIN.replace_all(text, |url: &regex::Captures| format!("{}{HIDDEN}@", &url[1]));
    SECRETS.read().iter().fold(text, |text, secret| match text.contains(secret) {
        true => text.replace(secret, HIDDEN).into(),
        false => text,
    })
}

/// Follows the environments of script phases through a log.
#[derive(Debug, Default)]
pub struct EnvironmentLines {
    /// Whether the last line set a variable, or continued its value.
    is_under_way: bool,
    /// Whether the last line ended in an escaped line break.
    is_escaped: bool,
    /// How many more lines a value in double quotes may have.
    quoted_lines: usize,
}

impl EnvironmentLines {
    /// Takes each line in turn, and notes any secret in it. Returns whether the line continues a value of
    /// several lines, such as a private key.
    pub fn continues_value(&mut self, line: &[u8]) -> bool {
        let ends_escaped = matches!(line.last(), Some(b'\\' | b'\''));
        if !find_command(line).is_some_and(|found| line[..found.start()].ends_with(b"    ")) {
            let continues = self.is_escaped || self.quoted_lines > 0;
            self.is_escaped &= ends_escaped;
            self.quoted_lines =
                if line.ends_with(b"\"") { 0 } else { self.quoted_lines.saturating_sub(1) };
            self.is_under_way = continues;
            return continues;
        }
        let follows_variable = std::mem::take(self).is_under_way;
        let line = line.to_str_lossy();
        let Some((name, value)) = exported(&line) else { return false };
        self.is_under_way = true;
        self.is_escaped = ends_escaped && line.contains("\\=");
        // A test or a script may print one such line, with a quote that it never closes.
        if follows_variable && value.strip_prefix('"').is_some_and(|rest| !rest.contains('"')) {
            self.quoted_lines = MAX_QUOTED_LINES;
        }
        let mut secrets = SECRETS.write();
        if has_secret_ending(name) && value != HIDDEN && secrets.len() < MAX_SECRETS {
            add_secret(&mut secrets, name, value.replace('\\', "").trim_matches(['"', '\'']));
        }
        false
    }

    /// Takes each line in turn, without its line break.
    pub fn hide<'a>(&mut self, line: &'a [u8]) -> Cow<'a, [u8]> {
        if self.continues_value(line) {
            return HIDDEN.as_bytes().into();
        }
        let text = line.to_str_lossy();
        match hide_values(&hide_exported(&text)) {
            hidden if hidden == text => line.into(),
            hidden => hidden.into_owned().into_bytes().into(),
        }
    }
}

/// The name and value in a line that sets a variable. Advice such as `run export A=1` is no such line.
fn exported(line: &str) -> Option<(&str, &str)> {
    let setter = find_command(line.as_bytes()).filter(|found| found.as_bytes() != b"/bin/sh ")?;
    let margin = &line[..setter.start()];
    let is_margin = margin.trim_start_matches([' ', '+', '\t']).is_empty()
        || ["    ", "▸ "].iter().any(|end| margin.ends_with(end));
    let separator = if setter.as_bytes() == b"setenv " { ' ' } else { '=' };
    let (name, value) = line[setter.end()..].split_once(separator)?;
    let name = name.trim_start_matches(['\'', '"']).trim_end_matches('\\');
    (is_margin && !name.contains(' ')).then_some((name, value))
}

/// The command that sets a variable, or that runs the script once all are set.
fn find_command(line: &[u8]) -> Option<bytes::Match<'_>> {
    static COMMAND: LazyLock<bytes::Regex> =
        LazyLock::new(|| byte_pattern("export |declare -x |setenv |/bin/sh "));
    COMMAND.find(&line[..line.len().min(MAX_MARGIN_BYTES)])
}

/// The value in `NAME=value` or `NAME = value`, if the name is a secret's.
fn assigned_secret(line: &str) -> Option<&str> {
    let line = line.trim_start_matches([' ', '+']);
    let end = line.bytes().position(|c| !matches!(c, b'A'..=b'Z' | b'0'..=b'9' | b'_'))?;
    let (name, rest) = line.split_at(end);
    let variable = rest.strip_prefix('=').filter(|_| is_secret_name(name));
    let setting = || rest.trim_start().strip_prefix('=').filter(|_| has_secret_ending(name));
    variable.or_else(setting).map(str::trim_start)
}

fn is_public(name: &str) -> bool {
    static NAMES: LazyLock<HashSet<&str>> =
        LazyLock::new(|| PUBLIC_SETTINGS.split(' ').chain(PUBLIC_VARIABLES).collect());
    NAMES.contains(name.trim_end_matches(|c: char| c.is_ascii_digit()))
}

fn is_secret_name(name: &str) -> bool {
    name.split('_').any(has_secret_ending)
}

/// For a name that may be a build setting's, such as `INFOPLIST_KEY_CFBundleName`.
fn has_secret_ending(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    SECRET_ENDINGS.iter().any(|ending| name.ends_with(ending))
}

/// Whether hiding `value` everywhere would hide a common word or a name, as with `AUTH_ENV=production`,
/// `CACHE_KEY=NetNewsWire` or `KEYCHAIN_PASSWORD=password`. A generated key is never made of words.
fn is_ordinary(name: &str, value: &str) -> bool {
    static WORDS: LazyLock<Regex> =
        LazyLock::new(|| pattern("^[A-Za-z]{1,24}([._ -][A-Za-z]{1,24})*$"));
    static PASSWORD: LazyLock<Regex> =
        LazyLock::new(|| pattern("PASSW|PASSPHRASE|(PASS|SECRET|TOKEN)$"));
    let name = name.to_ascii_uppercase();
    name.contains(&value.to_ascii_uppercase()) || WORDS.is_match(value) && !PASSWORD.is_match(&name)
}

fn add_secret(secrets: &mut Vec<String>, name: &str, value: &str) {
    let is_path = || value.starts_with('/') && std::path::Path::new(value).exists();
    if is_secret_name(name) && !is_ordinary(name, value) && !is_path() {
        secrets
            .extend(value.lines().filter(|line| line.len() >= MIN_SECRET_BYTES).map(String::from));
        secrets.sort_unstable_by(|a, b| (b.len(), b).cmp(&(a.len(), a)));
        secrets.dedup();
    }
}
