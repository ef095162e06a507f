//! From bytes to lines, without what terminals and CI systems add to them.

use std::borrow::Cow;

use bstr::ByteSlice;

use crate::text;

/// Only the start and the end of a longer line are read. The start holds the longest command line
/// that macOS allows, with its quotes, so no `-only-testing` argument is lost.
const HEAD_BYTES: usize = 2 << 20;
const TAIL_BYTES: usize = 16 << 10;
/// How far into a line to look for a time stamp or a process name.
const STAMP_BYTES: usize = 160;
const NO_BREAK_SPACE: char = '\u{a0}';

/// Cuts a stream at LF, CRLF and bare CR, in the same places however it arrives.
#[derive(Debug, Default)]
pub struct Splitter {
    partial: Vec<u8>,
    is_after_return: bool,
}

impl Splitter {
    pub fn feed(&mut self, chunk: &[u8], mut on_line: impl FnMut(&[u8])) {
        let mut start = 0;
        for end in memchr::memchr2_iter(b'\n', b'\r', chunk) {
            let line = &chunk[start..end];
            start = end + 1;
            let is_return = chunk[end] == b'\r';
            let was_return = std::mem::replace(&mut self.is_after_return, is_return);
            if self.partial.is_empty() && line.len() <= HEAD_BYTES {
                if !(was_return && line.is_empty()) {
                    on_line(line);
                }
            } else {
                self.hold(line);
                self.flush(&mut on_line);
            }
        }
        self.hold(&chunk[start..]);
    }

    /// Passes on the buffered line, which no line break has ended.
    pub fn flush(&mut self, mut on_line: impl FnMut(&[u8])) {
        self.drop_middle();
        on_line(&self.partial);
        self.partial.clear();
    }

    fn hold(&mut self, bytes: &[u8]) {
        for piece in bytes.chunks(HEAD_BYTES) {
            self.partial.extend_from_slice(piece);
            if self.partial.len() > 4 * HEAD_BYTES {
                self.drop_middle();
            }
        }
    }

    fn drop_middle(&mut self) {
        if self.partial.len() > HEAD_BYTES + TAIL_BYTES {
            self.partial.drain(HEAD_BYTES..self.partial.len() - TAIL_BYTES);
        }
    }
}

/// The line as text, without escape sequences.
pub fn decode(mut bytes: &[u8]) -> Cow<'_, str> {
    // Buildkite's time stamp is an escape sequence with a non-standard terminator.
    if bytes.starts_with(b"\x1b_bk;")
        && let Some(end) = memchr::memchr(0x07, bytes)
    {
        bytes = &bytes[end + 1..];
    }
    let mut line = bytes.to_str_lossy();
    // A line copied from a web page has only no-break spaces. One in a line with ordinary spaces is kept,
    // since it may be why a test failed.
    if !bytes.trim_ascii_start().contains(&b' ') && line.contains(NO_BREAK_SPACE) {
        line = line.replace(NO_BREAK_SPACE, " ").into();
    }
    match memchr::memchr(0x1b, bytes) {
        Some(_) => text::printable(&line).into_owned().into(),
        None => line,
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Line<'a> {
    /// With its indentation, and without stamps.
    pub text: &'a str,
    /// The program that wrote it through the system's log, as in `… Shop[41:7] text`.
    pub process: Option<&'a str>,
}

impl<'a> Line<'a> {
    pub fn new(line: &'a str) -> Self {
        let mut text = without_job(line.trim_end()).trim_start_matches('\u{feff}');
        let mut process = None;
        while let Some(rest) = without_time(text) {
            text = rest;
            if let Some((name, rest)) = split_process(text) {
                (process, text) = (Some(name), rest);
                break;
            }
        }
        // fastlane puts `▸` before a command's output, and xcpretty before each step.
        while let Some(rest) = text.strip_prefix('▸') {
            text = rest.strip_prefix(' ').unwrap_or(rest);
            if let Some(rest) = without_time(text)
                && let Some((name, rest)) = split_process(rest)
            {
                (process, text) = (Some(name), rest);
            }
        }
        Self { text, process }
    }
}

/// `gh run view --log` puts the job and the step, each ended by a tab, before the time.
fn without_job(line: &str) -> &str {
    let head = &line.as_bytes()[..line.len().min(STAMP_BYTES)];
    let Some(tab) = memchr::memchr_iter(b'\t', head).nth(1) else {
        return line;
    };
    let rest = line[tab + 1..].trim_start_matches('\u{feff}');
    if has_shape(rest, "0000-00-00T") { rest } else { line }
}

