use std::ffi::OsString;

use clap::CommandFactory;
use ferry_api::inventory::Install;

use super::{
    cli::{Cli, Command},
    providers::{InspectCommand, ProvidersCommand},
};

/// Parses words separated by spaces; `''` is an empty word.
pub fn parse(line: &str) -> Result<Cli, clap::Error> {
    let words = line.split_whitespace().map(|word| if word == "''" { "" } else { word });
    Cli::read(std::iter::once("ferry").chain(words).map(OsString::from).collect())
}

#[test]
fn the_definition_is_consistent() {
    Cli::command().debug_assert();
}

#[test]
fn verbosity_is_read_in_every_form_that_clusterctl_takes() {
    for line in ["move -v 5", "move -v=5", "move -v5", "move --v 5", "move --v=5", "-v 5 move", "move -v1 -v5"] {
        assert_eq!(parse(line).unwrap().globals.verbosity, 5, "{line}");
    }
}

#[test]
fn config_belongs_to_move_alone() {
    assert!(parse("move --config c.yaml").is_ok());
    assert!(parse("--config c.yaml move").is_err());
    assert!(parse("backup --directory d --config c.yaml").is_err());
}

#[test]
fn no_server_flag_is_dropped() {
    assert_eq!(parse("--server http://a --server=mover=http://b graph").unwrap().globals.servers.len(), 2);
    assert!(parse("--server http://a graph --server mover=http://b").is_err());
}

#[test]
fn verify_takes_none_of_the_flags_of_a_backup() {
    assert!(parse("backup verify --directory d -o json").unwrap().command.prints_json());
    assert!(parse("backup -n fleet verify --directory d").is_err());
    assert!(parse("backup").is_err());
}

#[test]
fn runtimes_are_chosen_in_exactly_one_way() {
    for good in ["a b", "--all", "--all --plan aws --driver kim", "-f list.yaml"] {
        assert!(parse(&format!("runtime hand-over {good}")).is_ok(), "{good}");
    }
    for bad in ["", "--plan aws", "a --all", "a -f list.yaml", "a --plan aws", "-f list.yaml --state ready"] {
        assert!(parse(&format!("runtime hand-over {bad}")).is_err(), "{bad}");
    }
}

#[test]
fn an_empty_filter_does_not_select_everything() {
    assert!(parse("runtime revert --all --global-account ''").is_err());
}

#[test]
fn providers_are_named_as_for_clusterctl_init() {
    let line = "providers simulate --repository r --addon helm -i AWS:v2.9.1,gcp -b - --core cluster-api:latest";
    let Command::Providers(ProvidersCommand::Inspect(command)) = parse(line).unwrap().command else {
        panic!("another command");
    };
    let InspectCommand::Simulate { installs, .. } = *command else { panic!("another command") };
    let shown = |it: Install| format!("{} {}:{}", it.r#type, it.name, it.version);
    assert_eq!(
        installs.installs().into_iter().map(shown).collect::<Vec<_>>(),
        [
            "CoreProvider cluster-api:latest",
            "InfrastructureProvider aws:v2.9.1",
            "InfrastructureProvider gcp:",
            "AddonProvider helm:"
        ]
    );
}

#[test]
fn each_command_has_the_flags_that_it_needs() {
    for (line, is_whole) in [
        ("plan", true),
        ("plan --repository r --config c", false),
        ("install --wait-providers --wait-provider-timeout 60 -i aws -b - -n all", true),
        ("upgrade -i capa-system/aws:v2.9.1", true),
        ("upgrade -i aws:v2.9.1 --patch-only", false),
        ("delete", false),
        ("delete --all -i aws", false),
        ("delete -i aws --include-crd", true),
        ("plan --to-kubeconfig k", true),
        ("plan --repository r --contract v1beta1", true),
        ("plan --to-kubeconfig k --contract v1beta1", false),
        ("simulate --repository r", false),
        ("get aws --type InfrastructureProvider", true),
        ("get aws --type cloud", false),
    ] {
        assert_eq!(parse(&format!("providers {line}")).is_ok(), is_whole, "{line}");
    }
}

#[test]
fn an_empty_filter_does_not_list_every_operation() {
    for flag in ["--selector", "--kind", "--state", "--cluster"] {
        assert!(parse(&format!("operations list {flag} ''")).is_err(), "{flag}");
    }
}
