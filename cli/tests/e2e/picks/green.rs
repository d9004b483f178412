//! `weft green`.

use weft_protocol::Green;

use super::*;

#[tokio::test]
async fn the_green_commit_passed_every_required_cell_and_a_waiver_is_no_pass() {
    let weft = Weft::start(&pipeline("")).await;
    weft.worker("box", BOX).await;
    let none = weft.cli("green main").await.expect_code(1);
    assert_eq!(none.expect_text("`weft run main`").stdout, "");

    let nearest = weft.commit("main", &[("breaks-sm_75", "x")]).await;
    let run = weft.run("main").await.head.id;
    weft.cli(&format!("waive {run} sm_75 --reason known"))
        .await
        .expect_code(0);
    weft.commit("main", &[("breaks-sm_90", "x")]).await;
    weft.run("main").await;
    let none = weft.cli("green main").await.expect_code(1);
    assert_holds(
        &none.stderr,
        &[
            nearest.as_str(),
            "1 commit behind the tip",
            TURING,
            "waived by admin",
        ],
    );

    let mended = pipeline("exit 0");
    let good = weft.commit("main", &[(".weft.yml", &mended)]).await;
    for cells in ["sm_75", "sm_90"] {
        weft.cli("green main").await.expect_code(1);
        weft.cli(&format!("run main --cells {cells}"))
            .await
            .expect_code(0);
    }
    weft.commit("main", &[("a.c", "x")]).await;
    weft.cli("run main --cells sm_90").await.expect_code(0);
    weft.commit("main", &[("b.c", "x")]).await;
    assert_eq!(
        weft.cli("green main").await.expect_code(0).stdout,
        format!("{good}\n")
    );
    let found: Green = weft.cli("green main --json").await.json();
    let nearest = found.nearest.unwrap();
    assert_eq!(
        (nearest.behind, nearest.runs.len(), found.searched),
        (2, 2, 2)
    );
    let (_, page) = weft.view("/repos/acme/kernels/green").await;
    assert_holds(&page, &[&format!("git push origin {good}:refs/heads/")]);

    weft.repo
        .create_branch("main", &format!("{good}^"))
        .await
        .unwrap();
    weft.cli("green main").await.expect_code(1);
    weft.cli("green mian")
        .await
        .expect_code(2)
        .expect_text("did you mean main?");
}
