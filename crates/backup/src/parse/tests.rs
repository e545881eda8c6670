use serde_json::json;

use super::*;

fn all(text: &str) -> Vec<Value> {
    values(text, |value| value).unwrap()
}

fn cause(text: &str) -> Cause {
    values(text, drop).unwrap_err().cause
}

#[test]
fn scalars_mean_what_they_mean_to_kubernetes() {
    let cases = [
        ("0644", json!(420)),
        ("0o17", json!(15)),
        ("-0x1F", json!(-31)),
        ("0b11", json!(3)),
        ("089", json!(89)),
        ("1_000", json!(1000)),
        ("1e3", json!(1000)),
        (".5", json!(0.5)),
        ("9223372036854775807", json!(i64::MAX)),
        ("-9223372036854775808", json!(i64::MIN)),
        ("yes", json!(true)),
        ("N", json!(false)),
        ("", json!(null)),
        ("!!str 0644", json!("0644")),
        ("!!str", json!("")),
        ("!!int '7'", json!(7)),
        ("|\r\n  a\r\n  # b\r\n", json!("a\n# b\n")),
        ("|-\r  a\r  b\r", json!("a\nb")),
    ];
    for (text, expected) in cases {
        assert_eq!(all(&format!("a: {text}")), [json!({"a": expected})], "{text}");
    }
    for text in ["2024-01-02", "2024-01-02T03:04:05Z", "1:30", "1.2.3", "1e999", "-inf", "nan", "tRue", "0x", "100m"] {
        assert_eq!(all(&format!("a: {text}")), [json!({"a": text})]);
    }
    for text in ["0644", "yes", "1e3", "null", ""] {
        assert_eq!(all(&format!("a: '{text}'")), [json!({"a": text})]);
    }
}

#[test]
fn whole_numbers_become_integers() {
    assert_eq!(all(r#"{"a":[6443.0,1e3,0.1,1e300]}"#), [json!({"a": [6443, 1000, 0.1, 1e300]})]);
}

#[test]
fn keys_aliases_and_merges_are_resolved() {
    let expected = json!({"80": {"p": 1, "q": 1}, "true": {"p": 1, "q": 2, "r": 3}});
    assert_eq!(all("80: &a {p: 1, q: 1}\non:\n  <<: [*a, {p: 3, r: 3}]\n  q: 2\n"), [expected]);
}

#[test]
fn documents_and_lists_are_unpacked() {
    for text in [
        r#"{"a":1}{"a":"😀"}"#,
        "{\"a\":1}\n---\n# note\n{\"a\":\"\\ud83d\\ude00\",}\n---\n",
        r#"[{"a":1},{"a":"😀"}]"#,
        r#"{"items":[{"a":1},{"kind":"List","items":[{"a":"😀"}]}],"kind":"List"}"#,
        "items:\n- a: 1\n- a: 😀\nkind: List\n",
        "items: &all\n- a: 1\n- {a: 😀}\nkind: List\n",
        "{a: 1}\n---\n{a: 😀}",
    ] {
        assert_eq!(all(text), [json!({"a": 1}), json!({"a": "😀"})], "{text}");
    }
    assert_eq!(all("apiVersion: v1\nkind: SecretList\nitems: [{}]"), [json!({"apiVersion": "v1", "kind": "Secret"})]);
}

#[test]
fn an_object_keeps_its_own_items() {
    let object = json!({"kind": "AllowList", "metadata": {"name": "a"}, "items": [1, {"items": [2]}]});
    assert_eq!(all(&object.to_string()), [object]);
}

#[test]
fn doubtful_input_is_refused_with_its_cause() {
    for (text, expected) in [
        ("a: 1\na: 2", Cause::DuplicateKey),
        (r#"{"a":1,"a":2}"#, Cause::DuplicateKey),
        (r#"{"a":1 "b":2}"#, Cause::Syntax),
        (r#"[{"a":tru}]"#, Cause::Syntax),
        (r#"{"a":}"#, Cause::Syntax),
        (r#"{"a":"b"#, Cause::Truncated),
        ("a: -.inf", Cause::NotFinite),
        ("a: !vault b", Cause::Tag),
        ("[a]: b", Cause::Key),
        ("<<: 1", Cause::Merge),
    ] {
        assert_eq!(cause(text), expected, "{text}");
    }
}

#[test]
fn nesting_is_limited_exactly() {
    let nested = |depth| format!("{}{}", "[".repeat(depth), "]".repeat(depth));
    for wrap in [|inner| format!(r#"{{"a":{inner}}}"#), |inner| format!("a: {inner}")] {
        all(&wrap(nested(MAX_DEPTH - 1)));
        assert_eq!(cause(&wrap(nested(MAX_DEPTH))), Cause::TooDeep);
        values(&wrap(nested(100_000)), drop).unwrap_err();
    }
    assert_eq!(cause(&format!("a: &a {}\nb: [*a]", nested(MAX_DEPTH - 1))), Cause::TooDeep);
    assert_eq!(cause("a: &a [*a]"), Cause::TooDeep);
}

#[test]
fn growth_is_limited() {
    let mut text = format!("a0: &a0 {}\n", "x".repeat(1000));
    for level in 1..30 {
        text += &format!("a{level}: &a{level} [*a{0}, *a{0}]\n", level - 1);
    }
    assert_eq!(cause(&text), Cause::Aliases);
    assert_eq!(cause(&format!(r#"{{"a":[{}0]}}"#, "0,".repeat(MAX_VALUES))), Cause::TooManyValues);
    assert_eq!(cause(&format!("[{}0]", "0,".repeat(MAX_OBJECTS))), Cause::TooManyObjects);
}
