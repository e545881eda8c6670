//! The names of archives.

use jiff::{Timestamp, civil::DateTime, tz::Offset};

const PLAIN: &str = ".tar.zst";
const ENCRYPTED: &str = ".tar.zst.age";
const TIME: &str = "%Y%m%dT%H%M%S%.3fZ";
const TAG_DIGITS: usize = 8;

pub(crate) fn is_archive(name: &str) -> bool {
    name.ends_with(PLAIN) || is_encrypted(name)
}

pub(crate) fn is_encrypted(name: &str) -> bool {
    name.ends_with(ENCRYPTED)
}

/// A new name. The random tag keeps apart two backups of the same millisecond.
pub(crate) fn dated(time: Timestamp, encrypted: bool) -> String {
    let tag = uuid::Uuid::new_v4().simple().to_string();
    format!("ferry-{}-{}{}", time.strftime(TIME), &tag[..TAG_DIGITS], if encrypted { ENCRYPTED } else { PLAIN })
}

/// The time in a name that Ferry gave. Unlike the store's own times, it survives a copy to another bucket.
pub(crate) fn time(name: &str) -> Option<Timestamp> {
    let stem = name.strip_suffix(PLAIN).or_else(|| name.strip_suffix(ENCRYPTED))?;
    let (text, tag) = stem.strip_prefix("ferry-")?.split_once('-')?;
    let time = Offset::UTC.to_timestamp(DateTime::strptime(TIME, text).ok()?).ok()?;
    let is_tag = tag.len() == TAG_DIGITS && tag.chars().all(|c| c.is_ascii_hexdigit());
    (is_tag && time.strftime(TIME).to_string() == text).then_some(time)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_names_that_ferry_gives_have_a_time() {
        let moment = "2026-03-04T05:06:07.080Z".parse().unwrap();
        let name = dated(moment, true);
        assert!(name.starts_with("ferry-20260304T050607.080Z-"), "{name}");
        assert_eq!((time(&name), time(&dated(moment, false))), (Some(moment), Some(moment)));
        for other in
            [format!("{name}.bak"), format!("old-{name}"), name.replace(".tar", "-keep.tar"), name.replace(".080", "")]
        {
            assert_eq!(time(&other), None, "{other}");
        }
    }
}
