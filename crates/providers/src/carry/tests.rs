use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::json;

use super::*;
use crate::render::tests::{config, release};
use crate::{Rendered, render};

type Variables<'a> = &'a [(&'a str, &'a str)];

const LOGIN: &str = "stringData:\n  credentials.yaml: |-\n    username: '${USER}'\n    password: '${PASSWORD}'";

fn object(kind: &str, body: &str) -> String {
    format!("---\napiVersion: v1\nkind: {kind}\nmetadata:\n  name: toy\n{body}\n")
}

fn manager(fields: &str) -> String {
    object("Deployment", &format!("containers:\n- name: manager\n  {fields}"))
}

/// The objects as an API server gives them back, with `stringData` turned into `data`.
fn install(components: &str, variables: Variables) -> Vec<Value> {
    let mut objects = render(&release(components), &config(variables), "toy", &[]).unwrap().objects;
    for object in &mut objects {
        let texts = object.as_object_mut().unwrap().remove("stringData").unwrap_or_default();
        for (key, text) in texts.as_object().into_iter().flatten() {
            object["data"][key] = encoded(text.as_str().unwrap());
        }
    }
    objects
}

fn upgrade(components: &str, variables: Variables, live: &[Value]) -> Result<Rendered, Error> {
    render(&release(components), &config(variables), "toy", live)
}

/// The first object after the Namespace.
fn upgraded(components: &str, variables: Variables, live: &[Value]) -> Value {
    upgrade(components, variables, live).unwrap().objects.remove(1)
}

fn encoded(bytes: impl AsRef<[u8]>) -> Value {
    BASE64_STANDARD.encode(bytes).into()
}

#[test]
fn feature_gates_are_kept_by_name_when_releases_add_drop_and_reorder_them() {
    for flag in ["--feature-gates=", "--feature-gates', '"] {
        let with = |gates: &str| manager(&format!("args: ['{flag}{gates}']"));
        let old = with("Kept=${KEPT:=false},Dropped=${DROPPED:=true},Given=${GIVEN:=false},Last=${LAST:=false}");
        let live = install(&old, &[("KEPT", "true"), ("GIVEN", "true"), ("LAST", "true")]);
        let new = with("Last=${RENAMED:=false},Added=${ADDED:=false},Kept=${KEPT:=false},Given=${GIVEN:=true}");
        let expected = install(&with("Last=true,Added=false,Kept=true,Given=false"), &[]);
        assert_eq!(upgraded(&new, &[("GIVEN", "false")], &live), expected[1]);
    }
}

#[test]
fn a_gate_that_has_no_variable_keeps_its_live_value_too() {
    let live = install(&manager("args: ['--feature-gates=Unknown=true,Fixed=true']"), &[]);
    let rendered = upgrade(&manager("args: ['--feature-gates=Fixed=false,New=true']"), &[], &live).unwrap();
    assert_eq!(rendered.objects[1]["containers"][0]["args"], json!(["--feature-gates=Fixed=true,New=true"]));
    assert_eq!(rendered.secrets, [""; 0]);
}

#[test]
fn containers_environment_and_arguments_are_found_wherever_they_have_moved() {
    let old = manager(
        "args: ['--address=${ADDRESS:=:8443}', --zone, '${ZONE}']
  env: [{name: URL, value: 'https://${HOST}:${PORT:=443}/sdk'}, {name: PROXY, value: '${PROXY}'}]",
    );
    let mut live = install(&old, &[("ADDRESS", ":9000"), ("ZONE", "b"), ("HOST", "h"), ("PORT", "8"), ("PROXY", "")]);
    live[1]["containers"][0]["env"][1] = json!({"name": "PROXY"});
    live[1]["containers"].as_array_mut().unwrap().insert(0, json!({"name": "sidecar", "args": ["--address=:1"]}));
    let new = manager(
        "args: [--zone, '${ZONE}', '--new=${NEW:=n}', '--address=${ADDRESS:=:8443}']
  env: [{name: PROXY, value: '${PROXY}'}, {name: URL, value: 'https://${HOST}:${PORT:=443}/sdk'}]",
    );
    let container = &upgraded(&new, &[("PORT", "9")], &live)["containers"][0];
    assert_eq!(container["args"], json!(["--zone", "b", "--new=n", "--address=:9000"]));
    assert_eq!(container["env"], json!([{"name": "PROXY", "value": ""}, {"name": "URL", "value": "https://h:9/sdk"}]));
}

#[test]
fn an_item_without_a_name_is_known_by_its_other_fields() {
    let term = "{key: '${LABEL:=control-plane}', operator: Exists}";
    let live = install(
        &object("Deployment", &format!("terms: [{term}, {{key: old, operator: Exists}}]")),
        &[("LABEL", "mine")],
    );
    let new = object("Deployment", &format!("terms: [{{key: old, operator: Exists}}, {term}]"));
    assert_eq!(upgraded(&new, &[], &live)["terms"][1]["key"], "mine");
}

#[test]
fn a_bare_item_is_kept_only_while_its_place_is_certain() {
    let live = install(&manager("args: [run, '${MODE}']"), &[("MODE", "fast")]);
    assert_eq!(upgraded(&manager("args: [start, '${MODE}']"), &[], &live)["containers"][0]["args"][1], "fast");
    let error = upgrade(&manager("args: ['${MODE}']"), &[], &live).unwrap_err();
    assert_eq!(error, Error::MissingVariables(vec!["MODE".into()]));
}

#[test]
fn a_value_keeps_its_type_and_needs_no_quoting() {
    let components = object("Deployment", "replicas: ${REPLICAS:=1}\nlist: ${LIST:=[]}\ntext: ${TEXT}\nword: ${WORD}");
    let mut live = install(&components, &[("REPLICAS", "3"), ("LIST", "[a]"), ("TEXT", "t"), ("WORD", "'yes'")]);
    live[1]["text"] = "a: 'b' # ${C} $$\n- \"d\"\n".into();
    assert_eq!(upgraded(&components, &[], &live), live[1]);
}

