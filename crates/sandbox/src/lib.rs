//! Real Kubernetes control planes and generated fleets, for Ferry's demo and tests
