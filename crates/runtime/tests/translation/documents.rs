//! Requests from files.

use ferry_runtime::*;
use serde_json::json;

use crate::order::*;

const PROVISION: &str = include_str!("../../../../examples/runtime/provision.yaml");

fn from_file(bytes: &[u8]) -> Order {
    Order { request: ProvisionRequest::from_document(bytes).expect("a request"), ..order("aws") }
}

#[test]
fn the_examples_render() {
    let live = from_file(PROVISION.as_bytes()).live();
    assert_eq!([live.at(MAIN, "/machine/type"), live.at(POOLS, "/0/name")], ["m7i.large", "batch"]);
    let change = document_to_json(include_bytes!("../../../../examples/runtime/update.yaml")).unwrap();
    assert_eq!(live.send(change.parse().unwrap()).unwrap().at(MAIN, "/machine/type"), "m7i.xlarge");
    assert_eq!(from_file(include_bytes!("../../../../examples/runtime/trial.yaml")).admit().unwrap().region, "eastus");
}

#[test]
fn it_makes_no_difference_how_a_file_was_saved() {
    let clean = from_file(PROVISION.as_bytes()).runtime();
    let json = document_to_json(PROVISION.as_bytes()).unwrap();
    for text in [PROVISION.replace('\n', "\r\n"), format!("---\n{PROVISION}---\n"), format!("---\n{json}"), json] {
        let marked = format!("\u{feff}{text}");
        let utf16 = |bytes: fn(u16) -> [u8; 2]| marked.encode_utf16().flat_map(bytes).collect::<Vec<u8>>();
        for bytes in [text.as_bytes(), marked.as_bytes(), &utf16(u16::to_le_bytes), &utf16(u16::to_be_bytes)] {
            assert_eq!(from_file(bytes).runtime(), clean);
        }
    }
}

#[test]
fn a_bare_word_is_text_and_a_bare_number_is_explained() {
    let named = |name: &str| from_file(PROVISION.replace("name: shop", &format!("name: {name}")).as_bytes()).admit();
    for name in ["no", "007", "2024-01-01"] {
        assert_eq!(named(name).unwrap().name(), name);
    }
    assert!(named("42").unwrap_err().to_string().ends_with("it is a number, so put it in quotes"));
}

#[test]
fn a_repeated_key_is_blamed_by_its_path_in_yaml_and_in_json() {
    for (more, field) in [
        ("      labels: {a: b, a: c}\n", "additionalWorkerNodePools[0].labels.a"),
        ("      annotations: {a: b, 'a': b}\n", "additionalWorkerNodePools[0].annotations.a"),
        ("  region: mars\n", "region"),
    ] {
        let yaml = format!("{PROVISION}{more}");
        let json = document_to_json(yaml.as_bytes()).unwrap();
        for text in [&yaml, &json] {
            assert_eq!(from_file(text.as_bytes()).blamed(), [field]);
        }
        let Live { config, instance, runtime } = order("aws").live();
        let change = Update::parse(&UpdateRequest::from_document(yaml.as_bytes()).unwrap()).unwrap();
        assert_eq!(blamed(update(&config, &instance, Some(&runtime), &change, Driver::Kim)), [field]);
    }
}

#[test]
fn a_broken_file_gets_its_cause_named_and_no_value_quoted() {
    let laughs: String = (1..12).map(|n| format!("k{n}: &k{n} [{}]\n", format!("*k{},", n - 1).repeat(9))).collect();
    for (bytes, cause) in [
        (b"".to_vec(), "the file is empty"),
        (b"- hunter2".to_vec(), "must be a mapping"),
        (b"instanceID: hunter2".to_vec(), "instanceID: is unknown"),
        (b"plan: hunter2\nplan: b".to_vec(), "plan: appears twice"),
        (b"plan: [hunter2]".to_vec(), "plan: must be a string"),
        (b"context:\n  a: \"hunter2\n".to_vec(), "line 2"),
        (br#"{"plan": "a" "context": "hunter2"}"#.to_vec(), "line 1 column 14"),
        (b"plan: a\n---\nplan: hunter2".to_vec(), "line 3, column 1: a second document"),
        (b"plan: !hunter2 a".to_vec(), "tag"),
        (b"plan: hunter2\xe9".to_vec(), "UTF-8"),
        (b"p\0l\0a\0n\0".to_vec(), "UTF-16"),
        ("- ".repeat(200).into_bytes(), "nesting"),
        (format!("k0: &k0 hunter2\n{laughs}").into_bytes(), "aliases"),
        (vec![b' '; limits::MAX_DOCUMENT_BYTES + 1], "larger"),
    ] {
        let error = ProvisionRequest::from_document(&bytes).unwrap_err().to_string();
        assert!(error.contains(cause) && !error.contains("hunter2"), "{error}");
    }
}

#[test]
fn an_update_file_may_keep_the_keys_of_provisioning() {
    let request = json!({ "provision": {}, "platformRegion": "cf-eu10", "context": { "active": false, "globalaccount_id": "a" } });
    let update = queued(&request).unwrap();
    assert_eq!((update.active(), update.has_global_account()), (Some(false), true));
}
