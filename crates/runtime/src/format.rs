//! The kinds of text that requests hold, each as a check, in words, and as a pattern for JSON Schema.

use base64::engine::{GeneralPurpose, GeneralPurposeConfig};
use base64::{Engine, alphabet};

use crate::cidr::Cidr;

pub(crate) struct Format {
    /// Completes "must be ...".
    pub wording: &'static str,
    /// As strict as `accepts`, or as near as a pattern gets. It is published, and never run here.
    pub pattern: Option<&'static str>,
    pub accepts: fn(&str) -> bool,
}

pub(crate) const ANY: Format = Format { wording: "a string", pattern: None, accepts: |_| true };

pub(crate) const FILLED: Format =
    Format { wording: "a non-empty string", pattern: Some(r"[\s\S]"), accepts: |text| !text.is_empty() };

pub(crate) const CLUSTER_NAME: Format = Format {
    wording: "1 to 64 of the characters A-Z, a-z, 0-9 and -",
    pattern: Some("^[A-Za-z0-9-]{1,64}$"),
    accepts: |text| (1..=64).contains(&text.len()) && text.bytes().all(|c| c.is_ascii_alphanumeric() || c == b'-'),
};

/// The name of the main worker pool.
pub const MAIN_POOL: &str = "cpu-worker-0";

pub(crate) const POOL_NAME: Format = Format {
    wording: "1 to 15 of a-z, 0-9 and -, with no - at either end, and not cpu-worker-0",
    pattern: Some("^(?!cpu-worker-0$)[a-z0-9]([-a-z0-9]{0,13}[a-z0-9])?$"),
    accepts: |text| text.len() <= 15 && is_dns_part(text) && text != MAIN_POOL,
};

pub(crate) const LABEL_VALUE: Format = Format {
    wording: "empty, or up to 63 of A-Z, a-z, 0-9, -, _ and ., with a letter or digit at both ends",
    pattern: Some("^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$"),
    accepts: |text| text.is_empty() || is_id(text),
};

/// A label value that is not empty.
pub(crate) const ID: Format = Format {
    wording: "1 to 63 of A-Z, a-z, 0-9, -, _ and ., with a letter or digit at both ends",
    pattern: None,
    accepts: is_id,
};

/// It is a label value and, in lower case, the name of an object.
pub(crate) const RUNTIME_ID: Format = Format {
    wording: "1 to 63 of A-Z, a-z, 0-9, - and ., with a letter or digit at both ends and around each dot",
    pattern: None,
    accepts: |text| is_id(text) && is_subdomain(&text.to_ascii_lowercase()),
};

pub(crate) const DNS_LABEL: Format = Format {
    wording: "1 to 63 of a-z, 0-9 and -, with no - at either end",
    pattern: None,
    accepts: |text| text.len() <= 63 && is_dns_part(text),
};

pub(crate) const DNS_SUBDOMAIN: Format = Format {
    wording: "1 to 253 of a-z, 0-9, - and ., with a letter or digit at both ends and around each dot",
    pattern: None,
    accepts: is_subdomain,
};

pub(crate) const QUALIFIED_NAME: Format = Format {
    wording: "1 to 63 of A-Z, a-z, 0-9, -, _ and ., with a letter or digit at both ends, \
              optionally after a lower-case DNS subdomain and /",
    pattern: Some(
        "^((?=[^/]{1,253}/)[a-z0-9]([-a-z0-9]*[a-z0-9])?(\\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?\
         [A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$",
    ),
    accepts: |text| text.split_once('/').map_or(is_id(text), |(prefix, name)| is_subdomain(prefix) && is_id(name)),
};

pub(crate) const CIDR: Format = Format {
    wording: "an IPv4 or IPv6 CIDR with no host bits set, such as 192.0.2.0/24",
    pattern: Some("^[0-9A-Fa-f:.]+/(0|[1-9][0-9]{0,2})$"),
    accepts: |text| Cidr::parse(text).is_some(),
};

pub(crate) const IPV4_CIDR: Format = Format {
    wording: "an IPv4 CIDR with no host bits set, such as 10.250.0.0/16",
    pattern: Some(r"^([0-9]{1,3}\.){3}[0-9]{1,3}/([12]?[0-9]|3[0-2])$"),
    accepts: |text| Cidr::parse(text).is_some_and(|cidr| cidr.address.is_ipv4()),
};

