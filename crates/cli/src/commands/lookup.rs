//! Finds the mover's operations.

use ferry_api::{
    MoverClient,
    mover::{GetOperationRequest, ListOperationsRequest, ListOperationsResponse, Operation},
};
use ferry_mover::WARNING_METADATA;
use tonic::Status;

use crate::{connection::all_pages, output};

pub async fn get(mut client: MoverClient, id: String) -> Result<Option<Operation>, Status> {
    Ok(client.get_operation(GetOperationRequest { id }).await?.into_inner().operation)
}

/// Every page, as one.
pub async fn list(mut client: MoverClient) -> Result<ListOperationsResponse, Status> {
    let pages = all_pages(async |page_token| {
        let is_first = page_token.is_empty();
        let reply = client.list_operations(ListOperationsRequest { page_token, ..Default::default() }).await?;
        let warnings = reply.metadata().get_all_bin(WARNING_METADATA).into_iter().filter(|_| is_first);
        for warning in warnings.filter_map(|warning| warning.to_bytes().ok()) {
            output::note(&format!("warning: {}", String::from_utf8_lossy(&warning)));
        }
        let page = reply.into_inner();
        Ok((page.operations, page.next_page_token))
    });
    Ok(ListOperationsResponse { operations: pages.await?, ..Default::default() })
}
