//! Ferry's backup format, which clusterctl can read
