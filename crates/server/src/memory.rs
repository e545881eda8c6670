//! Serves gRPC inside one process.

use hyper_util::rt::TokioIo;
use tokio::sync::mpsc;
use tokio_stream::StreamExt;
use tokio_stream::wrappers::ReceiverStream;
use tonic::service::Routes;
use tonic::transport::{Channel, Endpoint, Server};

use crate::Caller;

const PIPE_BYTES: usize = 256 << 10;

/// A channel to services in this process, with no socket. They stop when the last clone of the channel is dropped.
///
/// Its calls are those of the process's own user, so nothing authenticates or limits them.
pub fn in_memory(routes: Routes) -> Channel {
    let routes = routes.into_axum_router().layer(axum::Extension(Caller::local())).into();
    let (connections, incoming) = mpsc::channel(1);
    let incoming = ReceiverStream::new(incoming).map(Ok::<_, std::io::Error>);
    tokio::spawn(Server::builder().add_routes(routes).serve_with_incoming(incoming));

    let connect = tower::service_fn(move |_| {
        let connections = connections.clone();
        async move {
            let (client, server) = tokio::io::duplex(PIPE_BYTES);
            connections.send(server).await.map_err(|_| std::io::Error::other("the embedded service has stopped"))?;
            Ok::<_, std::io::Error>(TokioIo::new(client))
        }
    });
    Endpoint::from_static("http://embedded").connect_with_connector_lazy(connect)
}
