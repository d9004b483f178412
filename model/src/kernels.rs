//! The GPU code that a file holds, and what differs between two builds of it.

use std::collections::{BTreeMap, BTreeSet};

use itertools::{EitherOrBoth, Itertools};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use utoipa::ToSchema;
use weft_pipelines::Vendor;

use crate::KernelId;

/// The most bytes of a [`BuiltKernel`]'s name. Templates make names of many thousands.
pub const MAX_NAME: usize = 1000;

crate::words! {
    /// What form GPU code has. Later releases may add kinds.
    ImageKind {
        /// Code that a GPU runs as it is.
        Machine,
        /// NVIDIA's portable form, which the driver compiles when it is loaded.
        Ptx,
        /// NVIDIA's form for optimising at link time.
        LtoIr,
        /// LLVM's form, which becomes machine code when it is linked.
        Bitcode,
        /// A portable form that names no GPU.
        Spirv,
        /// The file only says that its code is stored in another.
        Elsewhere,
        #[serde(other)]
        Other,
    }
}

/// The code for one architecture, as one source file or one link step made it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct GpuImage {
    /// The file that holds it, followed by its place in any archive or wheel: `dist/k.whl/k/libk.so`.
    pub file: String,
    pub vendor: Vendor,
    /// As a pipeline would list it, with any suffix: `sm_90a`, `gfx90a:xnack+`. PTX for 8.0 is `sm_80`.
    pub arch: String,
    pub kind: ImageKind,
    /// Its size, uncompressed.
    pub bytes: u64,
    /// The architecture whose source paths it was compiled from, where that is known and is not `arch`.
    pub source_arch: Option<String>,
    /// A hash of its variables and constants, if it has any.
    pub data: Option<String>,
    pub kernels: Vec<Kernel>,
}

/// A figure that is `None` is not known.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Kernel {
    pub symbol: String,
    /// Demangled.
    pub name: String,
    /// The name less the parts that change from build to build, where it has any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stable_name: Option<String>,
    #[serde(flatten)]
    pub figures: Figures,
    /// A hash of its code and of all that it refers to. It informs, and never decides a verdict or a skip.
    pub fingerprint: Option<String>,
}

/// What a kernel takes of a GPU. A figure that is `None` is not known.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    ToSchema,
)]
pub struct Figures {
    /// For AMD, the vector ones.
    pub registers: Option<u32>,
    /// In bytes, for each thread.
    pub stack: Option<u32>,
    /// In bytes, less what the GPU reserves.
    pub shared: Option<u32>,
    /// For NVIDIA, the instructions that spill or refill a register. For AMD, the vector registers that are spilled.
    pub spills: Option<u32>,
    pub code_bytes: Option<u32>,
}

impl Figures {
    pub fn is_spilling(self) -> bool {
        self.spills.is_some_and(|spills| spills > 0)
    }
}

/// All that is compared of a kernel. Copies of one kernel in several files are equal.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema)]
pub struct BuiltKernel {
    pub arch: String,
    /// Its stable name.
    pub name: String,
    pub fingerprint: Option<String>,
    #[serde(flatten)]
    pub figures: Figures,
}

impl BuiltKernel {
    /// A number that is equal for equal kernels.
    pub fn id(&self) -> KernelId {
        let hash = Sha256::digest(serde_json::to_vec(self).unwrap_or_default());
        KernelId(i64::from_be_bytes(std::array::from_fn(|at| hash[at])))
    }

    /// The distinct kernels that these images hold as machine code.
    pub fn all_in<'a>(images: impl IntoIterator<Item = &'a GpuImage>) -> BTreeSet<Self> {
        let machine_code = images
            .into_iter()
            .filter(|image| image.kind == ImageKind::Machine);
        let kernels = machine_code.flat_map(|image| {
            image.kernels.iter().map(|kernel| Self {
                arch: image.arch.clone(),
                name: shortened(kernel.stable_name.as_ref().unwrap_or(&kernel.name)),
                fingerprint: kernel.fingerprint.clone(),
                figures: kernel.figures,
            })
        });
        kernels.collect()
    }
}

/// The name on one line, within [`MAX_NAME`] bytes. One that is cut ends with a hash of the whole, and so stays distinct.
fn shortened(name: &str) -> String {
    let name = name.replace(char::is_control, "?");
    if name.len() <= MAX_NAME {
        return name;
    }
    let ending = format!("… ({})", hex::encode(&Sha256::digest(&name)[..4]));
    format!(
        "{}{ending}",
        &name[..name.floor_char_boundary(MAX_NAME - ending.len())]
    )
}

