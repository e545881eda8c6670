//! Azure's URLs, against Azurite.

use ferry_sandbox::{Azurite, required_tool};
use ferry_store::{Stores, Url};

use crate::{check_failed_producer, check_retention, get, large, put, under};

#[tokio::test]
#[cfg_attr(not(feature = "test-tools"), ignore = "needs Azurite")]
async fn an_archive_appears_in_azure_whole_or_not_at_all() {
    let node = required_tool("node");
    let script = required_tool("azurite-blob");
    let server = Azurite::start(&node, &script).await.unwrap();
    let stores = Stores::new(server.variables());
    let prefix: Url = format!("az://{}/team", Azurite::CONTAINER).parse().unwrap();
    check_retention(&stores, &prefix).await;
    check_failed_producer(&stores, &under(&prefix, "earlier.tar.zst")).await;

    let new = under(&prefix, "new.tar.zst");
    put(&Stores::new(server.variables_with_sas()), &new, large()).await.unwrap();
    for form in ["abfss://backups@sandbox.dfs.core.windows.net", "https://sandbox.blob.core.windows.net/backups"] {
        assert!(get(&stores, &format!("{form}/team/new.tar.zst").parse().unwrap()).await.unwrap() == large(), "{form}");
    }

    for (mut variables, name, value) in [
        (server.variables(), "AZURE_STORAGE_ACCOUNT_KEY", "hunter22"),
        (server.variables_with_sas(), "AZURE_STORAGE_SAS_KEY", "sv=2019-12-12&sig=hunter22"),
    ] {
        variables.push((name.into(), value.into()));
        let refusal = Stores::new(variables).list(&prefix).await.unwrap_err().to_string();
        assert!(refusal.contains("403") && !refusal.contains("hunter22"), "{refusal}");
    }
    let no_container = stores.list(&"az://absent".parse().unwrap()).await.unwrap_err().to_string();
    assert!(no_container.contains("ContainerNotFound"), "{no_container}");
}
