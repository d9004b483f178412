use std::fs::File;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::time::{Duration, SystemTime};

use super::{Project, absent};
use crate::{Error, Remote, Repository};

fn all_branches() -> [String; 1] {
    ["refs/heads/*:refs/heads/*".to_owned()]
}

/// A remote on loopback, and the socket that stands behind it.
fn http_remote() -> (Remote, TcpListener) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/kernels.git", listener.local_addr().unwrap());
    (
        Remote {
            url,
            token: Some("s3cret".into()),
        },
        listener,
    )
}

#[test]
fn fetching_follows_force_pushes_and_deleted_branches() {
    let project = Project::with(&[("a.c", "")]);
    project.branch("fix", &[]);
    let mirror = project.mirror("mirror");
    project.git(&["commit", "-q", "--amend", "-m", "Rewritten"]);
    project.git(&["branch", "-q", "-m", "fix", "fix/again"]);

    mirror.fetch(&project.remote(), &all_branches()).unwrap();
    let tips = ["fix/again", "main"].map(|name| (name.to_owned(), project.sha(name)));
    assert_eq!(mirror.branches().unwrap(), tips);
    assert_eq!(
        mirror
            .remote_default_branch(&project.remote())
            .unwrap()
            .unwrap(),
        "main"
    );
}

#[test]
fn what_the_remote_lacks_is_told_from_a_remote_that_is_not_there() {
    let project = Project::with(&[]);
    let mirror = project.mirror("mirror");
    for refspec in [
        "refs/heads/gone".to_owned(),
        absent().to_string(),
        "main\n+refs/*:refs/*".to_owned(),
    ] {
        let fetched = mirror.fetch(&project.remote(), &[refspec]);
        assert!(matches!(fetched, Err(Error::NotOnRemote(_))), "{fetched:?}");
    }
    let nowhere = Remote {
        url: format!("{}-moved", project.remote().url),
        token: None,
    };
    assert!(matches!(
        mirror.fetch(&nowhere, &all_branches()),
        Err(Error::Unreachable(_))
    ));
}

#[test]
fn a_remote_that_is_no_repository_is_named_without_gits_stock_advice() {
    let project = Project::with(&[]);
    let remote = Remote {
        url: project.path().join("absent").display().to_string(),
        token: None,
    };
    let refusal = project
        .repository()
        .remote_default_branch(&remote)
        .unwrap_err()
        .to_string();
    assert!(
        refusal.contains("absent") && refusal.ends_with("Could not read from remote repository."),
        "{refusal}"
    );
}

#[test]
fn a_pinned_commit_outlives_its_branch_by_90_days() {
    let project = Project::with(&[]);
    let (mirror, commit) = (
        project.mirror("mirror"),
        project.branch("change", &[("a.c", "")]),
    );
    mirror
        .fetch(
            &project.remote(),
            &[format!("{commit}:{}", Repository::pin_ref(&commit))],
        )
        .unwrap();
    let collected = || {
        mirror.tidy().unwrap();
        mirror
            .git("gc")
            .args(["--quiet", "--prune=now"])
            .run()
            .unwrap();
        mirror.resolve(commit.as_str()).unwrap().is_none()
    };
    assert!(!collected());
    project.clock.update(|now| now + 91 * 24 * 60 * 60);
    project.commit(&[]);
    mirror
        .fetch(
            &project.remote(),
            &["refs/heads/main:refs/heads/main".to_owned()],
        )
        .unwrap();
    assert!(collected());
}

#[test]
fn a_lock_left_by_a_killed_git_does_not_stop_a_mirror() {
    let project = Project::with(&[]);
    let (mirror, tip) = (project.mirror("mirror"), project.commit(&[]));
    let lock = File::create(mirror.git_dir().join("refs/heads/main.lock")).unwrap();
    lock.set_modified(SystemTime::now() - Duration::from_secs(60))
        .unwrap();
    mirror.fetch(&project.remote(), &all_branches()).unwrap();
    assert_eq!(mirror.resolve("main").unwrap(), Some(tip));
}

#[test]
fn a_push_makes_a_branch_and_rewinds_none_unless_forced() {
    let project = Project::with(&[]);
    let (first, second, mirror) = (
        project.sha("main"),
        project.commit(&[]),
        project.mirror("mirror"),
    );
    let push =
        |refspec: String| mirror.push(&project.remote(), &format!("{refspec}:refs/heads/picks"));
    push(second.to_string()).unwrap();
    assert!(matches!(
        push(first.to_string()),
        Err(Error::PushRejected {
            by_remote: false,
            ..
        })
    ));
    assert_eq!(project.sha("picks"), second);
    push(format!("+{first}")).unwrap();
    assert_eq!(project.sha("picks"), first);
}