/// A kernel that was changed, added (nothing before) or removed (nothing after).
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct KernelChange {
    pub arch: String,
    pub name: String,
    pub before: Option<Figures>,
    pub after: Option<Figures>,
}

impl KernelChange {
    /// What [`Self::figures_in_words`] gives, in order.
    pub const FIGURES: [&str; 5] = ["Registers", "Spills", "Stack", "Shared", "Code"];

    /// "changed", "added" or "removed".
    pub fn verb(&self) -> &'static str {
        match (self.before, self.after) {
            (None, _) => "added",
            (_, None) => "removed",
            _ => "changed",
        }
    }

    /// Each figure as "32", as "32 → 40" if it has changed, or with "?" for what is not known.
    pub fn figures_in_words(&self) -> [String; 5] {
        let listed = |figures: Figures| {
            [
                figures.registers,
                figures.spills,
                figures.stack,
                figures.shared,
                figures.code_bytes,
            ]
        };
        let word = |figure: Option<u32>| {
            figure.map_or_else(|| "?".to_owned(), |figure| figure.to_string())
        };
        let before = listed(self.before.or(self.after).unwrap_or_default());
        let after = listed(self.after.or(self.before).unwrap_or_default());
        std::array::from_fn(|at| match before[at] == after[at] {
            true => word(after[at]),
            false => format!("{} → {}", word(before[at]), word(after[at])),
        })
    }

    /// Whether it spills now, and is new or was known not to.
    pub fn starts_to_spill(&self) -> bool {
        self.after.is_some_and(Figures::is_spilling)
            && self.before.is_none_or(|before| before.spills == Some(0))
    }
}

/// What differs between two builds: kernels that start to spill first, and then by architecture and name.
///
/// Kernels are paired by name. Two source files can each have one of the same name, so equal ones are set aside first.
pub fn compare(before: &BTreeSet<BuiltKernel>, after: &BTreeSet<BuiltKernel>) -> Vec<KernelChange> {
    let mut by_name: BTreeMap<(&str, &str), [Vec<Figures>; 2]> = BTreeMap::new();
    for (side, kernels) in [before.difference(after), after.difference(before)]
        .into_iter()
        .enumerate()
    {
        for kernel in kernels {
            by_name.entry((&kernel.arch, &kernel.name)).or_default()[side].push(kernel.figures);
        }
    }
    let changes = by_name.into_iter().flat_map(|((arch, name), [old, new])| {
        let pairs = old
            .into_iter()
            .zip_longest(new)
            .map(EitherOrBoth::left_and_right);
        pairs.map(|(before, after)| KernelChange {
            arch: arch.to_owned(),
            name: name.to_owned(),
            before,
            after,
        })
    });
    changes
        .sorted_by_key(|change| !change.starts_to_spill())
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn build(kernels: &[(&str, &str, u32)]) -> BTreeSet<BuiltKernel> {
        let kernel = |&(name, code, spills): &(&str, &str, u32)| BuiltKernel {
            arch: "sm_90".to_owned(),
            name: name.to_owned(),
            fingerprint: Some(code.to_owned()),
            figures: Figures {
                spills: Some(spills),
                ..Figures::default()
            },
        };
        kernels.iter().map(kernel).collect()
    }

    #[test]
    fn long_names_are_cut_and_stay_distinct() {
        let [one, other] =
            ["float", "half"].map(|end| shortened(&format!("{}<{end}>", "é".repeat(MAX_NAME))));
        assert!(one != other && one.len() <= MAX_NAME);
    }

    #[test]
    fn kernels_are_paired_by_name_and_new_spills_come_first() {
        let before = build(&[
            ("gone", "1", 0),
            ("same", "1", 3),
            ("twin", "1", 0),
            ("twin", "2", 0),
            ("worse", "1", 0),
        ]);
        let after = build(&[
            ("new", "1", 0),
            ("same", "1", 3),
            ("twin", "1", 0),
            ("twin", "3", 0),
            ("worse", "2", 4),
        ]);
        let changes = compare(&before, &after);
        let seen = changes.iter().map(|change| {
            (
                change.name.as_str(),
                change.before.is_some(),
                change.after.is_some(),
            )
        });
        assert_eq!(
            seen.collect_vec(),
            [
                ("worse", true, true),
                ("gone", true, false),
                ("new", false, true),
                ("twin", true, true)
            ]
        );
        assert_eq!(
            changes
                .iter()
                .filter(|change| change.starts_to_spill())
                .count(),
            1
        );
    }
}
