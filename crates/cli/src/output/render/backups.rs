//! The answers of `ferry backup list`, `verify`, `diff`, `extract` and `prune`.

use ferry_api::mover::{
    Archive, Change, DiffBackupResponse, ExtractBackupResponse, FieldDifference, ListBackupsResponse,
    PruneBackupsResponse, VerifyBackupResponse,
};
use indicatif::HumanBytes;

use super::text::{count, finding, labelled, table, time};

pub fn list(response: &ListBackupsResponse) -> Vec<String> {
    if response.archives.is_empty() {
        return vec!["There are no archives under this prefix.".to_owned()];
    }
    let answer = |yes| if yes { "yes" } else { "no" }.to_owned();
    let row = |it: &Archive| {
        [time(it.time), HumanBytes(it.size_bytes).to_string(), answer(it.encrypted), answer(it.dated), it.url.clone()]
    };
    table(["TIME", "SIZE", "ENCRYPTED", "DATED", "URL"], response.archives.iter().map(row))
}

pub fn verification(response: &VerifyBackupResponse) -> Vec<String> {
    let objects = count(response.object_count, "object");
    let verdict = match (response.valid, response.has_manifest) {
        (true, true) => format!("The backup is valid: {objects}, matching the manifest."),
        (true, false) => {
            format!("The backup is valid: {objects}. Without a manifest, losses and edits cannot be seen.")
        }
        (false, _) => "The backup is not valid.".to_owned(),
    };
    let mut lines = Vec::from_iter(labelled("Archive", &response.archive));
    lines.extend(response.findings.iter().map(finding));
    lines.extend(more("", response.omitted_findings));
    lines.push(verdict);
    lines
}

pub fn differences(response: &DiffBackupResponse) -> Vec<String> {
    let sides = [labelled("Old", &response.old_archive), labelled("New", &response.new_archive)];
    let mut lines: Vec<String> = sides.into_iter().flatten().collect();
    for difference in &response.differences {
        lines.extend(difference.object.iter().map(|object| format!("{} {object}", sign(difference.change()))));
        lines.extend(difference.fields.iter().map(field).chain(more("    ", difference.omitted_fields)));
    }
    let [added, removed, changed] = [Change::Added, Change::Removed, Change::Changed]
        .map(|change| response.differences.iter().filter(|it| it.change() == change).count());
    lines.push(match response.same_count {
        same if response.differences.is_empty() => format!("No differences in {}.", count(same, "object")),
        same => format!("{added} added, {removed} removed, {changed} changed, {same} the same."),
    });
    lines
}

fn field(field: &FieldDifference) -> String {
    let values = match (field.old_json.as_str(), field.new_json.as_str()) {
        ("", "") => "(not shown)".to_owned(),
        (only, "") | ("", only) => only.to_owned(),
        (old, new) => format!("{old} -> {new}"),
    };
    format!("    {} {}: {values}", sign(field.change()), field.path)
}

fn sign(change: Change) -> char {
    match change {
        Change::Added => '+',
        Change::Removed => '-',
        Change::Changed | Change::Unspecified => '~',
    }
}

pub fn extraction(response: &ExtractBackupResponse, directory: &str) -> Vec<String> {
    let objects = count(response.object_count, "object");
    vec![format!("Extracted {objects} from {} to {directory}, where Secrets are not encrypted.", response.archive)]
}

pub fn pruning(response: &PruneBackupsResponse, dry_run: bool) -> Vec<String> {
    let (removed, kept) = (count(response.removed_count, "archive"), response.kept_count);
    let (verb, total) = match dry_run {
        true => ("would remove", format!("Dry run: would remove {removed} and keep {kept}. Nothing was changed.")),
        false => ("removed", format!("Removed {removed} and kept {kept}.")),
    };
    let suspect =
        response.suspect.iter().map(|it| format!("warning: {} is no archive; it stays, and does not count", it.url));
    let listed = response.removed.iter().map(|it| format!("{verb} {}", it.url));
    let unlisted = response.removed_count.saturating_sub(response.removed.len() as u32);
    suspect.chain(listed).chain(more("", unlisted)).chain([total]).collect()
}

fn more(indent: &str, omitted: u32) -> Option<String> {
    (omitted > 0).then(|| format!("{indent}and {omitted} more"))
}
