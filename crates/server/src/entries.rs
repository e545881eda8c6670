//! Counts a request's fields before it is decoded. An empty entry of a list takes two bytes on the wire, and up to
//! hundreds in memory.

use std::collections::HashMap;
use std::sync::LazyLock;

use bytes::Buf;
use prost::Message;
use prost::encoding::{DecodeContext, WireType, decode_key, decode_varint, skip_field};
use prost_types::{DescriptorProto, FileDescriptorSet};

/// That of prost, which refuses what is deeper.
const MAX_DEPTH: usize = 100;

static CONTRACTS: LazyLock<Contracts> = LazyLock::new(Contracts::read);

/// Types go by their full names, with a leading dot.
#[derive(Default)]
struct Contracts {
    /// By the RPC's path.
    requests: HashMap<String, String>,
    /// The type of each field of a message, by its number. It is empty for a scalar.
    fields: HashMap<String, HashMap<u32, String>>,
}

/// How many fields and list entries the request of an RPC has at all depths, up to where it is malformed.
pub(crate) fn count(path: &str, message: &[u8]) -> usize {
    let mut entries = 0;
    if let Some(request) = CONTRACTS.requests.get(path) {
        CONTRACTS.count(request, message, 0, &mut entries);
    }
    entries
}

impl Contracts {
    fn read() -> Self {
        let mut contracts = Self::default();
        for file in FileDescriptorSet::decode(ferry_api::DESCRIPTORS).expect("the build wrote the descriptors").file {
            let package = file.package();
            file.message_type.iter().for_each(|message| contracts.add(&format!(".{package}"), message));
            for service in &file.service {
                for method in &service.method {
                    let path = format!("/{package}.{}/{}", service.name(), method.name());
                    contracts.requests.insert(path, method.input_type().into());
                }
            }
        }
        contracts
    }

    fn add(&mut self, scope: &str, message: &DescriptorProto) {
        let name = format!("{scope}.{}", message.name());
        message.nested_type.iter().for_each(|nested| self.add(&name, nested));
        self.fields.insert(name, message.field.iter().map(|it| (it.number() as u32, it.type_name().into())).collect());
    }

    fn count(&self, message_type: &str, mut bytes: &[u8], depth: usize, entries: &mut usize) -> Option<()> {
        let fields = self.fields.get(message_type).filter(|_| depth <= MAX_DEPTH)?;
        while bytes.has_remaining() {
            let (number, wire_type) = decode_key(&mut bytes).ok()?;
            *entries += 1;
            if wire_type != WireType::LengthDelimited {
                skip_field(wire_type, number, &mut bytes, DecodeContext::default()).ok()?;
                continue;
            }
            let length = decode_varint(&mut bytes).ok()?;
            let content = bytes.split_off(..usize::try_from(length).ok()?)?;
            if let Some(field_type) = fields.get(&number) {
                self.count(field_type, content, depth + 1, entries);
            }
        }
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use ferry_api::discovery::Selection;
    use ferry_api::mover::MoveRequest;

    use super::*;

    #[test]
    fn entries_count_at_every_depth_and_a_long_text_counts_once() {
        let selection = Some(Selection { namespaces: vec![String::new(); 1000], ..Default::default() });
        let request = MoveRequest { source: "x".repeat(5000), selection, wave_size: 2, ..Default::default() };
        let bytes = request.encode_to_vec();
        let path = "/ferry.mover.v1.MoverService/Move";
        assert_eq!(count(path, &bytes), 1003);
        assert_eq!(count(path, &[&bytes[..], &[0xff]].concat()), 1003);
    }
}
