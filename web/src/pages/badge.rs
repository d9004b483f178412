//! The picture of how a branch stands, for a README.
