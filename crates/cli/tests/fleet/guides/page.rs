//! A guide's text, and the commands in it.

use std::ops::Range;

const FENCE: &str = "```";
const PROMPT: &str = "$ ";

/// A command of a `console` block, with the output that the page prints for it.
#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    pub heading: String,
    pub command: String,
    /// The output's place among the page's lines.
    pub output: Range<usize>,
    /// The block is marked `console eventually`: its commands only read, and see what a reader would a little later.
    pub is_repeatable: bool,
}

pub fn steps(lines: &[String]) -> Vec<Step> {
    let mut steps = Vec::<Step>::new();
    let mut heading = "";
    let mut block = None;
    for (index, line) in lines.iter().enumerate() {
        let number = index + 1;
        let no_output = number..number;
        match (block, line.strip_prefix(FENCE)) {
            (None, Some(kind)) => block = Some(kind),
            (Some(_), Some(_)) => block = None,
            (None, None) if line.starts_with('#') => heading = line.trim_start_matches(['#', ' ']),
            (Some(kind @ ("console" | "console eventually")), None) => {
                if let Some(command) = line.strip_prefix(PROMPT) {
                    let is_repeatable = kind != "console";
                    steps.push(Step {
                        heading: heading.into(),
                        command: command.into(),
                        output: no_output,
                        is_repeatable,
                    });
                    continue;
                }
                let step = steps.last_mut().filter(|step| step.output.end == index);
                let step = step.unwrap_or_else(|| panic!("line {number} is output without a command"));
                if step.command.ends_with('\\') {
                    step.command = format!("{}\n{line}", step.command);
                    step.output = no_output;
                } else {
                    step.output.end = number;
                }
            }
            _ => assert!(!line.trim_start().starts_with(PROMPT), "line {number} has a command that no test would run"),
        }
    }
    steps
}

fn lines(text: &str) -> Vec<String> {
    text.lines().map(String::from).collect()
}

#[test]
fn a_command_may_go_on_over_lines_and_other_blocks_are_passed_over() {
    let page = lines("## Go\n```sh\n# no heading\n```\n```console\n$ a \\\n  b\none\ntwo\n$ c\n```");
    let step =
        |command: &str, output| Step { heading: "Go".into(), command: command.into(), output, is_repeatable: false };
    assert_eq!(steps(&page), [step("a \\\n  b", 7..9), step("c", 10..10)]);
}

#[test]
#[should_panic(expected = "line 2 has a command that no test would run")]
fn a_prompt_outside_a_console_block_is_refused() {
    steps(&lines("```text\n$ ferry move\nMoved.\n```"));
}