#[test]
fn a_new_place_takes_the_value_from_an_old_one() {
    let mut live = install(&object("ConfigMap", "old: ['--n=${N}', '--text=${TEXT}']"), &[("N", "3"), ("TEXT", "t")]);
    live[1]["old"][1] = "--text=a: #b".into();
    let new = object("ConfigMap", "old: ['--n=${N}', '--text=${TEXT}']\nnew:\n- ${N}\n- ${TEXT}\n- '${N/3/x}'");
    assert_eq!(upgraded(&new, &[], &live)["new"], json!([3, "a: #b", "x"]));
}

#[test]
fn a_role_in_the_prefix_form_and_encoded_credentials_are_kept() {
    let components = [
        object("ServiceAccount", "  annotations:\n    ${ROLE/#arn/example.com/role-arn: arn}"),
        object("Secret", "data:\n  credentials: ${ENCODED}"),
        object("Deployment", "  annotations:\n    example.com/role: ${ROLE:=\"\"}"),
    ]
    .concat();
    let credentials = ("ENCODED", "c2VjcmV0");
    let role = ("ROLE", "arn:aws:iam::1:role/x");
    let with_role = install(&components, &[credentials, role]);
    let without_role = install(&components, &[credentials]);
    assert_eq!(with_role[1]["metadata"]["annotations"]["example.com/role-arn"], role.1);
    for (live, given, expected) in [
        (&with_role, &[][..], &with_role),
        (&without_role, &[], &without_role),
        (&without_role, &[role], &with_role),
        (&with_role, &[("ROLE", "")], &without_role),
    ] {
        let rendered = upgrade(&components, given, live).unwrap();
        assert_eq!(&rendered.objects, expected);
        assert!(rendered.secrets.contains(&"c2VjcmV0".into()) && rendered.secrets.contains(&"secret".into()));
    }
}

#[test]
fn a_file_in_a_secret_is_kept_whole_or_line_by_line() {
    let components = object("Secret", LOGIN);
    let live = install(&components, &[("USER", "admin"), ("PASSWORD", "it''s: #1")]);
    let kept = upgrade(&components, &[], &live).unwrap();
    assert_eq!(kept.objects[1]["stringData"]["credentials.yaml"], "username: 'admin'\npassword: 'it''s: #1'");
    assert!(kept.secrets.contains(&"it''s: #1".into()));

    let longer = components.replace("    username", "    insecure: false\n    username");
    let text = &upgraded(&longer, &[("USER", "root")], &live)["stringData"]["credentials.yaml"];
    assert_eq!(text, "insecure: false\nusername: 'root'\npassword: 'it''s: #1'");
}

#[test]
fn keys_that_no_given_variable_affects_keep_what_users_wrote() {
    let components =
        object("Secret", &format!("{LOGIN}\n  fixed: release\n  binary: ${{BINARY:=b}}\n  token: ${{TOKEN}}"));
    let mut live = install(&components, &[("USER", "u"), ("PASSWORD", "p"), ("TOKEN", "old")]);
    let rotated = "password: rotated\nusername: \"u\"\n";
    live[1]["data"]["credentials.yaml"] = encoded(rotated);
    live[1]["data"]["fixed"] = encoded("edited");
    live[1]["data"]["binary"] = encoded([0xff]);
    live[1]["data"]["added"] = encoded("added");
    let secret = upgraded(&components, &[("TOKEN", "new")], &live);
    assert_eq!(secret["stringData"], json!({"credentials.yaml": rotated, "fixed": "edited", "token": "new"}));
    assert_eq!(secret["data"], json!({"binary": encoded([0xff]), "added": encoded("added")}));
    // Half of the file cannot be kept, as its lines no longer have the release's shape.
    let error = upgrade(&components, &[("USER", "new")], &live).unwrap_err();
    assert_eq!(error, Error::MissingVariables(vec!["PASSWORD".into()]));
}

#[test]
fn only_variables_that_the_cluster_lacks_are_missing() {
    let live = install(&object("Secret", LOGIN), &[("USER", "u"), ("PASSWORD", "p")]);
    let new = object("Secret", &format!("{LOGIN}\n    domain: '${{DOMAIN}}'\n  region: ${{REGION}}"));
    let error = upgrade(&new, &[], &live).unwrap_err();
    assert_eq!(error, Error::MissingVariables(vec!["DOMAIN".into(), "REGION".into()]));
}

#[test]
fn an_image_keeps_its_registry_but_never_its_tag() {
    let with = |image: &str| manager(&format!("image: {image}"));
    let live = install(&with("mirror.example/toy/manager:v1"), &[]);
    for (new, expected) in [
        ("${REGISTRY:=registry.example}/toy/manager:${TAG:=v2}", "mirror.example/toy/manager:v2"),
        ("${IMAGE:=registry.example/toy/manager:v2}", "registry.example/toy/manager:v2"),
    ] {
        assert_eq!(upgraded(&with(new), &[], &live)["containers"][0]["image"], expected);
    }
}

#[test]
fn a_variable_that_stands_for_lines_of_yaml_is_asked_for() {
    let components = object("ConfigMap", "data:\n  a: b\n  ${MORE:=# nothing}");
    let live = install(&components, &[("MORE", "c: d")]);
    assert_eq!(upgrade(&components, &[], &live).unwrap_err(), Error::UntraceableVariables(vec!["MORE".into()]));
    assert_eq!(upgraded(&components, &[("MORE", "")], &live)["data"], json!({"a": "b"}));
}
