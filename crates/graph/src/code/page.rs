//! Makes docs/codes.md from the comments of the codes.

use expect_test::expect_file;

use super::{Code, GROUPS};
use crate::Accepted;

const INTRODUCTION: &str = "\
# Finding and failure codes

<!-- Generated from crates/graph/src/code.rs. CONTRIBUTING.md says how to regenerate it. -->

Ferry reports each problem with a stable code, such as `FOREIGN_OWNER`. Look a code up here to learn what it means and
what to do. In JSON and in the API, the code is the field `reason`.

Each entry begins with how the code is reported:

- A **blocker** is a [finding](selection.md#findings) that stops the operation. A backup reports most blockers about the
  fleet as warnings.
- A **warning** is a finding that lets the operation go on.
- An **error** is the reason why an operation or a call has failed. The [runbook](runbook.md) says how to go on with an
  operation that has stopped halfway.
- A finding that **holds the Cluster** keeps one Cluster paused in a [recovery](recovery.md#4-settle-each-held-cluster),
  while the other Clusters run.

The [API reference](api.md#errors) has the other errors of the servers, and those of the runtime-manager.
";

/// A section of the page.
pub(super) struct Group {
    pub title: &'static str,
    pub entries: &'static [Entry],
}

pub(super) struct Entry {
    pub code: Code,
    /// The lines of its doc comment.
    pub comment: &'static [&'static str],
}

fn render() -> String {
    let mut page = String::from(INTRODUCTION);
    for group in GROUPS {
        page += &format!("\n## {}\n", group.title);
        for Entry { code, comment } in group.entries {
            page += &format!("\n### `{code}`\n\n");
            for line in *comment {
                page += &format!("{}\n", line.trim());
            }
            if Accepted::parse(&[code.to_string()]).is_ok() {
                page += &format!("\nIf you know better, `--accept {code}` turns this blocker into a warning.\n");
            }
        }
    }
    page
}

#[test]
fn the_page_of_codes_is_up_to_date() {
    expect_file![concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/codes.md")].assert_eq(&render());
}
