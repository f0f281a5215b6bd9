//! An OpenAI-compatible embeddings API.

use std::fmt;
use std::time::Duration;

use async_trait::async_trait;
use capability_rail::{EmbedError, Embedder};
use reqwest::redirect::Policy;
use reqwest::{Client, Url};
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde_json::json;

use crate::error::Error;

/// An OpenAI-compatible embeddings API, such as those of OpenAI, Ollama and vLLM. It is sent the
/// titles and descriptions of capabilities, and every query.
#[derive(Clone)]
pub struct Endpoint {
    client: Client,
    url: Url,
    model: String,
    key: Option<SecretString>,
    timeout: Duration,
    max_response_bytes: usize,
}

#[derive(Deserialize)]
struct Answer {
    data: Vec<Item>,
}

#[derive(Deserialize)]
struct Item {
    #[serde(default)]
    index: usize,
    embedding: Vec<f32>,
}

// The URL may hold a credential.
impl fmt::Debug for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Endpoint").field("model", &self.model).finish_non_exhaustive()
    }
}

impl Endpoint {
    /// A model behind a base URL such as `https://api.openai.com/v1`, with or without `/embeddings`.
    ///
    /// # Errors
    ///
    /// [`Error::Url`].
    pub fn new(url: &str, model: impl Into<String>) -> Result<Self, Error> {
        let mut url = Url::parse(url).map_err(|error| Error::Url { source: error.into() })?;
        if !matches!(url.scheme(), "http" | "https") {
            return Err(Error::Url { source: "its scheme is not http or https".into() });
        }
        let base = url.path().trim_end_matches('/').trim_end_matches("/embeddings");
        url.set_path(&format!("{base}/embeddings"));
        let client = Client::builder().redirect(Policy::none()).build();
        Ok(Self {
            client: client.map_err(|error| Error::Url { source: error.into() })?,
            url,
            model: model.into(),
            key: None,
            timeout: Duration::from_secs(60),
            max_response_bytes: 32 << 20,
        })
    }

    /// Sends a bearer token.
    #[must_use]
    pub fn key(self, key: &str) -> Self {
        Self { key: Some(key.into()), ..self }
    }

    /// How long one call may take. The default is 60 seconds.
    #[must_use]
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Refuses larger answers. The default is 32 MiB.
    #[must_use]
    pub fn max_response_bytes(self, max_response_bytes: usize) -> Self {
        Self { max_response_bytes, ..self }
    }

    async fn post(&self, texts: &[String]) -> Result<Vec<u8>, EmbedError> {
        let failed = |error: reqwest::Error| EmbedError::new(error.without_url());
        let body = json!({ "model": self.model, "input": texts });
        let mut request = self.client.post(self.url.clone()).timeout(self.timeout).json(&body);
        if let Some(key) = &self.key {
            request = request.bearer_auth(key.expose_secret());
        }
        let mut response = request.send().await.map_err(failed)?;
        // The body of a refusal is left unread: some providers repeat the key in it.
        if !response.status().is_success() {
            let status = response.status();
            let cause = format!("the endpoint answered {status}; check its URL, model and key");
            return Err(EmbedError::new(cause));
        }
        let mut bytes = Vec::new();
        let limit = self.max_response_bytes;
        while let Some(chunk) = response.chunk().await.map_err(failed)? {
            bytes.extend(chunk);
            if bytes.len() > limit {
                return Err(EmbedError::new(format!("the answer is over {limit} bytes")));
            }
        }
        Ok(bytes)
    }
}

#[async_trait]
impl Embedder for Endpoint {
    fn model(&self) -> &str {
        &self.model
    }

    async fn embed(&self, texts: &[String]) -> Result<Vec<Vec<f32>>, EmbedError> {
        let Answer { mut data } =
            serde_json::from_slice(&self.post(texts).await?).map_err(|_| {
                EmbedError::new("the answer is not a list of embeddings; check the URL")
            })?;
        data.sort_by_key(|item| item.index);
        Ok(data.into_iter().map(|item| item.embedding).collect())
    }
}
