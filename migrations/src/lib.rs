//! The database schema of Weft.
