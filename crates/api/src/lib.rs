//! Ferry's gRPC messages, clients and servers
