//! The names of HTTP statuses, as libraries spell them in constants, methods and classes.

use http::StatusCode;

fn letters(text: &str) -> impl Iterator<Item = char> {
    text.chars().filter(char::is_ascii_alphabetic).map(|letter| letter.to_ascii_lowercase())
}

/// Returns the reason phrase of a status, such as `Not Found`.
pub fn status_text(status: i64) -> Option<&'static str> {
    StatusCode::from_u16(status.try_into().ok()?).ok()?.canonical_reason()
}

/// Returns the status that a name such as `NOT_FOUND` or `notFound` stands for.
pub fn status_named(name: &str) -> Option<i64> {
    (100..600).find(|&status| status_text(status).is_some_and(|text| letters(text).eq(letters(name))))
}
