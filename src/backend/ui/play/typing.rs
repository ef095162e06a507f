//! Types into a field, and reads it back.

use std::collections::HashSet;

use super::outcome::{Effect, Stop, VANISHED};
use super::player::Player;
use super::read_back;
use crate::backend::ui::driver::Input;
use crate::backend::ui::screen::target::{Purpose, Target};
use crate::backend::ui::screen::{Element, Point, Role, Screen};
use crate::backend::ui::step::Key;

/// More visible fields than this are not read back.
const MOST_FIELDS: usize = 200;
const NOT_TYPED: &str = "the text appeared in no field\nIt was not typed again. No field may have the focus, or the simulator may be dropping input.";

#[derive(Clone, Copy, PartialEq)]
enum OldText {
    Stays,
    Goes,
}

impl Player<'_> {
    /// `tapped` is the field that the step before this one tapped.
    pub(super) async fn type_text(
        &mut self,
        text: &str,
        into: Option<&Target>,
        tapped: Option<usize>,
    ) -> Result<Effect, Stop> {
        let field = match (into, tapped) {
            (Some(target), _) => {
                let located = self.locate(target, Purpose::Type).await?;
                let field = located.index.map(|index| &self.observer.screen.elements[index]);
                if field.is_some_and(|field| !field.is_field()) {
                    return Err(Stop::Failed(
                        "it is no text field\nTap it, then `type` without `into`.".to_owned(),
                    ));
                }
                self.focus(located.index, located.point).await?
            }
            (None, Some(_)) => self.find_after_tap(tapped).await?,
            (None, None) => None,
        };
        self.enter(text, field, OldText::Stays).await
    }

    pub(super) async fn replace_text(
        &mut self,
        index: usize,
        point: Point,
        text: &str,
    ) -> Result<Effect, Stop> {
        if text.is_empty() && read_back::is_empty(&self.observer.screen.elements[index]) {
            return Ok(Effect::Seen);
        }
        let focused = self.focus(Some(index), point).await?;
        let Some(mut index) = focused else {
            return Err(Stop::Unverified(
                "the field went away when it was tapped, so nothing was typed".to_owned(),
            ));
        };
        let screen = self.observer.screen.clone();
        let field = &screen.elements[index];
        if !read_back::is_empty(field) {
            self.act(Input::Clear(field)).await?;
            // AXe shows an empty field's placeholder as its value, so a field that stays the same may be empty.
            self.observer.read().await?;
            self.observer.settle_if_moved(&screen).await?;
            let Some(again) = self.observer.screen.find_again(&screen, index) else {
                return Ok(Effect::Unseen(VANISHED.to_owned()));
            };
            index = again;
            let now = &self.observer.screen.elements[index];
            let is_left = !read_back::is_empty(now)
                && (now.is_focused
                    || now.role == Role::SecureField
                    || read_back::lost_one_character(field, now));
            if is_left || (text.is_empty() && now.value == field.value) {
                return Ok(Effect::Unseen(
                    "the field's old text could not be seen to go, so nothing was typed".to_owned(),
                ));
            }
        }
        if text.is_empty() {
            return Ok(Effect::Seen);
        }
        self.enter(text, Some(index), OldText::Goes).await
    }

    /// Taps a field, and finds it again.
    async fn focus(&mut self, index: Option<usize>, point: Point) -> Result<Option<usize>, Stop> {
        let screen = self.observer.screen.clone();
        let field = index.map(|index| &screen.elements[index]);
        // Another tap would move the caret.
        if field.is_some_and(|field| field.is_focused) {
            return Ok(index);
        }
        self.act(Input::Touch(point, field)).await?;
        self.find_after_tap(index).await
    }

    /// Finds the field at `index` of the screen before the tap, once it has stopped moving.
    async fn find_after_tap(&mut self, index: Option<usize>) -> Result<Option<usize>, Stop> {
        self.observer.read().await?;
        // Keys reach a field that stays in its place, even while the keyboard slides in.
        let (before, screen) = (&self.before, &self.observer.screen);
        self.observer.is_settled |= index.is_some_and(|index| {
            let again = screen.find_again(before, index);
            again.is_some_and(|again| screen.elements[again].frame == before.elements[index].frame)
        });
        self.observer.settle_if_moved(&self.before).await?;
        let screen = &self.observer.screen;
        let field = index.and_then(|index| screen.find_again(&self.before, index));
        let focused = screen.elements.iter().position(|each| each.is_field() && each.is_focused);
        if field.zip(focused).is_some_and(|(field, focused)| field != focused) {
            return Err(Stop::Unverified(
                "another field kept the focus, so nothing was typed".to_owned(),
            ));
        }
        Ok(field)
    }

    /// Types, and reads the field back. A final line break is sent only then, since it may submit the form.
    async fn enter(
        &mut self,
        text: &str,
        field: Option<usize>,
        old_text: OldText,
    ) -> Result<Effect, Stop> {
        let body = text.strip_suffix('\n').unwrap_or(text);
        if !body.is_empty() {
            self.note_screen_before().await?;
            let before = self.before.clone();
            if field.is_some_and(|index| before.elements[index].role == Role::SecureField) {
                self.secrets.add(body, &before, false);
            }
            let typed = self.type_and_read(body, field, old_text, &before).await;
            self.keep_secret(body, field, &before, matches!(typed, Ok(Effect::Seen)));
            if !matches!(typed, Ok(Effect::Seen)) || body == text {
                return typed;
            }
        }
        self.act(Input::Press(Key::Return)).await?;
        self.await_effect().await
    }

    async fn type_and_read(
        &mut self,
        text: &str,
        field: Option<usize>,
        old_text: OldText,
        before: &Screen,
    ) -> Result<Effect, Stop> {
        for (number, line) in text.split('\n').enumerate() {
            if number > 0 {
                self.observer.send(Input::Press(Key::Return)).await?;
            }
            if !line.is_empty() {
                self.observer.send(Input::Type(line)).await?;
            }
        }
        let is_wanted = |index: usize| field.is_none_or(|field| field == index);
        let has_text = |screen: &Screen| {
            changed_fields(before, screen).any(|(index, now)| {
                let old = if old_text == OldText::Goes {
                    &Element::default()
                } else {
                    &before.elements[index]
                };
                is_wanted(index) && read_back::holds(old, text, now)
            }) || read_back::is_spread_over(text, &boxes(field, before, screen))
        };
        self.await_screen(has_text).await?;
        let screen = &self.observer.screen;
        let changed: Vec<usize> = changed_fields(before, screen).map(|(index, _)| index).collect();
        let is_gone = |index| screen.find_again(before, index).is_none();
        if has_text(screen) {
            Ok(Effect::Seen)
        } else if changed.iter().any(|&index| is_wanted(index)) {
            Err(Stop::Failed("the field holds other text than was typed\nThe app may limit it, or autocorrection or the Mac's keyboard layout changed it.".to_owned()))
        } else if !changed.is_empty() {
            Err(Stop::Failed("the text went into another field".to_owned()))
        } else if field.is_none_or(is_gone) && self.observer.differs_from(before) {
            Ok(Effect::Unseen(VANISHED.to_owned()))
        } else if field.is_some_and(|index| {
            before.elements[index].role == Role::SecureField
                && !read_back::is_empty(&before.elements[index])
        }) {
            Ok(Effect::Unseen("the field has as many bullets as before\n`set` clears it first, so that the new text can be counted.".to_owned()))
        } else {
            Ok(Effect::Unseen(NOT_TYPED.to_owned()))
        }
    }

    /// Text is a secret unless it was meant for a plain field, or was read back from one, and is not shown as bullets.
    fn keep_secret(&self, text: &str, field: Option<usize>, before: &Screen, was_read_back: bool) {
        let changed = || changed_fields(before, &self.observer.screen).map(|(_, now)| now);
        let is_plain = match field {
            Some(index) => before.elements[index].role == Role::Field,
            None => was_read_back && changed().all(|field| field.role == Role::Field),
        };
        if !is_plain || read_back::are_hidden(&boxes(field, before, &self.observer.screen)) {
            self.secrets.add(text, before, !was_read_back);
            // A plain field that got the text by mistake may show only a part of it.
            changed()
                .filter(|field| field.role == Role::Field && !was_read_back)
                .for_each(|field| self.secrets.add(&field.value, before, true));
        }
    }
}

/// The fields that changed, if `field` is one of them, or else new labels that stand for a field.
fn boxes<'a>(field: Option<usize>, before: &'a Screen, after: &'a Screen) -> Vec<&'a Element> {
    let (indexes, fields): (Vec<usize>, Vec<&Element>) = changed_fields(before, after).unzip();
    if fields.is_empty() {
        let old: HashSet<&Element> = before.elements.iter().collect();
        let is_box = |each: &&Element| {
            each.is_listed() && each.label.chars().count() == 1 && !old.contains(each)
        };
        return after.elements.iter().filter(is_box).collect();
    }
    if field.is_none_or(|field| indexes.contains(&field)) { fields } else { Vec::new() }
}

/// The fields whose values differ, each with its index in `before`.
fn changed_fields<'a>(
    before: &'a Screen,
    after: &'a Screen,
) -> impl Iterator<Item = (usize, &'a Element)> {
    let fields = before
        .elements
        .iter()
        .enumerate()
        .filter(|(_, each)| each.is_field() && before.shows(each));
    fields.take(MOST_FIELDS).filter_map(|(index, old)| {
        let now = &after.elements[after.find_again(before, index)?];
        (now.value != old.value).then_some((index, now))
    })
}
