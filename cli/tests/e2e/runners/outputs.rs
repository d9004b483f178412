//! What a job writes to `$WEFT_OUTPUT`.

use weft_protocol::CellStatus;

use super::confinement::{approved_fork, is_allowed};
use super::exec::Here;
use super::podman::Podman;
use crate::harness::*;

#[tokio::test]
async fn outputs_and_inputs_reach_the_next_cell_as_text() {
    let here = Here::new(
        r#"
        triggers: {manual: {inputs: {channel: {default: beta}}}}
        jobs:
          first:
            per: run
            run: ['echo "name=$WEFT_INPUT_CHANNEL" >> "$WEFT_OUTPUT"', 'echo image=tiny >> "$WEFT_OUTPUT"']
          second:
            per: run
            needs: first
            checkout: {paths: [.weft.yml]}
            env: {MY_PATH: "${{ needs.first.name }}"}
            run: 'echo "$MY_PATH"; test ! -e "$WEFT_OUTPUT"'
          typo: {per: run, needs: first, env: {A: "${{ needs.first.nmae }}"}, run: echo hidden}
          boxed: {per: run, needs: first, image: "localhost/${{ needs.first.image }}", run: 'echo from=box >> "$WEFT_OUTPUT"'}
          last: {per: run, needs: boxed, env: {A: "${{ needs.boxed.from }}"}, run: echo "$A"}
        "#,
        &[],
    );
    let ran = here.exec("second --input 'channel=$MY_PATH:$(id)'").await;
    assert_eq!(ran.expect_code(0).stdout, "$MY_PATH:$(id)\n");
    here.exec("second --input chanel=rc")
        .await
        .expect_code(2)
        .expect_text("`channel`");
    here.exec("typo")
        .await
        .expect_code(1)
        .expect_text("first gave no output `nmae`");

    let Some(podman) = Podman::set_up(here.out.path()) else {
        return;
    };
    assert_eq!(
        here.exec_with(&podman, "last").await.expect_code(0).stdout,
        "box\n"
    );
}

#[tokio::test]
async fn a_bad_line_or_a_secret_fails_the_cell() {
    let here = Here::new(
        r#"
        jobs:
          bad: {per: run, run: 'printf "a=1\nnotes<<END\n" >> "$WEFT_OUTPUT"'}
          leaks: {per: run, secrets: [HUB_KEY], run: 'echo "login=me:$HUB_KEY" >> "$WEFT_OUTPUT"'}
        "#,
        &[],
    );
    here.exec("bad")
        .await
        .expect_code(1)
        .expect_text("line 2 of $WEFT_OUTPUT has no `=`");
    here.exec("leaks")
        .env("HUB_KEY", "correct-horse")
        .await
        .expect_code(1)
        .expect_text("the output `login` holds the secret HUB_KEY");
}

#[tokio::test]
async fn a_fork_in_the_sandbox_can_write_outputs_but_not_link_to_them() {
    let pipeline = r#"
        triggers: {push: false}
        jobs:
          writes: {per: run, run: 'echo a=1 >> "$WEFT_OUTPUT"'}
          links: {per: run, run: 'ln -s "$OUT/private" "$WEFT_OUTPUT"'}
    "#;
    let weft = Weft::start(pipeline).await;
    if !is_allowed(&weft, "namespaces").await {
        return;
    }
    std::fs::write(weft.out.join("private"), "a=1").unwrap();
    weft.fork_worker("box", "--containers none --sandbox namespaces")
        .await;
    let run = approved_fork(&weft, &[("a.cu", "")]).await;
    assert_eq!(cell(&run, "writes").status, CellStatus::Passed);
    let why = &cell(&run, "links").cell.why;
    assert!(why.contains("not a plain file"), "{why}");
}
