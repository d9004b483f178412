fn main() {
    // `migrate!` notices edits to the files that it embeds, but not new files.
    println!("cargo:rerun-if-changed=sql");
}
