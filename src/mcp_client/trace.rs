//! `--trace`: a child's traffic, one timed line for each message.

use std::io::Write;
use std::path::Path;
use std::sync::{Arc, LazyLock};

use anyhow::{Context, Result};
use fs_err::os::unix::fs::OpenOptionsExt;
use regex::bytes::Regex;

use crate::os::clock;
use crate::text::byte_pattern;

/// What Xcode is told to type may be a password. This matches to the end of the JSON string that holds it.
static TYPED_TEXT: LazyLock<Regex> =
    LazyLock::new(|| byte_pattern(r#"(?-u)(keyboard kbd )(?:[^"\\]|\\.)*"#));

/// An app may print a password. This matches a console line in a reply's object, and in its copy as JSON text.
static CONSOLE_LINE: LazyLock<Regex> = LazyLock::new(|| {
    let in_object = r#"("content" ?: ?")(?:[^"\\]|\\.)*"#;
    let in_text = r#"(\\"content\\" ?: ?\\")(?:[^"\\]|\\[^"\\]|\\\\\\?.)*"#;
    byte_pattern(&format!("(?-u){in_object}|{in_text}"))
});

#[derive(Clone, Debug, Default)]
pub struct Trace(Option<Arc<fs_err::File>>);

impl Trace {
    pub fn open(path: Option<&Path>) -> Result<Self> {
        // Private, because the traffic holds source code.
        let open =
            |path| fs_err::OpenOptions::new().create(true).append(true).mode(0o600).open(path);
        Ok(Self(
            path.map(open).transpose().context("Cannot write the `--trace` file")?.map(Arc::new),
        ))
    }

    /// `direction` is `>` for what we sent, `<` for stdout and `!` for stderr.
    pub fn record(&self, direction: &str, line: &[u8]) {
        if let Some(file) = &self.0 {
            let stamp = format!("{:.3} {direction} ", clock::now());
            let is_console = memchr::memmem::find(line, b"launchSessionInfo").is_some();
            let hidden = if is_console { &CONSOLE_LINE } else { &TYPED_TEXT };
            let line = hidden.replace_all(line, &b"$1$2<hidden>"[..]);
            let _ =
                file.file().write_all(&[stamp.as_bytes(), line.trim_ascii_end(), b"\n"].concat());
        }
    }
}
