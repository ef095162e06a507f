//! Tells an action's effect from what the screen does by itself. An effect comes to rest, whereas a
//! timer, a ticker or a feed goes on changing.

use std::collections::HashSet;
use std::time::Duration;

use super::observer::Wait;
use super::outcome::{Effect, Stop};
use super::player::{EFFECT_TIMEOUT, Player};
use crate::backend::ui::screen::Screen;
use crate::backend::ui::screen::changes::{ChangeKind, Edit};
use crate::backend::ui::step::Verb;

/// The pauses between the reads of a watch, in milliseconds. They are uneven, since a spinner looks the
/// same after each full turn.
const SHORT_WATCH: &[u64] = &[300, 400, 600, 800, 1_000];
const LONG_WATCH: &[u64] = &[300, 400, 600, 1_000, 1_500, 2_300];
/// `Saving…` may become `Saved`, and then go away. What changes once more does so by itself.
const MAX_FURTHER_CHANGES: usize = 2;
const NO_EFFECT: &str = "nothing on the screen changed\nIt was not repeated. The control may be dead, its effect may be invisible, or the simulator may be dropping input.";
const ONLY_BY_ITSELF: &str = "nothing on the screen changed, except what goes on changing by itself\nIt was not repeated. If the step started that, an `expect` right after it can prove so.";

/// When a change was first seen.
#[derive(Clone, Copy, PartialEq)]
enum Onset {
    /// In the first read after the action, where a change of the screen's own rarely falls.
    Prompt,
    Late,
}

