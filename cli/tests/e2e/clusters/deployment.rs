//! What the files in `deploy/` must say. Building the image and starting Compose need a registry, so neither is tried.

use serde_json::Value;

#[test]
fn compose_hands_the_server_every_setting_in_its_file_of_variables() {
    let compose: Value =
        serde_yaml::from_str(include_str!("../../../../deploy/compose.yaml")).unwrap();
    assert_eq!(compose["services"]["server"]["env_file"][0]["path"], ".env");
}

#[test]
fn the_image_has_the_library_that_the_downloaded_postgres_needs() {
    let mut lines = include_str!("../../../../Dockerfile").lines();
    assert!(lines.any(|line| line.contains("apt-get install") && line.contains(" libxml2 ")));
}
