//! The REST catalog, built from flags and the environment.

use std::fs::File;
use std::io::{Read, read_to_string};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context as _, Result};
use axum::http::header::AUTHORIZATION;
use axum::http::{HeaderMap, HeaderValue};
use capability_sources::{OpenApi, RestCatalog, RestLimits};

use crate::context::variable;
use crate::output::note;

#[derive(Debug, clap::Args)]
#[group(skip)]
pub(crate) struct Rest {
    /// Offer the operations of an OpenAPI 3.0 or 3.1 document, in JSON or YAML
    ///
    /// They are for admins, but where the document says `x-capability-audience: members`.
    #[arg(long, value_name = "FILE", requires = "api_url")]
    openapi: Option<PathBuf>,
    /// Where that API runs; CAPABILITY_API_AUTHORIZATION is sent as its Authorization header
    #[arg(long, value_name = "URL", requires = "openapi")]
    api_url: Option<String>,
    /// How long one call of the API may take [default: 60]
    #[arg(long, value_name = "SECONDS", hide_short_help = true)]
    api_timeout: Option<u64>,
    /// The largest response of the API [default: 4 MiB]
    #[arg(long, value_name = "BYTES", hide_short_help = true)]
    max_api_bytes: Option<usize>,
    /// The most calls of the API in progress [default: 256]
    #[arg(long, value_name = "N", hide_short_help = true)]
    max_api_calls: Option<usize>,
}

impl Rest {
    pub(crate) fn catalog(&self) -> Result<Option<RestCatalog>> {
        let Some((path, url)) = self.openapi.as_ref().zip(self.api_url.as_ref()) else {
            return Ok(None);
        };
        let mut limits = RestLimits::default();
        limits.timeout = self.api_timeout.map_or(limits.timeout, Duration::from_secs);
        limits.max_response_bytes = self.max_api_bytes.unwrap_or(limits.max_response_bytes);
        limits.max_concurrent_calls = self.max_api_calls.unwrap_or(limits.max_concurrent_calls);

        let unreadable = || format!("cannot read {}", path.display());
        let past_the_limit = limits.max_document_bytes as u64 + 1;
        let text = File::open(path).and_then(|file| read_to_string(file.take(past_the_limit)));
        let api = OpenApi::parse(&text.with_context(unreadable)?).with_context(unreadable)?;
        for warning in api.warnings() {
            note(format!("warning: {}: {warning}", path.display()));
        }

        let mut headers = HeaderMap::new();
        if let Some(value) = variable("CAPABILITY_API_AUTHORIZATION") {
            let value = HeaderValue::try_from(value.trim());
            headers.insert(AUTHORIZATION, value.context("CAPABILITY_API_AUTHORIZATION")?);
        }
        Ok(Some(RestCatalog::remote(api, url)?.limits(limits).headers(move |_| headers.clone())))
    }
}
