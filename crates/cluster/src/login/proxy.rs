//! Decides whether a server is reached through a proxy, by the rules of Go's `net/http`.

use std::net::IpAddr;

use http::Uri;
use ipnet::IpNet;
use percent_encoding::percent_decode_str;

use super::context::Context;

/// Where a cluster's connections go.
#[derive(Clone)]
pub(crate) struct Route {
    pub server: Uri,
    pub proxy: Option<Proxy>,
}

#[derive(Clone)]
pub(crate) struct Proxy {
    /// With its port, and without the user.
    pub url: Uri,
    pub user_and_password: Option<(String, String)>,
}

impl Route {
    /// `variable` looks into the environment.
    pub fn of(context: &Context, variable: impl Fn(&str) -> Option<String>) -> Result<Self, String> {
        let server = context.text("server").and_then(|text| text.parse::<Uri>().ok());
        let server = server.filter(|url| matches!(url.scheme_str(), Some("http" | "https")) && url.host().is_some());
        let server = server.ok_or("its server is not a URL such as https://host:6443")?;
        let proxy = match context.text("proxy-url") {
            Some(url) => Some(Proxy::parse(url).ok_or("its proxy-url is not an http, https or socks5 URL")?),
            None => from_environment(&server, variable)?,
        };
        Ok(Self { server, proxy })
    }

    /// The server as messages name it.
    pub fn server_name(&self) -> String {
        let host = self.server.host().unwrap_or_default();
        self.server.port().map_or(host.into(), |port| format!("{host}:{port}"))
    }

    /// The host and port to which the TCP connections go.
    pub fn first_hop(&self) -> String {
        let url = self.proxy.as_ref().map_or(&self.server, |proxy| &proxy.url);
        format!("{}:{}", url.host().unwrap_or_default(), port(url))
    }

    /// The cause of a failed connection, with the proxy that may be at fault.
    pub fn explain(&self, cause: String) -> String {
        if self.proxy.is_some() { format!("{cause}, through the proxy {}", self.first_hop()) } else { cause }
    }
}

impl Proxy {
    fn parse(text: &str) -> Option<Self> {
        let url: Uri = if text.contains("://") { text.parse() } else { format!("http://{text}").parse() }.ok()?;
        let scheme = url.scheme_str()?.to_lowercase();
        if !["http", "https", "socks5", "socks5h"].contains(&scheme.as_str()) {
            return None;
        }
        let decoded = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let user =
            url.authority()?.as_str().rsplit_once('@').map(|(user, _)| user.split_once(':').unwrap_or((user, "")));
        Some(Self {
            url: format!("{scheme}://{}:{}", url.host()?, port(&url)).parse().ok()?,
            user_and_password: user.map(|(user, password)| (decoded(user), decoded(password))),
        })
    }
}

fn from_environment(server: &Uri, variable: impl Fn(&str) -> Option<String>) -> Result<Option<Proxy>, String> {
    let set = |name: &str| variable(name).filter(|value| !value.is_empty());
    let either_case = |name: &str| set(name).or_else(|| set(&name.to_lowercase()));
    let name = if server.scheme_str() == Some("https") { "HTTPS_PROXY" } else { "HTTP_PROXY" };
    let host = server.host().unwrap_or_default().trim_matches(['[', ']']);
    let address = host.parse::<IpAddr>().ok().map(|address| address.to_canonical());
    let is_local = host == "localhost" || address.is_some_and(|address| address.is_loopback());
    let no_proxy = either_case("NO_PROXY").unwrap_or_default().to_lowercase();
    let is_exempt = no_proxy.split(',').any(|entry| exempts(entry.trim(), &host.to_lowercase(), address, port(server)));
    let Some(url) = either_case(name).filter(|_| !is_local && !is_exempt) else { return Ok(None) };
    // The value is not repeated, since it may hold a password.
    Proxy::parse(url.trim()).map(Some).ok_or_else(|| format!("{name} is not an http, https or socks5 URL"))
}

/// Whether one entry of `NO_PROXY` covers a server.
fn exempts(entry: &str, host: &str, address: Option<IpAddr>, port: u16) -> bool {
    if let Ok(network) = entry.parse::<IpNet>() {
        return address.is_some_and(|address| network.contains(&address));
    }
    let (name, only_port) = match entry.rsplit_once(':') {
        Some((name, port)) if !name.contains(':') || name.ends_with(']') => (name.trim_matches(['[', ']']), port),
        _ => (entry, ""),
    };
    let fits = match name.parse::<IpAddr>() {
        Ok(named) => address == Some(named.to_canonical()),
        Err(_) if address.is_some() || name.is_empty() => false,
        Err(_) => match name.strip_prefix("*.").or(name.strip_prefix('.')) {
            Some(domain) => host.ends_with(&format!(".{domain}")),
            None => host == name || host.ends_with(&format!(".{name}")),
        },
    };
    entry == "*" || (fits && (only_port.is_empty() || only_port == port.to_string()))
}

fn port(url: &Uri) -> u16 {
    url.port_u16().unwrap_or(match url.scheme_str() {
        Some("https") => 443,
        Some("http") => 80,
        _ => 1080,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_proxied(server: &str, no_proxy: &str) -> bool {
        let variable = |name: &str| match name {
            "HTTPS_PROXY" => Some("proxy.example:3128".into()),
            "no_proxy" => Some(no_proxy.into()),
            _ => None,
        };
        from_environment(&server.parse().unwrap(), variable).unwrap().is_some()
    }

    #[test]
    fn no_proxy_is_read_as_go_reads_it() {
        for (server, exempting, not_exempting) in [
            ("https://api.corp.example:6443", "corp.example", "orp.example"),
            ("https://api.corp.example", " x, .CORP.example,", ".api.corp.example"),
            ("https://api.corp.example", "*.corp.example:443", "corp.example:6443"),
            ("https://corp.example", "corp.example", "*.corp.example"),
            ("https://192.0.2.7:6443", "192.0.2.7:6443", "192.0.2.7:443,.2.7"),
            ("https://192.0.2.7", "192.0.2.9/24", "192.0.3.0/24,,"),
            ("https://[2001:db8::7]:6443", "[2001:db8:0::7]:6443", "[2001:db8::7]:443"),
            ("https://[2001:db8::7]", "2001:db8::7", "2001:db8::8"),
            ("https://a.example", "b.example,*", ""),
        ] {
            assert_eq!([exempting, not_exempting].map(|it| is_proxied(server, it)), [false, true], "{server}");
        }
    }

    #[test]
    fn loopback_and_plain_http_do_not_use_the_https_proxy() {
        for server in ["https://localhost:6443", "https://127.0.0.2", "https://[::1]:6443", "http://a.example"] {
            assert!(!is_proxied(server, ""), "{server}");
        }
    }

    #[test]
    fn a_proxys_password_is_decoded_and_kept_out_of_its_url() {
        let proxy = Proxy::parse("socks5://ada:p%40ss@proxy.example/").unwrap();
        assert_eq!(proxy.url, "socks5://proxy.example:1080");
        assert_eq!(proxy.user_and_password, Some(("ada".into(), "p@ss".into())));
    }
}
