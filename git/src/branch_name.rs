//! Checks a branch's name before it goes into a refspec or a revision.

/// GitHub's limit, and that of a file's name.
const MAX_BYTES: usize = 255;

/// Whether git would take `name` as a branch, and as nothing more.
pub fn is_branch_name(name: &str) -> bool {
    // Git allows the control characters beyond ASCII, but `Repository::fetch` does not.
    name.len() <= MAX_BYTES
        && !name.contains(char::is_control)
        && gix_validate::reference::branch_name(format!("refs/heads/{name}").as_str().into())
            .is_ok()
}

#[cfg(test)]
mod tests {
    use super::is_branch_name;

    #[test]
    fn a_branch_name_cannot_be_a_refspec_or_a_revision() {
        for good in ["release/1.2+é", "main", "a@b", &"a".repeat(255)] {
            assert!(is_branch_name(good), "{good:?}");
        }
        for bad in [
            "",
            "*",
            "a:refs/heads/main",
            "main~1",
            "a..b",
            "a b",
            "a/",
            "main@{1}",
            "a\nb",
        ] {
            assert!(!is_branch_name(bad), "{bad:?}");
        }
        for bad in [
            "/a",
            "a//b",
            "a/.b",
            "a.lock/b",
            "a.",
            "a^",
            "a\\b",
            "a\u{85}",
            "HEAD",
            &"a".repeat(256),
        ] {
            assert!(!is_branch_name(bad), "{bad:?}");
        }
    }
}
