//! Kubernetes access for Ferry: connections, retries and paging
