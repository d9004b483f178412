//! The database schema of Weft. A released migration is never edited: add another.

pub static MIGRATOR: sqlx::migrate::Migrator = sqlx::migrate!("./sql");