/// What follows a leading time, such as `2026-01-09T15:47:28.1Z ` or `[15:47:28]: `.
fn without_time(line: &str) -> Option<&str> {
    let rest = match line.as_bytes().first()? {
        b'0'..=b'9' => line,
        b'[' => &line[1..],
        b'#' => return without_docker_step(line),
        b'I' | b'D' | b'W' | b'E' => ["INFO [", "DEBUG [", "WARN [", "ERROR ["]
            .iter()
            .find_map(|level| line.strip_prefix(level))?,
        _ => return None,
    };
    let has_date = has_shape(rest, "0000-00-00T") || has_shape(rest, "0000-00-00 ");
    let time = if has_date { &rest[11..] } else { rest };
    if !has_shape(time, "00:00:00") {
        return None;
    }
    let rest = time
        .trim_start_matches(|c| matches!(c, '0'..='9' | ':' | '.' | ',' | '+' | '-' | 'Z' | ']'));
    if rest.is_empty() {
        return Some(rest);
    }
    let rest = rest.strip_prefix([' ', '\t'])?;
    // GitLab numbers its streams, and Jenkins leaves two spaces.
    Some(match rest.as_bytes() {
        [b'0', b'0'..=b'9', b'O' | b'E', b' ' | b'+', ..] => &rest[4..],
        [b' ', next, ..] if *next != b' ' && !has_date => &rest[1..],
        _ => rest,
    })
}

/// `docker build` puts the step and its seconds first: `#9 20.11 text`.
fn without_docker_step(line: &str) -> Option<&str> {
    let (step, rest) = line.strip_prefix('#')?.split_once(' ')?;
    let (seconds, text) = rest.split_once(' ').unwrap_or((rest, ""));
    (step.parse::<u16>().is_ok() && seconds.contains('.') && seconds.parse::<f32>().is_ok())
        .then_some(text)
}

/// `Shop[41:7] text`.
fn split_process(line: &str) -> Option<(&str, &str)> {
    let head = &line.as_bytes()[..line.len().min(STAMP_BYTES)];
    let (name, rest) = line.split_at(memchr::memchr(b'[', head)?);
    let (ids, text) = rest[1..].split_once(']')?;
    let (process, thread) = ids.split_once(':')?;
    let is_id = |id: &str| !id.is_empty() && id.bytes().all(|byte| byte.is_ascii_hexdigit());
    (is_id(process) && is_id(thread) && !name.is_empty() && !name.contains(':'))
        .then(|| (name, text.trim_start()))
}

/// Whether `text` starts like `shape`, in which `0` stands for any digit.
fn has_shape(text: &str, shape: &str) -> bool {
    let fits = |(byte, wanted): (u8, u8)| byte == wanted || wanted == b'0' && byte.is_ascii_digit();
    text.len() >= shape.len() && text.bytes().zip(shape.bytes()).all(fits)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stamps_go_and_indentation_stays() {
        for stamp in [
            "",
            "\u{feff}",
            "2026-01-09T15:47:28.1234567Z ",
            "build\tRun tests\t\u{feff}2026-01-09T15:47:28.1234567Z ",
            "2026-01-09T15:47:28.123456Z 01O ",
            "[2026-01-09T15:47:28.123Z] ",
            "2026-01-09 15:47:28 ",
            "15:47:28 ",
            "#9 20.11 ",
            "[15:47:28]: ▸ ",
            "INFO [2026-01-09 15:47:28.12]: ▸ ",
            "2026-01-09T15:47:28.1Z [15:47:28]: \x1b[35m▸ ",
            "\x1b_bk;t=1767973648123\x07",
        ] {
            for text in ["error: no", "    cd /a", "\tA.b()"] {
                let stamped = format!("{stamp}{text}");
                let decoded = decode(stamped.as_bytes());
                assert_eq!(Line::new(&decoded), Line { text, process: None }, "{stamped}");
            }
        }
    }

    #[test]
    fn no_break_spaces_stay_only_beside_ordinary_ones() {
        assert_eq!(decode("  clang:\u{a0}error:\u{a0}no".as_bytes()), "  clang: error: no");
        let failure = "(\"12\u{a0}€\") is not equal to (\"12 €\")";
        assert_eq!(decode(failure.as_bytes()), failure);
    }

    #[test]
    fn the_system_log_names_its_writer() {
        let line = Line::new("[15:48:35]: ▸ 2026-01-09 15:48:35.8+0100 My App[96:15] error: no");
        assert_eq!((line.process, line.text), (Some("My App"), "error: no"));
    }

    #[test]
    fn an_endless_line_keeps_both_ends() {
        let mut splitter = Splitter::default();
        let mut lines = Vec::new();
        for chunk in [&b"start"[..], &vec![b'x'; 5 * HEAD_BYTES], b"end\r", b"\nnext\n"] {
            splitter.feed(chunk, |line| lines.push(line.to_vec()));
        }
        assert!(lines[0].starts_with(b"start") && lines[0].ends_with(b"end"));
        assert_eq!(lines[0].len(), HEAD_BYTES + TAIL_BYTES);
        assert_eq!(lines[1..], [b"next"]);
    }
}
