//! Makes the HTTP clients. They trust the system's certificates, and take a proxy from the usual environment variables.

use std::sync::Arc;
use std::time::Duration;

use ureq::Agent;
use ureq::config::ConfigBuilder;
use ureq::tls::{RootCerts, TlsConfig};
use ureq::typestate::AgentScope;

/// Returns the settings of a client with a time limit for each request. No status counts as an error.
pub fn settings(seconds: u64) -> ConfigBuilder<AgentScope> {
    #[allow(deprecated, reason = "the other provider adds a long C build for one optional feature")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let tls = TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).unversioned_rustls_crypto_provider(provider);
    Agent::config_builder()
        .tls_config(tls.build())
        .http_status_as_error(false)
        .timeout_connect(Some(Duration::from_secs(5)))
        .timeout_global(Some(Duration::from_secs(seconds)))
}

/// Returns a client for a large file. It follows redirects, and gives up on a server that does not begin to answer within a minute.
pub fn downloader(seconds: u64) -> Agent {
    settings(seconds).timeout_recv_response(Some(Duration::from_secs(60))).build().into()
}
