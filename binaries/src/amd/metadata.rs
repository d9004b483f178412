//! What a code object says of its kernels, in a note of MessagePack.

use rmpv::ValueRef;
use weft_model::kernels::Figures;

use crate::containers::elf;
use crate::device::DeviceFile;
use crate::error::{Problem, Result};
use crate::fingerprint::Hasher;
use crate::limits::Limit;

const METADATA_NOTE: u64 = 32;
const DEEPEST_VALUE: usize = 32;

/// Keys whose values are names, which a fingerprint leaves out.
const NAMES: [&[u8]; 3] = [b".name", b".symbol", b".type_name"];

const BAD_METADATA: Problem = Problem::Damaged("the metadata of its AMD code is not valid");

/// One kernel's metadata.
pub(super) struct Described<'a>(ValueRef<'a>);

/// Visits each kernel, and gives the target if one is stated. Decoded values are large, so one is kept at a time.
pub(super) fn read(
    file: &DeviceFile,
    mut visit: impl FnMut(&Described) -> Result<()>,
) -> Result<Option<String>> {
    let mut target = None;
    for section in file.sections_of_kind(elf::NOTES) {
        let notes = elf::notes(file.content(section)?);
        for note in notes.filter(|note| note.owner == b"AMDGPU" && note.kind == METADATA_NOTE) {
            let rest = &mut &*note.content;
            for _ in 0..rmp::decode::read_map_len(rest).map_err(|_| BAD_METADATA)? {
                match text(&value(rest)?) {
                    Some(b"amdhsa.kernels") => {
                        for _ in 0..rmp::decode::read_array_len(rest).map_err(|_| BAD_METADATA)? {
                            visit(&Described(value(rest)?))?;
                        }
                    }
                    Some(b"amdhsa.target") => {
                        let stated = value(rest)?;
                        target = text(&stated).map(|text| String::from_utf8_lossy(text).into());
                    }
                    _ => drop(value(rest)?),
                }
            }
        }
    }
    Ok(target)
}

fn value<'a>(rest: &mut &'a [u8]) -> Result<ValueRef<'a>> {
    let allowed = rest.len().min(Limit::Metadata.most() as usize);
    let mut window = &rest[..allowed];
    match rmpv::decode::value_ref::read_value_ref_with_max_depth(&mut window, DEEPEST_VALUE) {
        Ok(value) => {
            *rest = &rest[allowed - window.len()..];
            Ok(value)
        }
        Err(_) if window.is_empty() && allowed < rest.len() => Err(Problem::Over(Limit::Metadata)),
        Err(_) => Err(BAD_METADATA),
    }
}

fn text<'a>(value: &'a ValueRef) -> Option<&'a [u8]> {
    match value {
        ValueRef::String(string) => Some(string.as_bytes()),
        _ => None,
    }
}

impl Described<'_> {
    fn get(&self, wanted: &str) -> Option<&ValueRef<'_>> {
        let ValueRef::Map(pairs) = &self.0 else {
            return None;
        };
        let is_wanted = |key| text(key) == Some(wanted.as_bytes());
        let (_, value) = pairs.iter().find(|(key, _)| is_wanted(key))?;
        Some(value)
    }

    pub(super) fn name(&self) -> Result<&[u8]> {
        self.get(".name").and_then(text).ok_or(BAD_METADATA)
    }

    /// The symbol of the 64 bytes from which a GPU launches it.
    pub(super) fn descriptor(&self) -> Option<&[u8]> {
        self.get(".symbol").and_then(text)
    }

    pub(super) fn figures(&self) -> Figures {
        let figure = |key| self.get(key)?.as_u64()?.try_into().ok();
        Figures {
            registers: figure(".vgpr_count"),
            stack: figure(".private_segment_fixed_size"),
            shared: figure(".group_segment_fixed_size"),
            spills: Some(figure(".vgpr_spill_count").unwrap_or(0)),
            code_bytes: None,
        }
    }

    /// A hash of all but the names, so that keys which are not known here still count.
    pub(super) fn hash(&self) -> u64 {
        let mut hasher = Hasher::default();
        hash(&self.0, &mut hasher);
        hasher.finish()
    }
}

fn hash(value: &ValueRef, hasher: &mut Hasher) {
    match value {
        ValueRef::Map(pairs) => {
            for (key, value) in pairs {
                if !text(key).is_some_and(|key| NAMES.contains(&key)) {
                    hash(key, hasher);
                    hash(value, hasher);
                }
            }
            hasher.bytes(b"}");
        }
        ValueRef::Array(values) => {
            values.iter().for_each(|value| hash(value, hasher));
            hasher.bytes(b"]");
        }
        ValueRef::String(string) => drop(hasher.bytes(string.as_bytes())),
        other => drop(hasher.bytes(other.to_string().as_bytes())),
    }
}
