//! Whether a field holds what was typed into it.

use crate::backend::ui::screen::wording::as_typed;
use crate::backend::ui::screen::{Element, Role};

/// How many places in a long text are tried as the caret's.
const MOST_CARETS: usize = 200;

/// `before` is the field before `typed` went in, at a caret that may be anywhere.
pub fn holds(before: &Element, typed: &str, after: &Element) -> bool {
    if after.role == Role::SecureField {
        // iOS clears a secure field when typing resumes in it.
        let (old, added, now) = (bullets(before), typed.chars().count(), bullets(after));
        return match after.is_value_cut() {
            true => now > 0 && old + added >= now,
            false => now == added || now == old + added,
        };
    }
    let (old, typed, now) = (as_typed(&before.value), as_typed(typed), as_typed(&after.value));
    // What was there may have been the placeholder, which typing replaces.
    if after.is_value_cut() {
        let start = now.trim_end_matches("...");
        let visible = |whole: String| whole.chars().take(start.chars().count()).collect::<String>();
        let wholes = [typed.clone(), format!("{old}{typed}"), format!("{old} {typed}")];
        if wholes.into_iter().any(|whole| is_formatted(&visible(whole), start)) {
            return true;
        }
    }
    if is_same_number(&typed, &now) || is_same_number(&format!("{old}{typed}"), &now) {
        return true;
    }
    let is_inserted =
        |(index, _)| is_formatted(&old, &[&now[..index], &now[index + typed.len()..]].concat());
    is_formatted(&typed, &now)
        || is_formatted(&format!("{old}{typed}"), &now)
        || now.match_indices(&typed).take(MOST_CARETS).any(is_inserted)
}

/// Whether several `boxes` hold `typed` between them, as for a one-time code or a card's details.
pub fn is_spread_over(typed: &str, boxes: &[&Element]) -> bool {
    let (typed, shown) = (as_typed(typed), text_of(boxes));
    let is_hidden = are_hidden(boxes) && shown.chars().count() == typed.chars().count();
    boxes.len() > 1 && (is_hidden || is_formatted(&typed, &shown) || is_same_number(&typed, &shown))
}

/// Whether `boxes` show only bullets, as for a PIN.
pub fn are_hidden(boxes: &[&Element]) -> bool {
    let shown = text_of(boxes);
    !shown.is_empty() && shown.chars().all(is_bullet)
}

fn text_of(boxes: &[&Element]) -> String {
    let text =
        |each: &&Element| as_typed(if each.value.is_empty() { &each.label } else { &each.value });
    boxes.iter().map(text).collect()
}

pub fn is_empty(field: &Element) -> bool {
    field.value.is_empty()
        || field.value == field.placeholder
        || (field.role == Role::SecureField && bullets(field) == 0)
}

/// Whether Backspace removed one character, as it does when Select All was dropped.
pub fn lost_one_character(before: &Element, after: &Element) -> bool {
    let same_start = before.value.chars().zip(after.value.chars()).take_while(|(a, b)| a == b);
    let kept = same_start.count();
    before.value != after.value
        && before.value.chars().skip(kept + 1).eq(after.value.chars().skip(kept))
}

fn bullets(field: &Element) -> usize {
    field.value.chars().filter(|&character| is_bullet(character)).count()
}

fn is_bullet(character: char) -> bool {
    matches!(character, '•' | '●')
}

/// Whether an input mask shows the digits of `typed`. It may regroup or hide them, and add a country code,
/// zeros that change no amount, a unit, or the rest of its template.
fn is_same_number(typed: &str, shown: &str) -> bool {
    // A sign and a decimal mark are part of the number, so a mask must keep them.
    let is_separator = |character: char| {
        " ()/+-".contains(character) || (character == '.' && typed.matches('.').count() > 1)
    };
    let digits = typed.replace(is_separator, "");
    let is_mark = |character: char| matches!(character, '.' | ',');
    let is_number = digits.contains(|character: char| character.is_ascii_digit())
        && digits.chars().all(|character| character.is_ascii_digit() || is_mark(character));
    if !is_number || (typed.starts_with('-') && !shown.contains(['-', '−'])) {
        return false;
    }
    if let Some((whole, fraction)) = digits.rsplit_once(is_mark) {
        let Some((shown_whole, shown_fraction)) = shown.rsplit_once(is_mark) else { return false };
        // A mark before three digits may separate thousands, and then its zeros count.
        if fraction.len() == 3 || only_digits(shown_fraction).len() == 3 {
            return shown.contains(&digits) && is_same_number(&only_digits(&digits), shown);
        }
        return only_digits(whole).trim_start_matches('0')
            == only_digits(shown_whole).trim_start_matches('0')
            && fraction.trim_end_matches('0') == only_digits(shown_fraction).trim_end_matches('0');
    }
    let visible = only_digits(shown);
    let is_partly_hidden = visible.len() > 1
        && visible.chars().count() == digits.len()
        && visible
            .chars()
            .zip(digits.chars())
            .all(|(shown, typed)| shown == typed || is_bullet(shown));
    // A country code replaces the zero that begins a national number.
    let has_country_code = shown.starts_with('+')
        && [&digits, digits.trim_start_matches('0')]
            .iter()
            .any(|digits| visible.strip_suffix(digits).is_some_and(|code| code.len() <= 3));
    let is_padded = |shown: &str| {
        only_digits(shown)
            .strip_suffix(&digits)
            .is_some_and(|zeros| zeros.chars().all(|each| each == '0'))
    };
    let without_cents = shown.rsplit_once(is_mark).filter(|(_, cents)| only_digits(cents) == "00");
    is_partly_hidden
        || has_country_code
        || is_padded(shown)
        || without_cents.is_some_and(|(whole, _)| is_padded(whole))
}

