//! GPU vendors and CPU architectures.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr};
use utoipa::ToSchema;

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    ToSchema,
    Display,
    EnumString,
    IntoStaticStr,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Vendor {
    Nvidia,
    Amd,
    Intel,
    Apple,
}

impl Vendor {
    pub const ALL: [Self; 4] = [Self::Nvidia, Self::Amd, Self::Intel, Self::Apple];
    /// Those whose GPUs Linux drives. Weft can read their kernels, and every released worker knows them.
    pub const ON_LINUX: [Self; 3] = [Self::Nvidia, Self::Amd, Self::Intel];

    pub fn as_str(self) -> &'static str {
        self.into()
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::Nvidia => "NVIDIA",
            Self::Amd => "AMD",
            Self::Intel => "Intel",
            Self::Apple => "Apple",
        }
    }

    /// The toolkit as it is written in cell ids and selectors.
    pub fn toolkit_name(self) -> &'static str {
        match self {
            Self::Nvidia => "cuda",
            Self::Amd => "rocm",
            Self::Intel => "oneapi",
            Self::Apple => "xcode",
        }
    }

    /// The toolkit as it is written in a sentence.
    pub fn toolkit_title(self) -> &'static str {
        match self {
            Self::Nvidia => "CUDA",
            Self::Amd => "ROCm",
            Self::Intel => "oneAPI",
            Self::Apple => "Xcode",
        }
    }

    pub fn from_toolkit_name(name: &str) -> Option<Self> {
        Self::ALL
            .into_iter()
            .find(|vendor| vendor.toolkit_name().eq_ignore_ascii_case(name))
    }
}

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    ToSchema,
    Display,
    EnumString,
    IntoStaticStr,
)]
#[serde(rename_all = "lowercase")]
#[strum(ascii_case_insensitive)]
pub enum Cpu {
    #[strum(to_string = "x64", serialize = "x86_64", serialize = "amd64")]
    X64,
    #[strum(to_string = "arm64", serialize = "aarch64")]
    Arm64,
}

impl Cpu {
    pub fn as_str(self) -> &'static str {
        self.into()
    }
}
