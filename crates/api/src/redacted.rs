//! `Debug` for the messages that can hold credentials.

use std::fmt;

use crate::mover::{ProviderConfig, RenderProvidersResponse};
use crate::runtime::{GetKubeconfigResponse, ProvisionRequest, UpdateRequest};

impl fmt::Debug for ProvisionRequest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ProvisionRequest").field("instance_id", &self.instance_id).finish_non_exhaustive()
    }
}

impl fmt::Debug for UpdateRequest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("UpdateRequest").field("instance_id", &self.instance_id).finish_non_exhaustive()
    }
}

impl fmt::Debug for GetKubeconfigResponse {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("GetKubeconfigResponse").finish_non_exhaustive()
    }
}

impl fmt::Debug for ProviderConfig {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ProviderConfig").finish_non_exhaustive()
    }
}

impl fmt::Debug for RenderProvidersResponse {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RenderProvidersResponse").finish_non_exhaustive()
    }
}