/// A bullet stands for a digit.
fn only_digits(text: &str) -> String {
    text.replace('*', "•")
        .chars()
        .filter(|&each| each.is_ascii_digit() || is_bullet(each))
        .collect()
}

/// Whether `shown` is `typed` with capitals and separators added, as in a phone or card number.
fn is_formatted(typed: &str, shown: &str) -> bool {
    let mut typed = typed.chars().peekable();
    let is_explained = shown.chars().all(|character| {
        let is_next = |next: &char| *next == character || next.to_uppercase().eq([character]);
        typed.next_if(is_next).is_some() || !character.is_alphanumeric()
    });
    is_explained && typed.next().is_none()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_field_may_format_text_but_not_change_it() {
        for (role, old, typed, now, expected) in [
            (Role::Field, "Email", "ann@example.com", "ann@example.com", true),
            (Role::Field, "", "it's \"ok\" -- yes", "It’s “ok” — yes", true),
            (Role::Field, "", "5551234567", "(555) 123-4567", true),
            (Role::Field, "", "555-123-4567", "(555) 123-4567", true),
            (Role::Field, "", "5551234567", "+1 (555) 123-4567", true),
            (Role::Field, "", "07700 900123", "+44 7700 900123", true),
            (Role::Field, "555-1234", "567", "(555) 123-4567", true),
            (Role::Field, "", "4242-4242-4242-1881", "•••• •••• •••• 1881", true),
            (Role::Field, "MM/YY", "12", "12/YY", true),
            (Role::Field, "", "5", "$0.05", true),
            (Role::Field, "", "1200", "1.200,00 €", true),
            (Role::Field, "", "12.5", "$12.50", true),
            (Role::Field, "", "5551234567", "+1 (555) 123-456", false),
            (Role::Field, "", "5551234567", "(155) 512-34567", false),
            (Role::Field, "", "4242424242421881", "•••• •••• •••• 1818", false),
            (Role::Field, "", "1,200", "$1,200.00", true),
            (Role::Field, "", "1,200", "1,2", false),
            (Role::Field, "", "1.2", "1.200", false),
            (Role::Field, "", "1.5", "15", false),
            (Role::Field, "", "-5", "5", false),
            (Role::Field, "", "5", "50", false),
            (Role::Field, "", "007", "7", false),
            (Role::Field, "Ann", " Lee", "Ann Lee", true),
            (Role::Field, "abcd", "XY", "abXYcd", true),
            (Role::Field, "", "someone.with.a.long@example.com", "someone.with.a.lon...", true),
            (Role::Field, "", "someone.with.a.long@example.com", "omeone.with.a.long...", false),
            (Role::Field, "", "ann@example.com", "ann\"example.com", false),
            (Role::Field, "", "Ann", "ann", false),
            (Role::Field, "", "teh", "the", false),
            (Role::Field, "", "hello", "hell", false),
            (Role::Field, "", "hi", "hihi", false),
            (Role::SecureField, "Password", "hunter2", "•••••••", true),
            (Role::SecureField, "••", "hunter2", "•••••••••", true),
            (Role::SecureField, "Password", "hunter2", "••••••", false),
        ] {
            let field =
                |value: &str| Element { role, value: value.to_owned(), ..Element::default() };
            assert_eq!(holds(&field(old), typed, &field(now)), expected, "{old} + {typed} = {now}");
        }
    }
}
