//! The target that AMD code is for, such as `gfx90a:xnack+`.

use crate::containers::elf::Elf;

/// The processors by their number in an ELF header, from [`FIRST_PROCESSOR`] on. A dash is a number not in use.
const PROCESSORS: &str = "\
    600 601 700 701 702 703 704 - 801 802 803 810 900 902 904 906 \
    908 909 90c 1010 1011 1012 1030 1031 1032 1033 602 705 805 1035 1034 90a \
    940 1100 1013 1150 1103 1036 1101 1102 1200 1250 1151 941 942 - 1201 950 \
    - 9-generic 10-1-generic 10-3-generic 11-generic 1152 - - 1153 12-generic 1251 - - - - 9-4-generic";
const FIRST_PROCESSOR: u32 = 0x20;

/// The ABI of code object version 4, the first that says whether a feature is on, off or either.
const FEATURES_ABI: u8 = 2;

/// The target at the end of a name such as `hipv4-amdgcn-amd-amdhsa--gfx90a:xnack+`.
pub(crate) fn target_in(name: &str) -> Option<&str> {
    let start = name.find("gfx").or_else(|| name.find("amdgcnspirv"))?;
    Some(&name[start..])
}

/// The target in a code object's header. Kernels that are written in assembly often state no other.
pub(super) fn of_header(elf: &Elf) -> Option<String> {
    let index = (elf.flags & 0xff).checked_sub(FIRST_PROCESSOR)?;
    let processor = PROCESSORS.split(' ').nth(index as usize);
    let mut target = format!("gfx{}", processor.filter(|&name| name != "-")?);
    if elf.abi_version >= FEATURES_ABI {
        for (feature, shift) in [("sramecc", 10), ("xnack", 8)] {
            match elf.flags >> shift & 3 {
                2 => target.push_str(&format!(":{feature}-")),
                3 => target.push_str(&format!(":{feature}+")),
                _ => {}
            }
        }
    }
    Some(target)
}