#[test]
fn the_token_goes_with_the_first_request_and_into_no_message() {
    let (project, (remote, listener)) = (Project::with(&[]), http_remote());
    let server = std::thread::spawn(move || {
        let (mut stream, _) = listener.accept().unwrap();
        let lines = BufReader::new(&stream).lines().map(Result::unwrap);
        let request: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
        let head = "HTTP/1.1 403 Forbidden\r\nContent-Type: text/plain\r\nConnection: close";
        write!(stream, "{head}\r\n\r\ns3cret has expired\n").unwrap();
        request
    });
    let refusal = project
        .mirror("mirror")
        .fetch(&remote, &all_branches())
        .unwrap_err()
        .to_string();
    assert!(refusal.contains("*** has expired"), "{refusal}");
    assert!(
        server
            .join()
            .unwrap()
            .contains(&"Authorization: Basic eC1hY2Nlc3MtdG9rZW46czNjcmV0".to_owned())
    );

    let with_password = Remote {
        url: remote.url.replace("//", "//me:s3cret@"),
        token: None,
    };
    assert_eq!(with_password.public_url(), remote.url);
    assert!(!format!("{with_password:?} {remote:?}").contains("s3cret"));
}

#[test]
fn a_remote_that_never_answers_is_given_up_on_with_its_helpers() {
    let (project, (remote, listener)) = (Project::with(&[]), http_remote());
    let fetched =
        project
            .mirror("mirror")
            .fetch_within(&remote, &all_branches(), Duration::from_millis(300));
    assert!(
        matches!(fetched, Err(Error::TimedOut { .. })),
        "{fetched:?}"
    );
    listener.set_nonblocking(true).unwrap();
    if let Ok((mut stream, _)) = listener.accept() {
        stream
            .set_read_timeout(Some(Duration::from_secs(30)))
            .unwrap();
        stream
            .read_to_end(&mut Vec::new())
            .expect("the helper that held the connection has ended");
    }
}

#[test]
fn a_push_that_the_remote_declines_is_told_from_one_that_would_lose_commits() {
    let project = Project::with(&[]);
    let tip = project.branch("change", &[]);
    // A clone declines a push to the branch that it has checked out.
    let pushed = project
        .mirror("mirror")
        .push(&project.remote(), &format!("{tip}:refs/heads/main"));
    assert!(
        matches!(
            pushed,
            Err(Error::PushRejected {
                by_remote: true,
                ..
            })
        ),
        "{pushed:?}"
    );
}

/// The errors of `fetch` and `ls-remote` against a server that gives each request this answer.
fn errors_for_answer(mirror: &Repository, answer: String) -> [Error; 2] {
    let (remote, listener) = http_remote();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().map(Result::unwrap) {
            BufReader::new(&stream)
                .lines()
                .map(Result::unwrap)
                .find(String::is_empty);
            stream.write_all(answer.as_bytes()).unwrap();
        }
    });
    [
        mirror.fetch(&remote, &all_branches()).unwrap_err(),
        mirror.remote_default_branch(&remote).unwrap_err(),
    ]
}

#[test]
fn a_refusal_is_told_from_an_outage() {
    let project = Project::with(&[]);
    let mirror = project.mirror("mirror");
    let status = |code: u16| format!("HTTP/1.1 {code} No\r\nConnection: close\r\n\r\n");
    for error in [401, 403, 404]
        .into_iter()
        .flat_map(|code| errors_for_answer(&mirror, status(code)))
    {
        assert!(
            matches!(error, Error::Refused(_)) && error.to_string().contains("kernels.git"),
            "{error:?}"
        );
    }
    for answer in [status(429), status(500), status(503), String::new()] {
        for error in errors_for_answer(&mirror, answer) {
            assert!(matches!(error, Error::Unreachable(_)), "{error:?}");
        }
    }
    for error in errors_for_answer(&mirror, status(400)) {
        assert!(matches!(error, Error::Failed { .. }), "{error:?}");
    }
}

#[test]
fn a_stale_ref_in_the_way_is_named_whether_loose_or_packed() {
    for (old, new) in [("a", "a/b"), ("a/b", "a")] {
        let project = Project::with(&[]);
        project.branch(old, &[]);
        let loose = project.mirror("loose");
        let packed = project.mirror("packed");
        packed.tidy().unwrap();
        project.git(&["branch", "-q", "-m", old, new]);
        for mirror in [loose, packed] {
            let fetched = mirror.fetch(
                &project.remote(),
                &[format!("refs/heads/{new}:refs/heads/{new}")],
            );
            assert!(matches!(fetched, Err(Error::RefInTheWay(_))), "{fetched:?}");
        }
    }
}
