//! `s3://` URLs, against SeaweedFS.

use ferry_sandbox::{S3Programs, S3Server, Tap};
use ferry_store::{Error, Stores, Url};
use tokio_util::sync::CancellationToken;

use crate::{SOUND, check_failed_producer, check_retention, get, large, put, under};

/// One test, as the uploads that are open are counted for the whole server.
#[tokio::test]
#[cfg_attr(not(feature = "test-tools"), ignore = "needs SeaweedFS and age")]
async fn an_archive_appears_in_s3_whole_or_not_at_all() {
    let programs = S3Programs::locate().expect(".ci/install installs SeaweedFS and age");
    let server = S3Server::start(&programs).await.unwrap();
    let stores = Stores::new(server.variables());
    let prefix: Url = format!("s3://{}/team", S3Server::BUCKET).parse().unwrap();
    put(&stores, &format!("{prefix}2/a.tar.zst").parse().unwrap(), SOUND).await.unwrap();
    check_retention(&stores, &prefix).await;

    let (earlier, new) = (under(&prefix, "earlier.tar.zst"), under(&prefix, "new.tar.zst"));
    check_failed_producer(&stores, &earlier).await;
    let large = large();

    // The line breaks in the second of three parts.
    let tap = Tap::start(&server, 7 << 20).await.unwrap();
    let tapped = Stores::new(server.variables_via(&tap));
    let (broken, ()) = tokio::join!(put(&tapped, &earlier, large.clone()), async {
        tap.stalled().await;
        assert_eq!(server.open_uploads().await.unwrap(), 1);
        tap.cut();
    });
    assert!(broken.unwrap_err().to_string().starts_with(&format!("cannot upload {earlier}")));
    assert_eq!(get(&stores, &earlier).await.unwrap(), SOUND);

    // The line hangs there, and the caller gives up.
    let (tap, stop, bytes) = (Tap::start(&server, 7 << 20).await.unwrap(), CancellationToken::new(), large.clone());
    let tapped = Stores::new(server.variables_via(&tap));
    let upload = tapped.put(&new, &stop, move |sink| sink.write_all(&bytes).map_err(|_| Error::Interrupted));
    let (stopped, ()) = tokio::join!(upload, async {
        tap.stalled().await;
        stop.cancel();
    });
    assert!(matches!(stopped, Err(Error::Interrupted)) && !stores.exists(&new).await.unwrap());

    put(&stores, &new, large.clone()).await.unwrap();
    assert!(get(&stores, &new).await.unwrap() == large);
    assert_eq!(server.open_uploads().await.unwrap(), 0);

    let wrong = server.variables().into_iter().chain([("AWS_SECRET_ACCESS_KEY".into(), "hunter2".into())]);
    let refusal = Stores::new(wrong).check_writable(&new, false).await.unwrap_err().to_string();
    assert!(refusal.contains("SignatureDoesNotMatch") && !refusal.contains("hunter2"), "{refusal}");
    let no_bucket = stores.list(&"s3://absent".parse().unwrap()).await.unwrap_err().to_string();
    assert!(no_bucket.contains("NoSuchBucket"), "{no_bucket}");
}
