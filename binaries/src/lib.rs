//! Reads the GPU code in programs, libraries, objects, archives and wheels, with no vendor's tool, and tells whether two
//! builds of a file are equivalent.
//!
//! It does no I/O of its own, and holds one piece of a file in memory at a time. A build can write anything, so every
//! size in a file is checked against `limits.rs` before it is believed.

mod amd;
mod containers;
mod device;
mod equivalence;
mod error;
mod fingerprint;
mod intel;
mod library_folders;
mod limits;
mod names;
mod nvidia;
mod offload;
mod scan;
mod span;
mod unpack;

use std::io::{self, Read, Seek};

use weft_model::kernels::GpuImage;

pub use error::Error;
pub use library_folders::library_folders;
use limits::Budget;
use scan::Scan;
use span::Input;

/// How much is found out about each kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    /// Its name, and what it takes of a GPU.
    Figures,
    /// Also a hash of its code, and one of each image's variables.
    Fingerprints,
}

/// The GPU code that a file holds, which is none for a file of any other sort. `name` only labels what is found.
///
/// A symbol that is made to stall the demangler gets an error in time, but leaves a thread busy until the process ends.
pub fn read<R: Read + Seek>(name: &str, source: R, detail: Detail) -> Result<Vec<GpuImage>, Error> {
    let input = Input::new(source).map_err(|error| Error::io(name, error))?;
    let budget = Budget::for_file(input.len());
    let mut scan = Scan::new(name, detail);
    let outcome = scan.file(input.span(&budget));
    if let Some(error) = input.into_failure() {
        return Err(Error::io(name, error));
    }
    match outcome {
        Ok(()) => scan
            .into_images()
            .map_err(|problem| Error::content(name, problem)),
        Err(problem) => Err(Error::content(scan.place(), problem)),
    }
}

/// A digest that two files share only if they differ in nothing but noise that is known to be harmless.
///
/// That is nvcc's process id in the names of file symbols, the GNU build id, the times and owners in an archive, and the
/// times and compression in a wheel. A file that cannot be understood is hashed as it is.
pub fn equivalence_digest<R: Read + Seek>(source: R) -> io::Result<[u8; 32]> {
    let input = Input::new(source)?;
    let digest = equivalence::digest(&input);
    match input.into_failure() {
        Some(error) => Err(error),
        None => digest.map_err(io::Error::other),
    }
}
