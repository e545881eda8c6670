//! Generates docs/flags.md from the definition of the command line, and fails if the page is stale.

use clap::{Arg, Command, CommandFactory};
use expect_test::expect_file;

use super::cli::Cli;

const INTRODUCTION: &str = "\
# Commands and flags

Every command of `ferry`, with the same text as `--help`. [The `ferry` command](cli.md) explains what they have in common:
how clusters are chosen, the output and the exit codes. The [glossary](glossary.md) explains the terms.

<!-- Generated from crates/cli/src/args. CONTRIBUTING.md says how to regenerate it. -->
";
const TABLE: &str = "\n| Flag | Meaning |\n|---|---|\n";
/// A flag that this many commands have under one heading, with the same help, is described only once.
const SHARED_BY: usize = 3;

#[derive(Clone, PartialEq)]
struct Flag {
    heading: Option<String>,
    name: String,
    row: String,
}

struct Section {
    /// Such as "ferry backup list".
    title: String,
    about: String,
    flags: Vec<Flag>,
}

fn flag(arg: &Arg) -> Flag {
    let value = arg.get_value_names().map_or(arg.get_id().as_str(), |names| names[0].as_str());
    let name = arg.get_long().map_or_else(|| value.to_uppercase(), |long| format!("--{long}"));
    let mut usage = arg.get_short().map_or_else(|| name.clone(), |short| format!("-{short}, {name}"));
    let mut meaning = arg.get_help().unwrap_or_else(|| panic!("{name} has no help")).to_string();
    if arg.is_require_equals_set() {
        usage += &format!("[={value}]");
    } else if arg.get_action().takes_values() {
        if !arg.is_positional() {
            usage += &format!(" {value}");
        }
        let choices = Vec::from_iter(arg.get_possible_values().iter().map(|choice| choice.get_name().to_owned()));
        if !choices.is_empty() {
            meaning += &format!(" [one of: {}]", choices.join(", "));
        }
        if let [default] = arg.get_default_values() {
            meaning += &format!(" [default: {}]", default.display());
        }
    }
    if arg.is_required_set() {
        meaning += " [required]";
    }
    // Markdown would read these as markup.
    let meaning = meaning.replace('*', "\\*").replace('$', "\\$").replace('~', "\\~");
    let row = format!("| `{}` | {} |\n", usage.replace('|', "\\|"), meaning.replace('|', "\\|"));
    Flag { heading: arg.get_help_heading().map(Into::into), name, row }
}

fn flags(command: &Command) -> Vec<Flag> {
    command.get_arguments().filter(|arg| !arg.is_hide_set()).map(flag).collect()
}

/// The commands below this one that can be run, depth first.
fn sections(parent: &Command, path: &str) -> Vec<Section> {
    let mut all = Vec::new();
    for command in parent.get_subcommands() {
        let title = format!("{path} {}", command.get_name());
        if !command.is_subcommand_required_set() {
            let about = command.get_about().unwrap_or_else(|| panic!("{title} has no help")).to_string();
            all.push(Section { title: title.clone(), about, flags: flags(command) });
        }
        all.extend(sections(command, &title));
    }
    all
}

/// The shared flags under their headings, both in the order of their first use.
fn shared(sections: &[Section]) -> Vec<(&str, Vec<&Flag>)> {
    let all = || sections.iter().flat_map(|section| &section.flags);
    let mut groups: Vec<(&str, Vec<&Flag>)> = Vec::new();
    for flag in all().filter(|&flag| all().filter(|&other| other == flag).count() >= SHARED_BY) {
        let Some(heading) = &flag.heading else { continue };
        match groups.iter_mut().find(|(known, _)| known == heading) {
            Some((_, group)) if group.iter().any(|known| known.name == flag.name) => {}
            Some((_, group)) => group.push(flag),
            None => groups.push((heading, vec![flag])),
        }
    }
    groups
}

fn link(title: &str) -> String {
    format!("[{title}](#{})", title.to_lowercase().replace(' ', "-"))
}

fn table<'a>(flags: impl IntoIterator<Item = &'a Flag>) -> String {
    let rows: String = flags.into_iter().map(|flag| flag.row.as_str()).collect();
    if rows.is_empty() { rows } else { format!("{TABLE}{rows}") }
}

fn page() -> String {
    let root = Cli::command();
    let sections = sections(&root, "ferry");
    let shared = shared(&sections);

    let mut page = format!("{INTRODUCTION}\n| Command | What it does |\n|---|---|\n");
    for Section { title, about, .. } in &sections {
        page += &format!("| {} | {about} |\n", link(title));
    }
    page += &format!("\n## Global flags\n{}\n## Commands\n", table(&flags(&root)));
    for Section { title, flags, .. } in &sections {
        let own = flags.iter().filter(|flag| shared.iter().all(|(_, group)| !group.contains(flag)));
        page += &format!("\n### {title}\n{}", table(own));
        let mut references = String::new();
        for (heading, group) in &shared {
            let names = Vec::from_iter(flags.iter().filter(|it| group.contains(it)).map(|it| format!("`{}`", it.name)));
            if !names.is_empty() {
                references += &format!("- {}: {}\n", link(heading), names.join(", "));
            }
        }
        if !references.is_empty() {
            page += &format!("\n{references}");
        }
    }
    page += "\n## Shared flags\n\nEach command above says which of these it takes.\n";
    for (heading, group) in shared {
        page += &format!("\n### {heading}\n{}", table(group));
    }
    page
}

#[test]
fn the_page_of_flags_is_up_to_date() {
    expect_file![concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/flags.md")].assert_eq(&page());
}
