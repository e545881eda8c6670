//! Label selectors, as kubectl takes them and as specs hold them.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use serde_json::Value;

/// Requirements on labels, all of which must hold. There is at least one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Selector(Vec<Requirement>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Requirement {
    key: String,
    /// `None` asks for the key alone.
    values: Option<Vec<String>>,
    negated: bool,
}

/// A text that is no [`Selector`].
#[derive(Debug, thiserror::Error)]
#[error("{0:?} is not of the form KEY, !KEY, KEY=VALUE, KEY!=VALUE, KEY in (A,B) or KEY notin (A,B)")]
pub struct InvalidSelector(String);

impl Selector {
    /// Whether an object with these labels is selected.
    pub fn matches(&self, labels: &BTreeMap<String, String>) -> bool {
        self.0.iter().all(|Requirement { key, values, negated }| {
            labels.get(key).is_some_and(|value| values.as_ref().is_none_or(|values| values.contains(value))) != *negated
        })
    }

    /// Reads a `LabelSelector`. `None` for an empty one, by which a ClusterResourceSet selects nothing.
    pub(crate) fn in_spec(selector: &Value) -> Option<Self> {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let labels = selector["matchLabels"].as_object().into_iter().flatten();
        let labels =
            labels.map(|(key, it)| Requirement { key: key.clone(), values: Some(vec![text(it)]), negated: false });
        let expressions = selector["matchExpressions"].as_array().into_iter().flatten().map(|it| {
            let operator = text(&it["operator"]);
            let values = it["values"].as_array().into_iter().flatten().map(text);
            Requirement {
                key: text(&it["key"]),
                values: operator.ends_with("In").then(|| values.collect()),
                negated: operator.contains("Not"),
            }
        });
        Some(Self(labels.chain(expressions).collect())).filter(|selector| !selector.0.is_empty())
    }
}

impl FromStr for Selector {
    type Err = InvalidSelector;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let mut in_list = false;
        let terms = text.split(|it| {
            in_list = it == '(' || (in_list && it != ')');
            it == ',' && !in_list
        });
        let requirement = |term: &str| Requirement::parse(term.trim()).ok_or_else(|| InvalidSelector(term.into()));
        terms.map(requirement).collect::<Result<_, _>>().map(Self)
    }
}

impl Requirement {
    fn parse(term: &str) -> Option<Self> {
        let (key, values, negated) =
            if let Some((head, list)) = term.strip_suffix(')').and_then(|it| it.split_once('(')) {
                let (key, operator) = head.trim().split_once(char::is_whitespace)?;
                let negated = ["in", "notin"].iter().position(|it| *it == operator.trim())? == 1;
                (key, Some(list.split(',').collect()), negated)
            } else if let Some((key, value)) = term.split_once("!=") {
                (key, Some(vec![value]), true)
            } else if let Some((key, value)) = term.split_once("==").or_else(|| term.split_once('=')) {
                (key, Some(vec![value]), false)
            } else {
                (term.strip_prefix('!').unwrap_or(term), None, term.starts_with('!'))
            };
        let key = key.trim().to_owned();
        let values: Option<Vec<String>> = values.map(|all| all.into_iter().map(|it| it.trim().to_owned()).collect());
        let is_word = |text: &str| text.chars().all(|it| it.is_ascii_alphanumeric() || "-_.".contains(it));
        let valid = key.splitn(2, '/').all(|part| !part.is_empty() && is_word(part))
            && values.iter().flatten().all(|value| is_word(value));
        valid.then_some(Self { key, values, negated })
    }
}

impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let term = |Requirement { key, values, negated }: &Requirement| match (values.as_deref(), negated) {
            (None, false) => key.clone(),
            (None, true) => format!("!{key}"),
            (Some([value]), false) => format!("{key}={value}"),
            (Some([value]), true) => format!("{key}!={value}"),
            (Some(values), false) => format!("{key} in ({})", values.join(",")),
            (Some(values), true) => format!("{key} notin ({})", values.join(",")),
        };
        f.write_str(&self.0.iter().map(term).collect::<Vec<_>>().join(","))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_form_selects_as_in_kubernetes() {
        let labels = BTreeMap::from([("env".into(), "prod".into()), ("a.io/b".into(), String::new())]);
        for (text, matches) in [
            ("env=prod", true),
            (" env == prod , a.io/b= ", true),
            ("env=prod,zone", false),
            ("env!=prod", false),
            ("zone!=east", true),
            ("env in (test, prod),!zone", true),
            ("env notin(test,prod)", false),
            ("zone notin (east)", true),
            ("!a.io/b", false),
        ] {
            let selector: Selector = text.parse().unwrap();
            assert_eq!(selector.matches(&labels), matches, "{text}");
            assert_eq!(selector.to_string().parse::<Selector>().unwrap(), selector, "{text}");
        }
    }

    #[test]
    fn a_slip_is_refused_rather_than_read_as_something_wider() {
        for text in ["", " ", "a=b,", "=b", "a=b=c", "a in b", "a in (b", "a is (b)", "a b", "!a=b", "a>1", "a=\"b\""] {
            assert!(text.parse::<Selector>().is_err(), "{text}");
        }
    }

    #[test]
    fn a_spec_selects_like_the_same_text() {
        let expression = |key, operator| json!({"key": key, "operator": operator, "values": ["x", "y"]});
        let expressions = [
            expression("b", "In"),
            expression("c", "NotIn"),
            expression("d", "Exists"),
            expression("e", "DoesNotExist"),
        ];
        let selector = Selector::in_spec(&json!({"matchLabels": {"a": "1"}, "matchExpressions": expressions}));
        assert_eq!(selector.unwrap().to_string(), "a=1,b in (x,y),c notin (x,y),d,!e");
        assert_eq!(Selector::in_spec(&json!({})), None);
    }
}
