//! Makes docs/rpcs.md from the comments in `proto/`.

use expect_test::expect_file;
use prost::Message;
use prost_types::{FileDescriptorProto, FileDescriptorSet};

const INTRODUCTION: &str = "\
# RPCs

<!-- Generated from proto/. CONTRIBUTING.md says how to regenerate it. -->

These are all the calls of Ferry's four gRPC services. Each name links to the file that documents the fields of its
request, such as `MoveRequest` for `Move`.
The [API reference](api.md) explains operations, errors and paging.
";

/// A comment's path is made of the field numbers of `descriptor.proto`.
const SERVICE: i32 = 6;
const METHOD: i32 = 2;

fn comment(file: &FileDescriptorProto, path: &[i32]) -> String {
    let mut locations = file.source_code_info.iter().flat_map(|info| &info.location);
    let location = locations.find(|it| it.path == path).expect("the descriptors keep their comments");
    Vec::from_iter(location.leading_comments().lines().map(str::trim)).join("\n")
}

/// The file that defines a message, such as `.ferry.mover.v1.MoveRequest`.
fn file_of<'a>(files: &'a [FileDescriptorProto], message: &str) -> &'a str {
    let defines = |file: &&FileDescriptorProto| {
        file.message_type.iter().any(|it| message == format!(".{}.{}", file.package(), it.name()))
    };
    files.iter().find(defines).expect("the descriptors are complete").name()
}

fn render() -> String {
    let files = FileDescriptorSet::decode(crate::DESCRIPTORS).unwrap().file;
    let mut page = String::from(INTRODUCTION);
    for file in &files {
        for (service, at) in file.service.iter().zip(0..) {
            page += &format!("\n## {}.{}\n\n{}\n\n", file.package(), service.name(), comment(file, &[SERVICE, at]));
            page += "| RPC | Reply | What it does |\n|---|---|---|\n";
            for (method, nth) in service.method.iter().zip(0..) {
                let link = format!("[`{}`](../proto/{})", method.name(), file_of(&files, method.input_type()));
                let reply = if method.server_streaming() { "A stream" } else { "One message" };
                let text = comment(file, &[SERVICE, at, METHOD, nth]).replace('\n', " ");
                page += &format!("| {link} | {reply} | {text} |\n");
            }
        }
    }
    page
}

#[test]
fn the_page_of_rpcs_is_up_to_date() {
    expect_file![concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/rpcs.md")].assert_eq(&render());
}
