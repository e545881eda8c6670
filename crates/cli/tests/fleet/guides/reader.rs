//! Follows a guide as its reader would.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{env, fs};

use super::output::{Aliases, abridged};
use super::page::{Step, steps};
use super::shell::Shell;

pub const GUIDES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/guides");
/// What the guides call the directory in which their commands run.
const PRINTED_DIRECTORY: &str = "/home/you";
/// A guide shows an exit code other than 0 with this command.
const SHOW_EXIT_CODE: &str = "echo $?";
/// How long a command of a `console eventually` block is repeated. It only keeps the test from hanging.
const PATIENCE: Duration = Duration::from_secs(60);
const POLL: Duration = Duration::from_millis(500);

pub struct Reader {
    pub aliases: Aliases,
    path: PathBuf,
    lines: Vec<String>,
    steps_done: usize,
    shell: Shell,
}

impl Reader {
    pub fn open(guide: &str, directory: &Path) -> Self {
        let path = Path::new(GUIDES).join(guide);
        let lines = Vec::from_iter(fs::read_to_string(&path).unwrap().lines().map(String::from));
        assert!(!steps(&lines).is_empty(), "{guide} has no command");
        let mut aliases = Aliases::default();
        aliases.add(PRINTED_DIRECTORY, directory.to_str().unwrap());
        Self { aliases, path, lines, steps_done: 0, shell: Shell::start(directory) }
    }

    /// Stops before the commands under this heading, so that the test can do what the guide says has happened by then.
    pub async fn follow_until(&mut self, heading: &str) {
        let count = steps(&self.lines).iter().position(|step| step.heading == heading);
        self.follow(count.unwrap_or_else(|| panic!("no command is under the heading {heading:?}"))).await;
    }

    pub async fn follow_to_end(mut self) {
        self.follow(steps(&self.lines).len()).await;
    }

    async fn follow(&mut self, count: usize) {
        while self.steps_done < count {
            // An update moves the later lines, so the page is read again for each step.
            let steps = steps(&self.lines);
            let may_fail = steps.get(self.steps_done + 1).is_some_and(|next| next.command == SHOW_EXIT_CODE);
            self.take(&steps[self.steps_done], may_fail).await;
            self.steps_done += 1;
        }
    }

    async fn take(&mut self, step: &Step, may_fail: bool) {
        let printed = self.lines[step.output.clone()].join("\n");
        let place = format!("{}:{}: `{}`", self.path.display(), step.output.start, step.command);
        let started = Instant::now();
        let (code, real) = loop {
            let (code, output) = self.shell.run(&self.aliases.to_real(&step.command)).await;
            self.aliases.learn(&printed, &output);
            let real = self.aliases.to_printed(&output);
            if abridged(&printed, &real).is_some() || !step.is_repeatable || started.elapsed() > PATIENCE {
                break (code, real);
            }
            tokio::time::sleep(POLL).await;
        };
        assert!(code == 0 || may_fail, "{place} exited with {code}:\n{real}");
        let agreed = abridged(&printed, &real);
        // A changed exit code is a broken promise, not stale text.
        if env::var_os("UPDATE_EXPECT").is_some_and(|it| it == "1") && step.command != SHOW_EXIT_CODE {
            self.rewrite(step, &agreed.unwrap_or_else(|| real.lines().collect()));
        } else {
            let advice = "UPDATE_EXPECT=1 rewrites the output.";
            assert!(agreed.is_some(), "{place} printed:\n{real}\nThe guide has:\n{printed}\n\n{advice}");
        }
    }

    fn rewrite(&mut self, step: &Step, output: &[&str]) {
        self.lines.splice(step.output.clone(), output.iter().map(|line| line.trim_end().to_owned()));
        fs::write(&self.path, self.lines.join("\n") + "\n").unwrap();
    }
}
