//! Bounded concurrency for requests.

use futures::StreamExt;
use futures::stream::FuturesUnordered;

use crate::Cluster;

/// The bound for work that goes to several clusters, or that is never much.
pub const CONCURRENCY: usize = 64;

/// Does `work` for every input, a bounded number at a time, and returns the results in the order of the inputs.
///
/// After an error nothing more is started, but what has started is awaited: a write that was abandoned could land
/// after the caller has cleaned up.
pub async fn concurrently<I, T, E, F>(inputs: impl IntoIterator<Item = I>, work: impl Fn(I) -> F) -> Result<Vec<T>, E>
where
    F: Future<Output = Result<T, E>>,
{
    within(|_| CONCURRENCY, inputs, work).await
}

impl Cluster {
    /// Like [`concurrently`], for requests to this cluster: the bound is its [window](Self::window).
    pub async fn for_each<I, T, E, F>(
        &self,
        inputs: impl IntoIterator<Item = I>,
        work: impl Fn(I) -> F,
    ) -> Result<Vec<T>, E>
    where
        F: Future<Output = Result<T, E>>,
    {
        within(|answered| self.window(answered), inputs, work).await
    }

    /// How many requests of a batch to have in flight, once some are `answered`: more on a long link, and fewer while
    /// the server turns some away.
    pub fn window(&self, answered: usize) -> usize {
        self.pace.borrow().window(answered)
    }
}

async fn within<I, T, E, F: Future<Output = Result<T, E>>>(
    bound: impl Fn(usize) -> usize,
    inputs: impl IntoIterator<Item = I>,
    work: impl Fn(I) -> F,
) -> Result<Vec<T>, E> {
    let mut waiting = inputs.into_iter().collect::<Vec<I>>().into_iter().enumerate();
    let mut running = FuturesUnordered::new();
    let mut results = Vec::new();
    let mut failure = None;
    loop {
        while failure.is_none() && running.len() < bound(results.len()) {
            let Some((at, input)) = waiting.next() else { break };
            running.push(numbered(at, work(input)));
        }
        match running.next().await {
            Some((at, Ok(result))) => results.push((at, result)),
            Some((_, Err(error))) => failure = failure.or(Some(error)),
            None => break,
        }
    }
    results.sort_unstable_by_key(|(at, _)| *at);
    failure.map_or_else(|| Ok(results.into_iter().map(|(_, result)| result).collect()), Err)
}

async fn numbered<F: Future>(at: usize, work: F) -> (usize, F::Output) {
    (at, work.await)
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    #[tokio::test]
    async fn an_error_starts_nothing_new_and_abandons_nothing() {
        let finished = &Cell::new(0);
        let work = |input: usize| async move {
            if input == 0 {
                return Err("first");
            }
            tokio::task::yield_now().await;
            finished.set(finished.get() + 1);
            Ok(())
        };
        assert_eq!(concurrently(0..1000, work).await, Err("first"));
        assert_eq!(finished.get(), CONCURRENCY - 1);
    }
}