impl Player<'_> {
    pub(super) async fn await_effect(&mut self) -> Result<Effect, Stop> {
        let still_since = self.observer.still_since();
        if self.await_change(EFFECT_TIMEOUT).await? {
            return Ok(Effect::Seen);
        }
        let is_still = self.observer.still_since() == still_since
            && self.before.elements == self.observer.screen.elements;
        Ok(Effect::Unseen(if is_still { NO_EFFECT } else { ONLY_BY_ITSELF }.to_owned()))
    }

    /// Waits for the last action to change the screen, and for the screen to settle. `false` means that it
    /// never did. The step's own timeout replaces `limit`.
    pub(super) async fn await_change(&mut self, limit: Duration) -> Result<bool, Stop> {
        let mut wait = Wait::up_to(self.timeout.unwrap_or(limit));
        let (mut onset, [minute_before, _]) = (Onset::Prompt, self.observer.minutes());
        self.observer.read().await?;
        loop {
            // A clock ticks too rarely to be watched.
            if onset == Onset::Late || self.observer.minutes()[1] != minute_before {
                self.observer.ignore(&self.before, |edit| edit.is_clock_tick());
            }
            if self.observer.differs_from(&self.before) && self.is_effect(onset).await? {
                // An `expect` looks before it settles, so it also sees a message that is soon gone.
                if !matches!(self.next, Some(Verb::Expect(_))) {
                    self.observer.settle().await?;
                }
                return Ok(true);
            }
            if !self.observer.read_again(&mut wait).await? {
                return Ok(false);
            }
            onset = Onset::Late;
        }
    }

    /// Judges the change that the last read showed.
    async fn is_effect(&mut self, onset: Onset) -> Result<bool, Stop> {
        let (before, stillness) = (self.before.clone(), self.observer.stillness_before_change);
        let mut after = self.observer.screen.clone();
        let kind = self.observer.animated.change(&before, &after).map(|change| change.kind);
        if kind >= Some(ChangeKind::Layout) {
            self.observer.settle().await?;
            // A spinner that came and went is an effect too, but one read that listed nothing is not.
            let was_blank = !after.elements.iter().any(|each| each.is_listed());
            if was_blank || self.observer.differs_from(&before) {
                after = self.observer.screen.clone();
            }
        }
        let Some(change) = self.observer.animated.change(&before, &after) else { return Ok(false) };
        let is_touched = |edit: &Edit| {
            edit.kind > ChangeKind::Numbers
                && self.touched.is_some_and(|point| edit.element.frame.contains(point))
        };
        let has_target_answered = onset == Onset::Prompt && change.edits.iter().any(is_touched);
        // On a page that is known to change by itself, promptness shows little.
        let onset = if self.observer.is_restless { Onset::Late } else { onset };
        let pauses = if onset == Onset::Prompt { SHORT_WATCH } else { LONG_WATCH };
        let watch_time = Duration::from_millis(pauses.iter().sum());
        let is_evident = match (change.kind, onset) {
            (ChangeKind::Page, _) => {
                self.observer.animated.forget_places();
                self.observer.is_restless = false;
                self.steady.clear();
                true
            }
            (ChangeKind::State, _) | (ChangeKind::Layout, Onset::Prompt) => true,
            (ChangeKind::Numbers | ChangeKind::Layout, _) => stillness >= watch_time,
            // Earlier reads prove nothing of words, since a ticker comes round to the same ones.
            _ => false,
        };
        let changed: HashSet<u64> = change.edits.iter().map(Edit::key).collect();
        if is_evident
            || has_target_answered
            || !changed.is_disjoint(&self.steady)
            || self.next_step_decides()
        {
            return Ok(true);
        }
        // One read can miss words or symbols that have come round again.
        let is_one_read_enough = onset == Onset::Prompt
            && match change.kind {
                ChangeKind::Numbers => true,
                kind => kind == ChangeKind::Words && self.observer.began_still,
            };
        let whole_watch = [pauses.iter().sum()];
        let first_pauses = if is_one_read_enough { &whole_watch } else { pauses };
        self.comes_to_rest(&after, changed, change.kind, first_pauses, pauses).await
    }

    /// Watches the elements that `changed`, and starts over whenever one changes again. Those that never rest
    /// are ignored from then on.
    async fn comes_to_rest(
        &mut self,
        after: &Screen,
        changed: HashSet<u64>,
        kind: ChangeKind,
        mut pauses: &[u64],
        later_pauses: &[u64],
    ) -> Result<bool, Stop> {
        let mut restless = HashSet::new();
        for _ in 0..=MAX_FURTHER_CHANGES {
            let again = self.watch(&changed, kind, pauses).await?;
            if again.is_empty() {
                self.steady.extend(changed.difference(&restless));
                return Ok(true);
            }
            restless.extend(again);
            pauses = later_pauses;
        }
        // The row that a feed added rests too, while the feed adds others.
        let is_own =
            |edit: &Edit| edit.kind == ChangeKind::Layout || restless.contains(&edit.key());
        self.observer.ignore(after, is_own);
        self.observer.animated.add_between(&self.before, after, is_own);
        Ok(self.observer.animated.differ(&self.before, after))
    }

    /// Returns the keys of what continued the change, as soon as anything does.
    async fn watch(
        &mut self,
        changed: &HashSet<u64>,
        kind: ChangeKind,
        pauses: &[u64],
    ) -> Result<Vec<u64>, Stop> {
        for &pause in pauses {
            let previous = self.observer.screen.clone();
            self.observer.sleep(Duration::from_millis(pause)).await?;
            self.observer.read().await?;
            let change = self.observer.animated.change(&previous, &self.observer.screen);
            let Some(change) = change else { continue };
            if change.kind >= ChangeKind::State || self.next_step_decides() {
                break;
            }
            let continues = |edit: &&Edit| {
                changed.contains(&edit.key()) || edit.kind.min(kind) == ChangeKind::Layout
            };
            let again = Vec::from_iter(change.edits.iter().filter(continues).map(Edit::key));
            if !again.is_empty() {
                return Ok(again);
            }
        }
        Ok(Vec::new())
    }

    /// Whether the next step is an expectation that only an effect can meet, or its target has just appeared.
    /// A watch could outlast the message that it looks for.
    fn next_step_decides(&self) -> bool {
        match &self.next {
            Some(next @ (Verb::Expect(_) | Verb::ExpectGone(_))) => self.was_unmet(next),
            Some(next) => next.title().1.is_some_and(|target| {
                !self.is_visible(target, &self.before)
                    && self.is_visible(target, &self.observer.screen)
            }),
            None => false,
        }
    }
}
