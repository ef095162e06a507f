//! Text that was typed into a secure field, or into no field that we could see. It stays in memory, to be
//! masked wherever the app shows or prints it. Other processes get only its fingerprint.

use std::collections::HashSet;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::fingerprint::Fingerprint;
use super::screen::Screen;
use super::screen::wording::folded;
use crate::backend::app::console::{self, MASK};
use crate::backend::app::record::AppRecord;
use crate::history;
use crate::os::cache::JsonFile;

/// A shorter secret occurs in other words by chance, so it is masked only where it stands alone.
const MIN_CHARS_WITHIN_WORDS: usize = 4;
/// Searching for a fingerprint takes time in proportion to its length.
const MAX_FINGERPRINTED_BYTES: usize = 256;
const MAX_STORED: usize = 20;

#[derive(Default)]
pub struct Secrets {
    typed: Mutex<Vec<Secret>>,
    /// What this process typed since it last stored its fingerprints.
    unstored: Mutex<Vec<Fingerprint>>,
    /// What other processes typed.
    recalled: Mutex<Vec<Fingerprint>>,
}

struct Secret {
    text: String,
    folded: String,
    /// It may have gone into a plain field, where iOS can change its capitals or quotes.
    may_be_altered: bool,
    /// Texts that held it before it was typed. To mask the label `Password` would give it away.
    earlier_texts: HashSet<String>,
}

#[derive(PartialEq, Serialize, Deserialize)]
struct Stored {
    /// The app that it was typed into, if the driver told.
    pid: Option<i32>,
    fingerprint: Fingerprint,
}

impl Secrets {
    /// `before` is the screen before `text` was typed.
    pub fn add(&self, text: &str, before: &Screen, may_be_altered: bool) {
        let mut typed = self.typed.lock();
        for line in text.lines() {
            let secret = folded(line);
            if secret.is_empty() {
                continue;
            }
            if let Some(known) = typed.iter_mut().find(|known| known.text == line) {
                known.may_be_altered |= may_be_altered;
            } else {
                let texts = before.elements.iter().flat_map(|each| {
                    [&each.label, &each.identifier, &each.value, &each.placeholder]
                });
                let earlier_texts =
                    texts.filter(|text| folded(text).contains(&secret)).cloned().collect();
                typed.push(Secret {
                    text: line.to_owned(),
                    folded: secret,
                    may_be_altered,
                    earlier_texts,
                });
            }
            if typed.iter().any(|known| known.text == line && known.can_have_fingerprint()) {
                self.unstored.lock().push(Fingerprint::of(line));
            }
        }
    }

    /// Stores the fingerprints of what was typed into the app with this `pid`.
    pub fn store(&self, udid: &str, pid: Option<i32>) {
        let unstored = std::mem::take(&mut *self.unstored.lock());
        if unstored.is_empty() {
            return;
        }
        let mut stored: Vec<Stored> = stored_file(udid).load().unwrap_or_default();
        for new in unstored.into_iter().map(|fingerprint| Stored { pid, fingerprint }) {
            stored.retain(|old| *old != new);
            stored.push(new);
        }
        let newest = &stored[stored.len().saturating_sub(MAX_STORED)..];
        let _ = stored_file(udid).store(&newest);
    }

    /// From now on, also masks what other processes typed into the apps whose pid `is_wanted`.
    pub fn recall(&self, udid: &str, is_wanted: impl Fn(i32) -> bool) {
        let own = Vec::from_iter(self.typed.lock().iter().map(|each| Fingerprint::of(&each.text)));
        let mut recalled = self.recalled.lock();
        for Stored { pid, fingerprint } in stored_file(udid).load::<Vec<_>>().unwrap_or_default() {
            let is_known = own.contains(&fingerprint) || recalled.contains(&fingerprint);
            if !is_known && pid.is_none_or(&is_wanted) {
                recalled.push(fingerprint);
            }
        }
    }

    /// Masks the `lines` that `app` printed.
    pub async fn mask_console(&self, app: Option<&AppRecord>, lines: &mut [String]) {
        if let Some(app) = app {
            self.recall(&app.udid, |pid| pid == app.pid);
        }
        self.erase_from_console(app).await;
        lines.iter_mut().for_each(|line| self.mask(line));
    }

    /// Overwrites what this process typed wherever it is in the console files of `app`.
    pub async fn erase_from_console(&self, app: Option<&AppRecord>) {
        let texts = Vec::from_iter(
            (self.typed.lock().iter().filter(|each| each.is_long())).map(|each| each.text.clone()),
        );
        let folder = app.and_then(|app| history::job_folder(app.launch_job?).ok());
        if let Some(folder) = folder.filter(|_| !texts.is_empty()) {
            let _ = tokio::task::spawn_blocking(move || console::erase(&folder, &texts)).await;
        }
    }

    pub fn mask(&self, text: &mut String) {
        for secret in self.typed.lock().iter() {
            if text.is_empty() || secret.earlier_texts.contains(text) {
                continue;
            }
            let is_left = if secret.is_long() {
                *text = text.replace(&secret.text, MASK);
                secret.may_be_altered && folded(text).contains(&secret.folded)
            } else {
                folded(text) == secret.folded
            };
            if is_left {
                MASK.clone_into(text);
            }
        }
        for fingerprint in self.recalled.lock().iter() {
            for range in fingerprint.find_in(text).into_iter().rev() {
                text.replace_range(range, MASK);
            }
        }
    }

    pub fn masked(&self, screen: &Screen) -> Screen {
        let mut screen = screen.clone();
        for each in &mut screen.elements {
            for text in
                [&mut each.label, &mut each.identifier, &mut each.value, &mut each.placeholder]
            {
                self.mask(text);
            }
        }
        screen
    }
}

impl Secret {
    fn is_long(&self) -> bool {
        self.folded.chars().count() >= MIN_CHARS_WITHIN_WORDS
    }

    /// A fingerprint would single out a short secret, and would mask the earlier texts too.
    fn can_have_fingerprint(&self) -> bool {
        self.is_long()
            && self.text.len() <= MAX_FINGERPRINTED_BYTES
            && !self.earlier_texts.iter().any(|text| text.contains(&self.text))
    }
}

fn stored_file(udid: &str) -> JsonFile {
    JsonFile::new("ui-1", format!("{udid}.masks.json"))
}
