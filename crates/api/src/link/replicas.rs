//! Takes turns among the addresses of one name.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::time::Duration;

use tokio::sync::Mutex;
use tokio::time::{Instant, timeout};
use tonic::transport::Channel;

use super::dialer::Dialer;

/// How long the answer to a look-up is used.
const FRESH: Duration = Duration::from_secs(2);
const LOOK_UP_TIMEOUT: Duration = Duration::from_millis(500);

#[derive(Debug)]
pub(super) struct Replicas {
    dialer: Dialer,
    known: Mutex<Known>,
}

#[derive(Debug)]
struct Known {
    channels: BTreeMap<SocketAddr, Channel>,
    looked_up: Option<Instant>,
    turn: usize,
}

impl Replicas {
    pub fn new(dialer: Dialer) -> Self {
        // Callers that make one call each must not all begin with the same replica.
        let turn = uuid::Uuid::new_v4().as_bytes()[0].into();
        Self { dialer, known: Mutex::new(Known { channels: BTreeMap::new(), looked_up: None, turn }) }
    }

    /// The channel whose turn it is. A call on one that is dropped here runs to its end.
    pub async fn next(&self) -> Channel {
        let known = &mut *self.known.lock().await;
        if known.looked_up.is_none_or(|then| then.elapsed() >= FRESH) {
            // While DNS fails or is silent, the replicas that are known may well answer.
            let found = timeout(LOOK_UP_TIMEOUT, self.dialer.addresses()).await.ok().and_then(Result::ok);
            if let Some(addresses) = found.filter(|found| !found.is_empty()) {
                known.channels.retain(|address, _| addresses.contains(address));
                for address in addresses {
                    known.channels.entry(address).or_insert_with(|| self.dialer.channel(Some(address)));
                }
            }
            known.looked_up = Some(Instant::now());
        }
        known.turn = known.turn.wrapping_add(1);
        let channel = known.channels.values().nth(known.turn % known.channels.len().max(1));
        // With none, a channel of its own looks the name up again, and says what is wrong.
        channel.cloned().unwrap_or_else(|| self.dialer.channel(None))
    }
}
