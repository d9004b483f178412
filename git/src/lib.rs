//! Mirrors, changes, merges and cherry-pick analysis for Weft.