pub(crate) const ISSUER_URL: Format = Format {
    wording: "a well-formed https URL with a host and no user info, query or fragment",
    pattern: Some(concat!(
        r"^[Hh][Tt][Tt][Pp][Ss]://(([^\s/?#@:\[\]\\^`{|}%]|%25|%[89A-Fa-f][0-9A-Fa-f])+|\[[0-9A-Fa-f:.]+\])",
        r"(:[0-9]*)?(/([^\s?#%]|%[0-9A-Fa-f]{2})*)?$",
    )),
    accepts: is_issuer_url,
};

pub(crate) const CLAIM: Format = Format {
    wording: "key=value, with a single = and text on both sides",
    pattern: Some("^[^=]+=[^=]+$"),
    accepts: |text| text.split_once('=').is_some_and(|(k, v)| !k.is_empty() && !v.is_empty() && !v.contains('=')),
};

pub(crate) const BASE64: Format = Format {
    wording: "standard base64 with padding",
    pattern: Some(r"^[\r\n]*(([A-Za-z0-9+/][\r\n]*){4})*(([A-Za-z0-9+/][\r\n]*){2}(=|[A-Za-z0-9+/])[\r\n]*=[\r\n]*)?$"),
    accepts: |text| GO_BASE64.decode(text).is_ok(),
};

/// KIM decodes with Go, which lets the unused bits of the last character be anything.
const GO_BASE64: GeneralPurpose =
    GeneralPurpose::new(&alphabet::STANDARD, GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true));

pub(crate) const SIGNING_ALGORITHMS: [&str; 9] =
    ["RS256", "RS384", "RS512", "ES256", "ES384", "ES512", "PS256", "PS384", "PS512"];

fn has_alphanumeric_ends(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphanumeric()) && text.ends_with(|c: char| c.is_ascii_alphanumeric())
}

fn is_id(text: &str) -> bool {
    text.len() <= 63
        && has_alphanumeric_ends(text)
        && text.bytes().all(|c| c.is_ascii_alphanumeric() || b"-_.".contains(&c))
}

fn is_dns_part(text: &str) -> bool {
    has_alphanumeric_ends(text) && text.bytes().all(|c| matches!(c, b'a'..=b'z' | b'0'..=b'9' | b'-'))
}

fn is_subdomain(text: &str) -> bool {
    text.len() <= 253 && text.split('.').all(is_dns_part)
}

/// A browser's URL parser would repair `https:host` and `https:///host`, which the API server refuses.
fn is_issuer_url(text: &str) -> bool {
    let Some((scheme, rest)) = text.split_once("://") else { return false };
    let authority = rest.split_once('/').map_or(rest, |(authority, _)| authority);
    let (host, port) = authority.rsplit_once(':').filter(|(_, port)| !port.contains(']')).unwrap_or((authority, ""));
    let is_host = match host.strip_prefix('[').and_then(|host| host.strip_suffix(']')) {
        Some(address) => address.parse::<std::net::Ipv6Addr>().is_ok(),
        None => is_host_name(host),
    };
    scheme.eq_ignore_ascii_case("https")
        && is_host
        && port.bytes().all(|c| c.is_ascii_digit())
        && !rest.contains(|c: char| c == '?' || c == '#' || c.is_whitespace() || c.is_control())
        && escaped_bytes(rest).all(|byte| byte.is_some())
}

/// As Go's `net/url` has it, since that is what reads the URL in the end.
fn is_host_name(host: &str) -> bool {
    !host.is_empty()
        && !host.contains(['@', ':', '[', ']', '\\', '^', '`', '{', '|', '}'])
        && escaped_bytes(host).flatten().all(|byte| byte == b'%' || !byte.is_ascii())
}

/// The byte that each `%` stands for, or `None` where two hex digits do not follow.
fn escaped_bytes(text: &str) -> impl Iterator<Item = Option<u8>> {
    text.split('%').skip(1).map(|after| hex::decode(after.get(..2)?).ok()?.pop())
}
