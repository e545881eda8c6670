//! Pages of a list.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use tonic::Status;

use crate::status::invalid;

const DEFAULT_SIZE: usize = 100;
const MAX_SIZE: usize = 1000;

/// Sorts `items` by `position`, which must be unique, and returns one page with the token of the next.
///
/// A token holds the last position served, so items that come or go between pages shift nothing. It also holds
/// `filter`, so that it is refused for another list.
pub fn page<T>(
    mut items: Vec<T>,
    position: impl Fn(&T) -> String,
    filter: &str,
    page_size: i32,
    page_token: &str,
) -> Result<(Vec<T>, String), Status> {
    let size = match usize::try_from(page_size).map_err(|_| invalid("page_size", "it may not be negative"))? {
        0 => DEFAULT_SIZE,
        size => size.min(MAX_SIZE),
    };
    let prefix = format!("{filter}\n");
    if !page_token.is_empty() {
        let token = BASE64_URL_SAFE_NO_PAD.decode(page_token).ok().and_then(|bytes| String::from_utf8(bytes).ok());
        let last = token.as_deref().and_then(|token| token.strip_prefix(&prefix));
        let last = last.ok_or_else(|| invalid("page_token", "it is not from an earlier page of this list"))?;
        items.retain(|item| position(item).as_str() > last);
    }
    items.sort_by_cached_key(&position);
    let more = items.len() > size;
    items.truncate(size);
    let next = items.last().filter(|_| more).map(|last| BASE64_URL_SAFE_NO_PAD.encode(prefix + &position(last)));
    Ok((items, next.unwrap_or_default()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pages_cover_each_item_once_while_the_list_changes() {
        let (first, token) = page(vec!["d", "b", "c"], |item| item.to_string(), "x", 2, "").unwrap();
        let (second, end) = page(vec!["a", "d", "c"], |item| item.to_string(), "x", 2, &token).unwrap();
        assert_eq!((first, second, end), (vec!["b", "c"], vec!["d"], String::new()));
    }

    #[test]
    fn a_negative_size_and_a_token_of_another_list_are_refused() {
        let list = |filter, size, token| page(vec![1, 2], i32::to_string, filter, size, token);
        let (_, token) = list("x", 1, "").unwrap();
        for refused in [list("x", -1, ""), list("y", 1, &token), list("x", 1, "?")] {
            assert_eq!(refused.unwrap_err().code(), tonic::Code::InvalidArgument);
        }
    }
}
