//! To turn a report into a test, put its capture in `captures/`, and correct its `found` to what it should be.

use super::*;
use crate::detect::Capture;

#[tokio::test]
async fn each_capture_gives_what_it_says_should_be_found() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("src/detect/captures");
    let files = Vec::from_iter(
        folder
            .read_dir()
            .unwrap()
            .map(|entry| entry.unwrap().path()),
    );
    assert!(!files.is_empty());
    for file in files {
        let capture = Capture::read(&file).unwrap();
        assert_eq!(capture.replay().await, capture.found, "{}", file.display());
    }
}

#[test]
fn a_file_that_is_no_capture_is_refused() {
    for text in ["{}", r#"{"format": 2}"#] {
        assert!(
            Capture::parse(text)
                .unwrap_err()
                .to_string()
                .contains("weft doctor --capture")
        );
    }
    assert!(Capture::parse("\u{feff}{\r\n\"format\": 1}\r\n").is_ok());
}
