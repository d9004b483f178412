//! Where a program looks for its shared libraries.

use std::io::{Read, Seek};
use std::path::PathBuf;

use object::elf::{DT_RPATH, DT_RUNPATH, FileHeader64};
use object::read::elf::FileHeader;
use object::{Endianness, ReadCache};

/// The folders in the `RUNPATH` and `RPATH` of a 64-bit ELF file. Any other file has none.
pub fn library_folders(source: impl Read + Seek) -> Vec<PathBuf> {
    read(&ReadCache::new(source)).unwrap_or_default()
}

fn read<R: Read + Seek>(file: &ReadCache<R>) -> object::Result<Vec<PathBuf>> {
    let header = FileHeader64::<Endianness>::parse(file)?;
    let endian = header.endian()?;
    let table = header.sections(endian, file)?.dynamic_table(endian, file)?;
    let mut folders = Vec::new();
    for entry in table
        .iter()
        .filter(|entry| [DT_RPATH, DT_RUNPATH].contains(&entry.tag))
    {
        let list = table.string(entry)?.split(|byte| *byte == b':');
        folders.extend(list.map(|folder| PathBuf::from(&*String::from_utf8_lossy(folder))));
    }
    Ok(folders)
}
