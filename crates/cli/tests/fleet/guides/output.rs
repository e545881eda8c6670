//! Compares real output with what a guide prints.

use std::sync::LazyLock;

use regex::Regex;

/// A printed line that stands for any number of lines.
const OMISSION: &str = "…";
/// How the lines begin that Ferry prints only if something takes a while. They are not compared.
const WAITS: [&str; 2] = ["waiting: ", "Still starting."];
/// How much of an id is enough to name it.
const PREFIX: usize = 8;

static ID: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\b[0-9a-f]{8}(-[0-9a-f-]{27})?\b").unwrap());

/// What differs from run to run, and is never typed into a later command.
static VARYING: LazyLock<[(Regex, &str); 7]> = LazyLock::new(|| {
    [
        (r"\d{4}-?\d\d-?\d\dT[\d:.]+Z", "TIME"),
        (r"\b(\d+(\.\d+)?(ms|s|m|h))+\b", "DURATION"),
        (r"^Sequence: +\d+$", "SEQUENCE"),
        (r"\b127\.0\.0\.1:\d{5}\b", "API_SERVER"),
        (r"\bage1[0-9a-z]{58}\b", "KEY"),
        (r"\bc-[0-9a-f]{7}\b", "SHOOT"),
        // A column is as wide as its widest value.
        (r"(\S) {2,}", "$1  "),
    ]
    .map(|(pattern, mask)| (Regex::new(pattern).unwrap(), mask))
});

/// The ids, ports and paths that a guide prints, each with the one that it stands for in this run.
#[derive(Clone, Default)]
pub struct Aliases(Vec<Alias>);

#[derive(Clone)]
struct Alias {
    printed: String,
    real: String,
}

impl Aliases {
    pub fn add(&mut self, printed: &str, real: &str) {
        self.0.push(Alias { printed: printed.into(), real: real.into() });
    }

    /// Pairs the ids that are new in the two texts, in the order in which they appear.
    pub fn learn(&mut self, printed: &str, real: &str) {
        let printed = new_ids(printed, |id| self.0.iter().any(|alias| alias.printed == id));
        let real = new_ids(real, |id| self.0.iter().any(|alias| alias.real == id));
        for (printed, real) in printed.into_iter().zip(real) {
            if printed.len() == real.len() {
                self.add(printed, real);
            }
            self.add(&printed[..PREFIX], &real[..PREFIX]);
        }
    }

    pub fn to_real(&self, command: &str) -> String {
        self.0.iter().fold(command.into(), |text, alias| text.replace(&alias.printed, &alias.real))
    }

    pub fn to_printed(&self, output: &str) -> String {
        self.0.iter().fold(output.into(), |text, alias| text.replace(&alias.real, &alias.printed))
    }
}

fn new_ids(text: &str, is_known: impl Fn(&str) -> bool) -> Vec<&str> {
    let mut ids = Vec::<&str>::new();
    for id in ID.find_iter(text).map(|found| found.as_str()) {
        if !is_known(id) && !ids.iter().any(|earlier| earlier.starts_with(id)) {
            ids.push(id);
        }
    }
    ids
}

/// If the two agree, the real lines, with the omissions of the printed ones.
pub fn abridged<'a>(printed: &str, real: &'a str) -> Option<Vec<&'a str>> {
    let printed = Vec::from_iter(printed.lines().filter(|line| !is_wait(line)).map(masked));
    align(&printed, &Vec::from_iter(real.lines()))
}

fn align<'a>(printed: &[String], real: &[&'a str]) -> Option<Vec<&'a str>> {
    let (line, later) = match (printed, real) {
        ([], []) => return Some(Vec::new()),
        ([first, rest @ ..], _) if first == OMISSION => {
            (OMISSION, (0..=real.len()).find_map(|omitted| align(rest, &real[omitted..]))?)
        }
        (_, [line, more @ ..]) if is_wait(line) => (*line, align(printed, more)?),
        ([first, rest @ ..], [line, more @ ..]) if *first == masked(line) => (*line, align(rest, more)?),
        _ => return None,
    };
    Some([vec![line], later].concat())
}

fn is_wait(line: &str) -> bool {
    WAITS.iter().any(|start| line.starts_with(start))
}

fn masked(line: &str) -> String {
    let mask = |line: String, (pattern, mask): &(Regex, &str)| pattern.replace_all(&line, *mask).into_owned();
    VARYING.iter().fold(line.trim_end().into(), mask)
}

#[test]
fn only_what_must_vary_may_differ() {
    let real = "phase: copy\nphase: verify\nwaiting: a Cluster\nMoved 80 objects in 2.4s.";
    for (printed, expected) in [
        ("phase: copy\nphase: verify\nMoved 80 objects in 11.0s.", true),
        ("phase: copy\n…\nMoved 80 objects in 2.4s.", true),
        ("phase: copy\n…\nMoved 81 objects in 2.4s.", false),
        ("phase: verify\nphase: copy\n…", false),
        ("phase: copy\nphase: verify", false),
        ("", false),
    ] {
        assert_eq!(abridged(printed, real).is_some(), expected, "{printed}");
    }
    assert_eq!(abridged("…\nMoved 80 objects in 11.0s.", real).unwrap().last(), Some(&"Moved 80 objects in 2.4s."));
}

#[test]
fn a_printed_id_stands_for_one_real_id_throughout() {
    let [printed, real, other] =
        ["a", "b", "c"].map(|digit| "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx".replace('x', digit));
    let mut aliases = Aliases::default();
    aliases.learn(&printed, &real);
    assert_eq!(aliases.to_real(&format!("get {printed} aaaaaaaa")), format!("get {real} bbbbbbbb"));

    aliases.learn(&printed, &other);
    assert_eq!(abridged(&printed, &aliases.to_printed(&other)), None);
}
