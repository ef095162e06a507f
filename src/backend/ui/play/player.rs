//! What the steps of one call share, and the acting that they all do.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use super::observer::{Observer, Wait};
use super::outcome::Stop;
use crate::apple::simctl::Simulator;
use crate::backend::ui::driver::Input;
use crate::backend::ui::screen::aim::{self, Direction};
use crate::backend::ui::screen::refs::Shown;
use crate::backend::ui::screen::{Point, Rect, Screen};
use crate::backend::ui::secrets::Secrets;
use crate::backend::ui::step::Verb;

/// How long a step waits for its target, unless it has a timeout.
pub const TARGET_TIMEOUT: Duration = Duration::from_secs(5);
/// How long an action gets to show an effect, unless its step has a timeout.
pub const EFFECT_TIMEOUT: Duration = Duration::from_secs(3);
/// A list follows the finger at once.
const SCROLL_TIMEOUT: Duration = Duration::from_secs(1);

pub struct Player<'a> {
    pub observer: Observer<'a>,
    pub(super) simulator: &'a Simulator,
    /// The screen that refs point into.
    pub(super) shown: &'a Shown,
    pub(super) secrets: &'a Secrets,
    /// The current step's own limit on waiting.
    pub(super) timeout: Option<Duration>,
    /// The screen just before the last action.
    pub(super) before: Arc<Screen>,
    /// The last such screen that had no keyboard.
    pub(super) before_keyboard: Arc<Screen>,
    /// The field that the last step tapped, as an index into `before`.
    pub(super) tapped_field: Option<usize>,
    /// Where the last action touched the screen, if it was a tap.
    pub(super) touched: Option<Point>,
    /// What the step after the current one does.
    pub(super) next: Option<Verb>,
    /// The keys of the elements that an earlier step changed, and that then kept still.
    pub(super) steady: HashSet<u64>,
}

impl<'a> Player<'a> {
    pub fn new(
        observer: Observer<'a>,
        simulator: &'a Simulator,
        shown: &'a Shown,
        secrets: &'a Secrets,
    ) -> Self {
        Self {
            observer,
            simulator,
            shown,
            secrets,
            timeout: None,
            before: Arc::default(),
            before_keyboard: Arc::default(),
            tapped_field: None,
            touched: None,
            next: None,
            steady: HashSet::new(),
        }
    }

    /// Returns whether anything moved.
    pub(super) async fn swipe(&mut self, area: Rect, direction: Direction) -> Result<bool, Stop> {
        let (from, to) = aim::swipe(&self.observer.screen, area, direction);
        self.act(Input::Swipe(from, to)).await?;
        // The next step says nothing of one swipe among several.
        let next = self.next.take();
        let has_moved = self.await_change(SCROLL_TIMEOUT).await;
        self.next = next;
        has_moved
    }

    pub(super) async fn act(&mut self, input: Input<'_>) -> Result<(), Stop> {
        self.note_screen_before().await?;
        if let Input::Touch(point, _) = input {
            self.touched = Some(point);
        }
        self.observer.send(input).await
    }

    pub(super) async fn note_screen_before(&mut self) -> Result<(), Stop> {
        self.observer.settle().await?;
        (self.before, self.touched) = (self.observer.screen.clone(), None);
        if self.before.keyboard().is_none() {
            self.before_keyboard = self.before.clone();
        }
        Ok(())
    }

    /// Waits for a screen whose values are as wanted, for as long as an effect may take.
    pub(super) async fn await_screen(
        &mut self,
        is_done: impl Fn(&Screen) -> bool,
    ) -> Result<(), Stop> {
        let mut wait = Wait::up_to(self.timeout.unwrap_or(EFFECT_TIMEOUT));
        self.observer.read().await?;
        while !is_done(&self.observer.screen) && self.observer.read_again(&mut wait).await? {}
        self.observer.settle_if_moved(&self.before).await
    }

    pub(super) fn target_wait(&self) -> Wait {
        Wait::up_to(self.timeout.unwrap_or(TARGET_TIMEOUT))
    }
}
