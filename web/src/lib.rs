//! The dashboard of Weft.
