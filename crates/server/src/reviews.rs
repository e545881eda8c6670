//! Asks Kubernetes who a token stands for and what a user may do, and remembers the answers for a moment.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use ferry_api::status::error;
use ferry_cluster::{Access, Cluster, User};
use sha2::{Digest, Sha256};
use tonic::{Code, Status};

use crate::Right;
use crate::quota::Rate;
use crate::recent::Recent;
use crate::right::GROUP;

/// How long a right that was granted or withdrawn may take to count.
const REMEMBERED_FOR: Duration = Duration::from_secs(5);
const MOST_REMEMBERED: usize = 4096;
/// No name in Kubernetes is longer.
const LONGEST_NAME: usize = 253;
const REVIEWS_AT_ONCE: usize = 32;
/// Someone waits for the answer.
const PATIENCE: Duration = Duration::from_secs(5);
/// From one address. A caller with bad tokens has no name to be limited by, and each costs the API server a review.
const NEW_TOKENS_A_SECOND: u32 = 50;

pub(crate) struct Reviews {
    cluster: Cluster,
    /// By the token's digest.
    users: Recent<[u8; 32], Option<Arc<User>>>,
    decisions: Recent<(Arc<User>, Right), bool>,
    new_tokens: Rate,
}

impl Reviews {
    pub fn new(cluster: &Cluster) -> Self {
        Self {
            cluster: cluster.with_retry_timeout(PATIENCE).limited_to(REVIEWS_AT_ONCE),
            users: Recent::new(REMEMBERED_FOR, MOST_REMEMBERED),
            decisions: Recent::new(REMEMBERED_FOR, MOST_REMEMBERED),
            new_tokens: Rate::new(Some(NEW_TOKENS_A_SECOND), "new tokens"),
        }
    }

    pub async fn user_of(&self, token: &str, audience: &str, from: IpAddr) -> Result<Option<Arc<User>>, Status> {
        let (digest, now) = (Sha256::digest(token).into(), Instant::now());
        if let Some(user) = self.users.get(&digest, now) {
            return Ok(user);
        }
        self.new_tokens.take(&from.to_string(), now)?;
        let user = self.cluster.review_token(token, audience).await.map_err(unanswered)?.map(Arc::new);
        self.users.put(digest, user.clone(), now);
        Ok(user)
    }

    pub async fn allows(&self, user: &Arc<User>, right: Right) -> Result<bool, Status> {
        if right.name.len() > LONGEST_NAME || right.namespace.len() > LONGEST_NAME {
            return Ok(false);
        }
        let (key, now) = ((user.clone(), right), Instant::now());
        if let Some(allowed) = self.decisions.get(&key, now) {
            return Ok(allowed);
        }
        let Right { verb, resource, name, namespace } = &key.1;
        let access = Access { verb, group: GROUP, resource, name, namespace };
        let allowed = self.cluster.review_access(user, access).await.map_err(unanswered)?;
        self.decisions.put(key, allowed, now);
        Ok(allowed)
    }
}

/// The cause is for the operator: the caller may be anyone.
fn unanswered(cause: ferry_cluster::Error) -> Status {
    tracing::error!(error = %cause, "a review failed");
    let message = "the call is refused, because Kubernetes could not be asked about its caller; see the service's log";
    error(Code::Unavailable, "REVIEW_FAILED", message, &[])
}
