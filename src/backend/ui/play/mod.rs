//! Plays steps. Each waits for its target, acts once, and passes only when its effect was seen.

mod effect;
mod locate;
mod observer;
mod outcome;
mod player;
mod read_back;
mod typing;
mod values;

use super::driver::Input;
use super::screen::aim::Direction;
use super::screen::target::{Purpose, Target};
use super::screen::{Role, Screen};
use super::step::{Step, Verb};
use crate::text;
pub use observer::Observer;
use outcome::Effect;
pub use outcome::Stop;
pub use player::Player;

const MAX_SWIPES: usize = 100;

impl Player<'_> {
    /// `on_step` is told the index of each step as it begins. An error has the index of the step at fault.
    pub async fn play(
        &mut self,
        steps: &[Step],
        on_step: impl Fn(usize),
    ) -> Result<(), (usize, Stop)> {
        self.observer.read_first(self.shown).await.map_err(|stop| (0, stop))?;
        self.before = self.observer.screen.clone();
        let mut unseen: Option<(usize, String)> = None;
        for (index, step) in steps.iter().enumerate() {
            // Later actions count on the effect of an earlier one.
            if unseen.is_some() && !step.verb.is_expectation() {
                break;
            }
            on_step(index);
            self.timeout = step.timeout;
            self.next = steps.get(index + 1).map(|next| next.verb.clone());
            match self.perform(&step.verb).await {
                Ok(Effect::Unseen(doubt)) => unseen = Some((index, doubt)),
                Ok(Effect::Seen) if self.was_unmet(&step.verb) => unseen = None,
                Ok(Effect::Seen) => {}
                Err(Stop::Failed(mut problem)) => {
                    problem.extend(
                        unseen.map(|(earlier, doubt)| {
                            format!("\nAfter step {}, {doubt}", earlier + 1)
                        }),
                    );
                    return Err((index, Stop::Failed(problem)));
                }
                Err(stop) => return Err((index, stop)),
            }
        }
        unseen.map_or(Ok(()), |(index, doubt)| Err((index, Stop::Unverified(doubt))))
    }

    async fn perform(&mut self, verb: &Verb) -> Result<Effect, Stop> {
        let tapped_field = self.tapped_field.take();
        match verb {
            Verb::Tap(target) => self.tap(target).await,
            Verb::Type { text, into } => self.type_text(text, into.as_ref(), tapped_field).await,
            Verb::Set { target, to } => self.set(target, to).await,
            Verb::Drag { from, to } => {
                self.locate(from, Purpose::Touch).await?;
                let end = self.locate_without_scrolling(to).await?.point;
                let start = self.locate_without_scrolling(from).await?.point;
                self.act(Input::Drag(start, end)).await?;
                self.await_effect().await
            }
            Verb::Scroll { direction, within, until } => {
                self.scroll(*direction, within.as_ref(), until.as_ref()).await
            }
            Verb::Press(key) => {
                self.act(Input::Press(*key)).await?;
                self.await_effect().await
            }
            Verb::Open(url) => {
                self.note_screen_before().await?;
                self.observer.before_input()?;
                let opened = self.simulator.ask("openurl", &[url]).await;
                opened
                    .map_err(|error| Stop::Failed(format!("the link did not open\n{error:#}")))?;
                self.await_effect().await
            }
            Verb::Expect(target) => self.expect(target).await,
            Verb::ExpectGone(target) => self.expect_gone(target).await,
        }
    }

    async fn tap(&mut self, target: &Target) -> Result<Effect, Stop> {
        let located = self.locate(target, Purpose::Touch).await?;
        let screen = self.observer.screen.clone();
        let under_point = || {
            screen
                .elements
                .iter()
                .rposition(|each| each.is_field() && each.frame.contains(located.point))
        };
        let index = located.index.or_else(under_point);
        let element = index.map(|index| &screen.elements[index]);
        if let Some((index, is_on)) = index
            .zip(element.filter(|each| each.role == Role::Switch).and_then(|each| each.is_on()))
        {
            return self.flip(index, located.point, !is_on).await;
        }
        self.act(Input::Touch(located.point, element)).await?;
        if !element.is_some_and(|element| element.is_field()) {
            return self.await_effect().await;
        }
        if let Some(Verb::Type { into: None, .. }) = self.next {
            self.tapped_field = index;
            return Ok(Effect::Seen);
        }
        Ok(match self.await_effect().await? {
            Effect::Seen => Effect::Seen,
            Effect::Unseen(_) if matches!(&self.next, Some(Verb::Type { into: Some(into), .. }) if into == target) => Effect::Seen,
            Effect::Unseen(_) => Effect::Unseen(
                "nothing on the screen changed\nA field can take the focus with no sign of it. Use `type` with `into`, which reads the field back.".to_owned(),
            ),
        })
    }

    async fn scroll(
        &mut self,
        direction: Direction,
        within: Option<&Target>,
        until: Option<&Target>,
    ) -> Result<Effect, Stop> {
        self.observer.settle().await?;
        let area = match within {
            Some(target) => self.area_of(target).await?,
            None => self.observer.screen.bounds,
        };
        let Some(until) = until else {
            return Ok(match self.swipe(area, direction).await? {
                true => Effect::Seen,
                false => Effect::Unseen("nothing on the screen moved\nThe list may be at its end, or the simulator may be dropping input.".to_owned()),
            });
        };
        for swipes in 0..MAX_SWIPES {
            if self.is_in_reach(until) {
                return Ok(Effect::Seen);
            }
            if !self.swipe(area, direction).await? {
                // The last row of a list can stay under a bar.
                if self.is_visible(until, &self.observer.screen) {
                    return Ok(Effect::Seen);
                }
                return Err(Stop::Failed(format!(
                    "not found, and the screen stopped moving after {}",
                    text::count(swipes, "swipe")
                )));
            }
        }
        Err(Stop::Failed(format!("not found in {MAX_SWIPES} swipes")))
    }

    async fn expect(&mut self, target: &Target) -> Result<Effect, Stop> {
        self.check_ref(target)?;
        let mut wait = self.target_wait();
        while !self.is_visible(target, &self.observer.screen) {
            if !self.observer.read_again(&mut wait).await? {
                let is_listed =
                    !target.find(&self.observer.screen, self.shown, Purpose::See).is_empty();
                return Err(Stop::Failed(if is_listed {
                    locate::OFF_SCREEN.to_owned()
                } else {
                    self.missing(target)
                }));
            }
        }
        self.observer.settle().await?;
        Ok(Effect::Seen)
    }

    async fn expect_gone(&mut self, target: &Target) -> Result<Effect, Stop> {
        self.check_ref(target)?;
        let mut wait = self.target_wait();
        loop {
            // A screen between two others lacks everything.
            if self.is_gone(target, &self.observer.screen) {
                self.observer.settle().await?;
            }
            let screen = &self.observer.screen;
            let is_gone = self.is_gone(target, screen);
            let was_in_alert = self.before.is_system_alert() && !self.is_gone(target, &self.before);
            let hides_app = screen.is_system_alert() && !was_in_alert;
            let problem = match (is_gone, hides_app) {
                (true, true) => {
                    Stop::Unverified("a system alert hides the app\nAnswer it first.".to_owned())
                }
                (true, _) if !screen.elements.iter().any(|each| each.is_listed()) => {
                    Stop::Unverified("the screen lists no elements at all".to_owned())
                }
                (true, _) if self.is_under_keyboard(target, Purpose::See) => {
                    Stop::Unverified(locate::UNDER_KEYBOARD.to_owned())
                }
                (true, _) => return Ok(Effect::Seen),
                _ if self.is_visible(target, screen) => {
                    Stop::Failed("it is still there".to_owned())
                }
                _ => Stop::Failed("it is still there, off the screen".to_owned()),
            };
            if !self.observer.read_again(&mut wait).await? {
                return Err(problem);
            }
        }
    }

    /// Whether `verb` is an expectation that did not hold before the last action.
    fn was_unmet(&self, verb: &Verb) -> bool {
        match verb {
            Verb::Expect(target) => !self.is_visible(target, &self.before),
            Verb::ExpectGone(target) => !self.is_gone(target, &self.before),
            _ => false,
        }
    }

    fn is_visible(&self, target: &Target, screen: &Screen) -> bool {
        target
            .find(screen, self.shown, Purpose::See)
            .iter()
            .any(|&index| screen.shows(&screen.elements[index]))
    }

    fn is_gone(&self, target: &Target, screen: &Screen) -> bool {
        match target.ref_number() {
            Some(number) => self.shown.find(number, screen).is_none(),
            None => target.find(screen, self.shown, Purpose::See).is_empty(),
        }
    }
}
