//! Logs in as kubectl does, and again whenever the credentials expire, change or are rejected.
//!
//! kube reads the kubeconfig and sends the requests. Its own proxy rules, plugin runs and certificate checks differ
//! from client-go's, and have no settings, so those are here.

mod context;
mod issuer;
mod p521;
mod proxy;
mod tls;
mod transport;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use tokio::sync::Mutex;
use tokio::time::Instant;

pub(crate) use self::context::{Context, Material};
use self::issuer::{Issued, Issuer};
pub(crate) use self::proxy::Route;
pub use self::tls::set_up_tls;

/// A bundle of all public authorities has a tenth of this.
const LARGEST_FILE: u64 = 4 << 20;
/// How often files are read again. A kubelet replaces a token minutes before it expires.
const FILE_INTERVAL: Duration = Duration::from_secs(60);
/// Between two renewals. It doubles with each that fails, so that a plugin is not run for every request.
const SHORTEST_PAUSE: Duration = Duration::from_secs(2);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

/// One user's way into one cluster. Its errors are safe to show and to store.
pub(crate) struct Login {
    pub context: Context,
    pub route: Route,
    issuer: Option<Issuer>,
    state: Arc<Mutex<State>>,
}

/// A client with one set of credentials.
pub(crate) struct Session {
    pub client: kube::Client,
    /// Why these credentials could not be replaced. They may be good all the same.
    pub failed_renewal: Option<String>,
    is_renewable: bool,
    is_rejected: AtomicBool,
}

struct State {
    session: Arc<Session>,
    files: Material,
    files_read: Instant,
    issued: Issued,
    next_renewal: Instant,
    pause: Duration,
}

impl Login {
    /// Gets the first credentials. It sends nothing to the cluster.
    pub async fn open(context: Context, route: Route) -> Result<Arc<Self>, String> {
        let issuer = Issuer::of(&context)?;
        let files = context.material(LARGEST_FILE)?;
        let issued = match &issuer {
            Some(issuer) => issuer.issue().await?,
            None => Issued::default(),
        };
        let client = transport::client(&context, &route, issued.over(&files)).await?;
        let state = State {
            session: Session::new(client, issuer.is_some() || context.has_credential_files(), None),
            files,
            files_read: Instant::now(),
            issued,
            next_renewal: Instant::now(),
            pause: SHORTEST_PAUSE,
        };
        Ok(Arc::new(Self { context, route, issuer, state: Arc::new(Mutex::new(state)) }))
    }

    /// The session to send a request with. All callers share one renewal.
    pub async fn session(self: &Arc<Self>) -> Result<Arc<Session>, String> {
        let mut state = self.state.clone().lock_owned().await;
        let is_due = state.needs_new_credential() || state.files_read.elapsed() >= FILE_INTERVAL;
        if !is_due || Instant::now() < state.next_renewal {
            return state.outcome();
        }
        let login = self.clone();
        // A caller that stops waiting must not end a login that a person is in the middle of.
        let renewal = tokio::spawn(async move {
            let failure = login.renew(&mut state).await.err();
            state.pause = if failure.is_some() { LONGEST_PAUSE.min(state.pause * 2) } else { SHORTEST_PAUSE };
            if failure.is_some() {
                state.session = Session::new(state.session.client.clone(), state.session.is_renewable, failure);
            }
            state.next_renewal = Instant::now() + state.pause;
            state.outcome()
        });
        renewal.await.map_err(|_| "its renewal was interrupted")?
    }

    async fn renew(&self, state: &mut State) -> Result<(), String> {
        // A file may be in the middle of a write, or have been removed to hide it. What it held may still do.
        let files = self.context.material(LARGEST_FILE).unwrap_or_else(|_| state.files.clone());
        let issued = match &self.issuer {
            Some(issuer) if state.needs_new_credential() => issuer.issue().await?,
            _ => state.issued.clone(),
        };
        // A certificate counts for a whole connection, so other credentials need other connections.
        let client = if issued.over(&files) == state.issued.over(&state.files) {
            state.session.client.clone()
        } else {
            transport::client(&self.context, &self.route, issued.over(&files)).await?
        };
        state.session = Session::new(client, state.session.is_renewable, None);
        state.files = files;
        state.files_read = Instant::now();
        state.issued = issued;
        Ok(())
    }
}

impl State {
    fn needs_new_credential(&self) -> bool {
        self.session.is_rejected.load(Ordering::Relaxed) || self.issued.has_expired()
    }

    fn outcome(&self) -> Result<Arc<Session>, String> {
        match &self.session.failed_renewal {
            Some(failure) if self.issued.has_expired() => Err(failure.clone()),
            _ => Ok(self.session.clone()),
        }
    }
}

impl Session {
    fn new(client: kube::Client, is_renewable: bool, failed_renewal: Option<String>) -> Arc<Self> {
        Arc::new(Self { client, failed_renewal, is_renewable, is_rejected: AtomicBool::new(false) })
    }

    /// Notes that the server has rejected its credentials. Returns whether a later session may have others.
    pub fn reject(&self) -> bool {
        self.is_rejected.store(self.is_renewable, Ordering::Relaxed);
        self.is_renewable
    }
}
