//! Compiles the protobuf contracts, without a system `protoc`.

use std::error::Error;
use std::path::PathBuf;

use prost::Message;

/// A link to the repository's `proto/`. `cargo package` copies what it leads to.
const ROOT: &str = "proto";
const FILES: [&str; 8] = [
    "ferry/types/v1/types.proto",
    "ferry/discovery/v1/discovery.proto",
    "ferry/inventory/v1/inventory.proto",
    "ferry/mover/v1/backups.proto",
    "ferry/mover/v1/providers.proto",
    "ferry/mover/v1/recovery.proto",
    "ferry/mover/v1/mover.proto",
    "ferry/runtime/v1/runtime.proto",
];
/// `redacted.rs` gives these a `Debug` that leaves the credentials out.
const WITH_SECRETS: [&str; 5] = [
    ".ferry.mover.v1.ProviderConfig",
    ".ferry.mover.v1.RenderProvidersResponse",
    ".ferry.runtime.v1.GetKubeconfigResponse",
    ".ferry.runtime.v1.ProvisionRequest",
    ".ferry.runtime.v1.UpdateRequest",
];

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed={ROOT}");
    let descriptors = protox::compile(FILES, [ROOT])?;
    let encoded = descriptors.encode_to_vec();
    std::fs::write(PathBuf::from(std::env::var("OUT_DIR")?).join("descriptors.bin"), &encoded)?;

    tonic_prost_build::configure()
        .compile_well_known_types(true)
        .extern_path(".google.protobuf", "::pbjson_types")
        .btree_map(".")
        .skip_debug(WITH_SECRETS)
        .compile_fds(descriptors)?;
    pbjson_build::Builder::new()
        .register_descriptors(&encoded)?
        .btree_map(["."])
        .ignore_unknown_fields()
        .build(&[".ferry"])?;
    Ok(())
}
