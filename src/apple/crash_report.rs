//! The `.ips` crash reports of iOS 15, macOS 12 and later: a line of JSON, then the report as JSON.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use crate::model::Diagnostic;
use crate::os::{cache, file};
use crate::text;

pub const MAX_BYTES: u64 = 16 << 20;
const OWN_FRAMES: usize = 5;
const SYSTEM_FRAMES: usize = 3;
const REASON_LINES: usize = 3;
const CRASH: &str = "309";
const SIMULATOR_PLATFORMS: [u32; 4] = [7, 8, 9, 12];

#[derive(Debug)]
pub struct CrashReport {
    pub process: String,
    pub pid: Option<i32>,
    pub version: Option<String>,
    /// `iPhone16,1 (iPhone OS 18.2)`, or `a simulator on macOS 15.5`.
    pub device: Option<String>,
    /// `2025-10-08 10:11:14 -0500`.
    pub time: Option<String>,
    /// Whether a test bundle was loaded into the process.
    pub hosts_tests: bool,
    bundle_id: Option<String>,
    /// `EXC_BREAKPOINT (SIGTRAP)`.
    exception: String,
    /// The most informative first. Many reports have none.
    reasons: Vec<String>,
    /// The app's own top frames, or the system's if it has none.
    frames: Vec<Frame>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Header {
    bug_type: String,
    name: Option<String>,
    app_version: Option<String>,
    #[serde(rename = "bundleID")]
    bundle_id: Option<String>,
    platform: Option<u32>,
    os_version: Option<String>,
    timestamp: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Body {
    pid: Option<i32>,
    proc_name: Option<String>,
    proc_path: String,
    model_code: Option<String>,
    exception: Exception,
    exception_reason: ExceptionReason,
    termination: Termination,
    /// Messages that libraries left, by library.
    asi: BTreeMap<String, Vec<String>>,
    last_exception_backtrace: Vec<Frame>,
    faulting_thread: usize,
    threads: Vec<Thread>,
    used_images: Vec<Image>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Exception {
    r#type: Option<String>,
    signal: Option<String>,
    subtype: Option<String>,
    message: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ExceptionReason {
    name: Option<String>,
    composed_message: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Termination {
    namespace: String,
    indicator: Option<String>,
    reasons: Vec<String>,
    details: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Thread {
    frames: Vec<Frame>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Frame {
    image_index: Option<usize>,
    image_offset: u64,
    symbol: Option<String>,
    source_file: Option<String>,
    source_line: Option<u32>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Image {
    path: String,
}

/// The crash of process `pid` on this Mac, if one was reported after `since`.
pub fn find(pid: i32, since: SystemTime) -> Option<Diagnostic> {
    let folder = cache::home()?.join("Library/Logs/DiagnosticReports");
    let is_candidate =
        |path: &PathBuf| file::has_extension(path, "ips") && file::modified(path) >= Some(since);
    file::entries(folder).filter(is_candidate).find_map(|path| {
        let report = CrashReport::read(&path).ok().filter(|report| report.pid == Some(pid))?;
        let mut error = report.error();
        error.notes.push(format!("Crash report: {}", path.display()));
        Some(error)
    })
}

/// Whether a file that begins with `opening` is a diagnostic report of any kind or age.
pub fn is_report(opening: &[u8]) -> bool {
    let opening = String::from_utf8_lossy(opening);
    let start = opening.trim_start_matches('\u{feff}').trim_start();
    start.starts_with('{') && start.contains("\"bug_type\"")
        || start.starts_with("-----") && start.contains("Translated Report")
        || ["Incident Identifier:", "Process:  "].iter().any(|field| start.starts_with(field))
}

impl CrashReport {
    pub fn read(path: &Path) -> Result<Self> {
        Self::parse(&file::read_within(path, MAX_BYTES)?)
    }

    pub fn parse(bytes: &[u8]) -> Result<Self> {
        const TEXT: &str = "it is in the older text format, which is meant to be read as it is";
        ensure!(bytes.len() as u64 <= MAX_BYTES, "it is larger than the limit of 16 MB");
        let text = String::from_utf8_lossy(bytes);
        // Console puts a translation before the report, and some apps put text after it.
        let json = text.split_once("\nFull Report").map_or(&*text, |(_, report)| report);
        let json = json.trim_start_matches(|c: char| c.is_whitespace() || "-\u{feff}".contains(c));
        ensure!(!json.is_empty(), "it is empty");
        ensure!(json.starts_with('{'), TEXT);
        let mut values = serde_json::Deserializer::from_str(json);
        let header = Header::deserialize(&mut values).context("its first line is damaged")?;
        ensure!(header.bug_type != "109", TEXT);
        ensure!(
            header.bug_type == CRASH || header.bug_type.is_empty(),
            "it records no crash, but a diagnostic of type {}",
            text::shorten(&header.bug_type, 20)
        );
        let body = Body::deserialize(&mut values).context("it is cut short or damaged")?;
        let Exception { r#type, signal, .. } = &body.exception;
        let exception = match (r#type, signal) {
            (Some(kind), Some(signal)) => format!("{kind} ({signal})"),
            _ => r#type.clone().or(signal.clone()).context("it names no exception")?,
        };
        let short = |text: String| text::shorten(&text, 100).into_owned();
        let os = header.os_version.as_deref().map(|os| os.split(" (").next().unwrap_or(os));
        let is_simulator = header.platform.is_some_and(|id| SIMULATOR_PLATFORMS.contains(&id));
        let device = os.map(|os| match &body.model_code {
            _ if is_simulator => format!("a simulator on {os}"),
            Some(model) => format!("{model} ({os})"),
            None => os.to_owned(),
        });
        Ok(Self {
            exception,
            reasons: body.reasons(),
            frames: body.top_frames(),
            hosts_tests: body.used_images.iter().any(|image| image.path.contains(".xctest/")),
            pid: body.pid,
            process: short(body.proc_name.or(header.name).unwrap_or_else(|| "The app".to_owned())),
            version: header.app_version.filter(|version| !version.is_empty()).map(short),
            device: device.map(short),
            time: header.timestamp.map(|time| short(time.replacen(".00 ", " ", 1))),
            bundle_id: header.bundle_id,
        })
    }

    pub fn is_named_in(&self, message: &str) -> bool {
        [Some(&self.process), self.bundle_id.as_ref()]
            .into_iter()
            .flatten()
            .any(|name| message.contains(name))
    }

    /// The exception and its reason, at the app's top frame, with the frames as notes.
    pub fn error(&self) -> Diagnostic {
        let mut reasons =
            self.reasons.iter().map(|reason| text::shorten(reason, 2_000).into_owned());
        let place = self.frames.iter().find_map(Frame::place);
        // Swift begins its message with the place.
        let prefix = place.map(|(file, line)| format!("{file}:{line}: "));
        let message = match reasons.next() {
            Some(reason) => {
                let parts = prefix.and_then(|prefix| reason.split_once(&prefix));
                format!("{}: {}", self.exception, parts.map_or(&*reason, |(_, rest)| rest))
            }
            None => self.exception.clone(),
        };
        let frames = self.frames.iter().map(|frame| {
            let symbol = text::shorten(frame.symbol.as_deref().unwrap_or_default(), 300);
            match frame.place() {
                Some((file, line)) => format!("in {symbol} ({file}:{line})"),
                None => format!("in {symbol}"),
            }
        });
        Diagnostic {
            file: place.map(|(file, _)| file.to_owned()),
            line: place.map(|(_, line)| line),
            notes: reasons.take(REASON_LINES - 1).chain(frames).collect(),
            ..Diagnostic::unlocated(message)
        }
    }

    pub fn has_reason(&self) -> bool {
        self.reasons.iter().any(|reason| reason != "abort() called")
    }
}

impl Body {
    fn backtrace(&self) -> &[Frame] {
        match self.threads.get(self.faulting_thread) {
            Some(thread) if self.last_exception_backtrace.is_empty() => &thread.frames,
            _ => &self.last_exception_backtrace,
        }
    }

    fn reasons(&self) -> Vec<String> {
        let ExceptionReason { name, composed_message } = &self.exception_reason;
        let thrown = [name.as_deref(), composed_message.as_deref()].into_iter().flatten();
        let mut reasons = vec![thrown.collect::<Vec<_>>().join(": ")];
        let (fatal, other): (Vec<_>, Vec<_>) = self.asi.iter().partition(|(library, messages)| {
            library.starts_with("libswift") || messages.iter().any(|text| text.starts_with("*** "))
        });
        reasons.extend(fatal.into_iter().flat_map(|(_, messages)| messages.clone()));
        // Swift's checks, such as that for overflow, leave their message as the name of a frame.
        let symbols = self.backtrace().iter().filter_map(|frame| frame.symbol.clone());
        reasons.extend(symbols.take(3).find(|symbol| symbol.starts_with("Swift runtime failure")));
        reasons.extend(self.termination.reasons.iter().cloned());
        reasons.extend(self.exception.message.iter().chain(&self.exception.subtype).cloned());
        reasons
            .extend(self.termination.details.iter().filter(|text| !text.starts_with('(')).cloned());
        if self.termination.namespace != "SIGNAL" {
            reasons.extend(self.termination.indicator.clone());
        }
        reasons.extend(other.into_iter().flat_map(|(_, messages)| messages.clone()));
        reasons
            .iter()
            .map(|reason| reason.trim().to_owned())
            .filter(|reason| !reason.is_empty())
            .collect()
    }

    fn top_frames(&self) -> Vec<Frame> {
        // dyld stops a process before any of its code has run.
        if self.termination.namespace == "DYLD" {
            return Vec::new();
        }
        let image = |frame: &Frame| {
            frame
                .image_index
                .and_then(|index| self.used_images.get(index))
                .map_or("", |image| &image.path)
        };
        let own_images: Vec<bool> =
            self.used_images.iter().map(|image| self.is_own(&image.path)).collect();
        let is_own = |frame: &&Frame| {
            let is_generated = frame.source_file.as_ref().is_some_and(|file| file.ends_with('>'));
            let is_in_app =
                frame.image_index.and_then(|index| own_images.get(index)) == Some(&true);
            // A package built as a framework lies outside the app, but only own code has lines.
            !is_generated && (is_in_app || frame.place().is_some())
        };
        let mut seen = HashSet::new();
        let own = self.backtrace().iter().filter(is_own).filter(|&frame| seen.insert(frame));
        let mut frames: Vec<Frame> = own.take(OWN_FRAMES).cloned().collect();
        if frames.is_empty() {
            frames = self.backtrace().iter().take(SYSTEM_FRAMES).cloned().collect();
        }
        for frame in &mut frames {
            let name = image(frame).rsplit('/').next().filter(|name| !name.is_empty());
            let address = format!("{} + {:#x}", name.unwrap_or("unknown code"), frame.image_offset);
            frame.symbol.get_or_insert(address);
        }
        frames
    }

    /// Paths are partly masked, so an image is matched by the name of the `.app` that it lies in.
    fn is_own(&self, image: &str) -> bool {
        let name = image.rsplit('/').next().unwrap_or_default();
        // Xcode copies its test frameworks into the app.
        let is_apples =
            ["XCT", "XCUI", "libXCTest", "libswift"].iter().any(|lead| name.starts_with(lead))
                || name == "Testing"
                || image.contains("/Contents/Developer/");
        let app = text::shorten(&self.proc_path, 1_024);
        let app = app.rsplit('/').find(|part| part.ends_with(".app"));
        let is_in_app = image.split('/').any(|part| Some(part) == app || part.ends_with(".xctest"));
        !is_apples && (is_in_app || !image.is_empty() && image == self.proc_path)
    }
}

impl Frame {
    fn place(&self) -> Option<(&str, u32)> {
        let file = self.source_file.as_deref().filter(|file| !file.ends_with('>'));
        file.zip(self.source_line.filter(|&line| line > 0))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn report(mut body: Value) -> String {
        body["procPath"] = json!("/private/var/containers/*/Shop.app/Shop");
        body["exception"] = json!({"type": "EXC_CRASH", "signal": "SIGABRT"});
        body["usedImages"] = json!([
            {"path": "/Applications/Xcode.app/Contents/Developer/usr/lib/libA.dylib"},
            {"path": "/private/var/containers/*/Shop.app/Shop"},
            {"path": "/private/var/containers/*/Shop.app/Frameworks/XCTestCore.framework/XCTestCore"},
            {},
        ]);
        format!("{}\n{body:#}\n", json!({"bug_type": "309", "name": "Shop"}))
    }

    fn lines(text: &str) -> Vec<String> {
        let error = CrashReport::parse(text.as_bytes()).unwrap().error();
        [error.message].into_iter().chain(error.notes).collect()
    }

    #[test]
    fn a_release_build_gives_its_exception_and_its_own_addresses_however_it_was_saved() {
        let frames =
            [0, 2, 1, 3, 99].map(|image| json!({"imageIndex": image, "imageOffset": 4096}));
        let text = report(json!({
            "exceptionReason": {"name": "NSRangeException", "composed_message": "index 3 beyond bounds"},
            "lastExceptionBacktrace": frames,
        }));
        let expected =
            ["EXC_CRASH (SIGABRT): NSRangeException: index 3 beyond bounds", "in Shop + 0x1000"];
        let translated =
            format!("-----\nTranslated Report\n{{\n-----\nFull Report\n-----\n\n{text}");
        for text in [&text, &format!("\u{feff}{}", text.replace('\n', "\r\n")), &translated] {
            assert!(is_report(text.as_bytes()));
            assert_eq!(lines(text), expected);
        }
    }

    #[test]
    fn a_failed_check_of_swift_is_the_reason_and_no_frame() {
        let frames = json!([
            {"imageIndex": 1, "symbol": "Swift runtime failure: arithmetic overflow", "sourceFile": "/<compiler-generated>"},
            {"imageIndex": 1, "symbol": "Cart.total", "sourceFile": "Cart.swift", "sourceLine": 13},
        ]);
        assert_eq!(
            lines(&report(json!({"threads": [{"frames": frames}]}))),
            [
                "EXC_CRASH (SIGABRT): Swift runtime failure: arithmetic overflow",
                "in Cart.total (Cart.swift:13)"
            ]
        );
    }

    #[test]
    fn what_is_no_whole_crash_report_says_so() {
        let whole = report(json!({}));
        for (text, expected) in [
            (&whole[..whole.len() / 2], "cut short"),
            ("{\"bug_type\":\"298\"}\n{}", "type 298"),
            ("{\"bug_type\":\"109\"}\nIncident Identifier: 1", "older text format"),
            ("", "empty"),
        ] {
            let error = CrashReport::parse(text.as_bytes()).unwrap_err().to_string();
            assert!(error.contains(expected), "{error}");
        }
    }
}
