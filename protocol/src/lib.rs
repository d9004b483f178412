//! The API types and HTTP client of Weft.
