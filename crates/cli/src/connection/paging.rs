//! Lists that come in pages.

use tonic::Status;

/// The items of every page. `page` takes a page's token, and gives its items and the next token.
pub async fn all_pages<T>(
    mut page: impl AsyncFnMut(String) -> Result<(Vec<T>, String), Status>,
) -> Result<Vec<T>, Status> {
    let (mut all, mut token) = page(String::new()).await?;
    while !token.is_empty() {
        let (mut items, next) = page(token).await?;
        all.append(&mut items);
        token = next;
    }
    Ok(all)
}
