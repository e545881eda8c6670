//! The deadline of the call in hand, which travels on with the calls that are made for it.

use std::time::Duration;

use http::{HeaderMap, HeaderValue};
use tokio::time::Instant;

const HEADER: &str = "grpc-timeout";
/// The protocol allows eight digits.
const LARGEST_VALUE: u128 = 99_999_999;

tokio::task_local! {
    static DEADLINE: Instant;
}

/// Does `work`, and gives every call that it makes through a [`Link`](crate::Link) the time that is left.
pub async fn within<F: Future>(deadline: Instant, work: F) -> F::Output {
    DEADLINE.scope(deadline, work).await
}

/// How long the sender of a request will wait.
pub fn timeout_of(headers: &HeaderMap) -> Option<Duration> {
    let text = headers.get(HEADER)?.to_str().ok()?;
    let (digits, unit) = text.split_at(text.len().checked_sub(1).filter(|digits| *digits <= 8)?);
    let unit = match unit {
        "H" => Duration::from_secs(3600),
        "M" => Duration::from_secs(60),
        "S" => Duration::from_secs(1),
        "m" => Duration::from_millis(1),
        "u" => Duration::from_micros(1),
        "n" => Duration::from_nanos(1),
        _ => return None,
    };
    Some(unit * digits.parse().ok()?)
}

/// Shortens a request's timeout to what is left of the call in hand.
pub(crate) fn pass_on(headers: &mut HeaderMap) {
    let Ok(left) = DEADLINE.try_with(|deadline| deadline.duration_since(Instant::now())) else { return };
    if timeout_of(headers).is_none_or(|own| own > left) {
        let text = format!("{}m", left.as_millis().min(LARGEST_VALUE));
        headers.insert(HEADER, HeaderValue::try_from(text).expect("digits and a letter are a header's value"));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_timeout(text: &'static str) -> HeaderMap {
        HeaderMap::from_iter([(HEADER.parse().unwrap(), HeaderValue::from_static(text))])
    }

    #[test]
    fn a_timeout_is_read_in_every_unit_and_a_bad_one_is_none() {
        for (text, nanos) in [("2H", 7200e9), ("2M", 120e9), ("2S", 2e9), ("2m", 2e6), ("2u", 2e3), ("2n", 2.0)] {
            assert_eq!(timeout_of(&with_timeout(text)), Some(Duration::from_nanos(nanos as u64)), "{text}");
        }
        for text in ["", "S", "12", "-1S", "123456789S"] {
            assert_eq!(timeout_of(&with_timeout(text)), None, "{text}");
        }
    }

    #[tokio::test]
    async fn the_shorter_of_two_timeouts_travels_on() {
        let mut longer = with_timeout("5H");
        let mut shorter = with_timeout("1S");
        let hour = Duration::from_secs(3600);
        within(Instant::now() + hour, async { [&mut longer, &mut shorter].map(pass_on) }).await;
        assert!((hour / 2..=hour).contains(&timeout_of(&longer).unwrap()));
        assert_eq!(timeout_of(&shorter), Some(Duration::from_secs(1)));
    }
}
