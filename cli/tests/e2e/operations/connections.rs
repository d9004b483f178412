//! Connections to the database that neither answer nor close.

use std::time::Duration;

use crate::harness::*;

/// It takes as long as a query's deadline, which goes by real time.
#[tokio::test]
async fn a_server_recovers_when_its_database_connections_go_silent() {
    let pipeline = "{triggers: {push: false}, jobs: {check: {per: run, run: 'true'}}}";
    // A webhook that meets a silent connection is refused, and GitHub does not send it again.
    let weft = Weft::with(pipeline)
        .cuttable()
        .config(|config| config.reconcile = Duration::from_secs(2))
        .start()
        .await;
    weft.worker("box", "").await;
    assert!(weft.verdict(&weft.push(1, &[("a.c", "\n")]).await).await);

    weft.database.silence();
    assert!(weft.verdict(&weft.push(2, &[("b.c", "\n")]).await).await);
}
