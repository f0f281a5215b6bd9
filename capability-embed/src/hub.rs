//! Downloads models from the Hugging Face hub.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use reqwest::{Client, StatusCode};
use secrecy::{ExposeSecret, SecretString};
use tempfile::NamedTempFile;

use crate::error::Error;
use crate::local::{LocalModel, TOKENIZER, WEIGHTS, settings};

/// all-MiniLM-L6-v2: English, 384 dimensions, 90 MB.
pub const DEFAULT_MODEL: &str = "Xenova/all-MiniLM-L6-v2";

const TIMEOUT: Duration = Duration::from_secs(120);

/// The Hugging Face hub, and a folder in which to keep what comes from it.
#[derive(Debug, Clone)]
pub struct Hub {
    cache: PathBuf,
    url: String,
    token: Option<SecretString>,
    max_file_bytes: u64,
}

impl Hub {
    /// The public hub. Models are kept in `cache/OWNER/NAME`.
    pub fn new(cache: impl Into<PathBuf>) -> Self {
        let url = "https://huggingface.co".to_owned();
        Self { cache: cache.into(), url, token: None, max_file_bytes: 2 << 30 }
    }

    /// Uses a mirror.
    #[must_use]
    pub fn url(self, url: &str) -> Self {
        Self { url: url.trim_end_matches('/').to_owned(), ..self }
    }

    /// Sends an access token, for private and gated models.
    #[must_use]
    pub fn token(self, token: &str) -> Self {
        Self { token: Some(token.into()), ..self }
    }

    /// Refuses larger files. The default is 2 GiB, the most that an ONNX file can be.
    #[must_use]
    pub fn max_file_bytes(self, max_file_bytes: u64) -> Self {
        Self { max_file_bytes, ..self }
    }

    /// Whether [`open`](Self::open) can load the model without the network.
    pub fn has(&self, model: &str) -> bool {
        self.cache.join(model).join(WEIGHTS).is_file()
    }

    /// Loads the model `OWNER/NAME`, after downloading it if it is not in the cache.
    ///
    /// # Errors
    ///
    /// Those of [`download`](Self::download) and [`LocalModel::open`].
    pub async fn open(&self, model: &str) -> Result<LocalModel, Error> {
        LocalModel::open(self.download(model).await?).await
    }

    /// The folder of the model `OWNER/NAME`, downloaded first if it is not in the cache.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidName`], [`Error::Download`], [`Error::NoWeights`], and [`Error::File`] if
    /// the cache cannot be written.
    pub async fn download(&self, model: &str) -> Result<PathBuf, Error> {
        if !model.split_once('/').is_some_and(|(owner, name)| is_name(owner) && is_name(name)) {
            return Err(Error::InvalidName { name: model.to_owned() });
        }
        if !self.has(model) {
            let client = Client::builder().connect_timeout(TIMEOUT).read_timeout(TIMEOUT).build();
            let client = client.map_err(|error| Error::Url { source: error.into() })?;
            if !self.fetch(&client, model, TOKENIZER).await? {
                return Err(download_error(model, TOKENIZER, "the hub has no such file"));
            }
            for file in settings::FILES {
                self.fetch(&client, model, file).await?;
            }
            // The weights come last, because `has` takes them as proof of a complete download.
            if !self.fetch(&client, model, WEIGHTS).await? {
                return Err(Error::NoWeights { model: model.to_owned() });
            }
        }
        Ok(self.cache.join(model))
    }

    /// Stores one file, whole or not at all, and says whether the model has it.
    async fn fetch(&self, client: &Client, model: &str, file: &'static str) -> Result<bool, Error> {
        let failed = |error: reqwest::Error| download_error(model, file, error.without_url());
        let mut request = client.get(format!("{}/{model}/resolve/main/{file}", self.url));
        if let Some(token) = &self.token {
            request = request.bearer_auth(token.expose_secret());
        }
        let response = request.send().await.map_err(failed)?;
        if response.status() == StatusCode::NOT_FOUND {
            return Ok(false);
        }
        let mut response = response.error_for_status().map_err(failed)?;

        let path = self.cache.join(model).join(file);
        let unwritable = |error| Error::file(&path, error);
        let folder = path.parent().unwrap_or(Path::new("."));
        fs::create_dir_all(folder).map_err(unwritable)?;
        let mut partial = NamedTempFile::new_in(folder).map_err(unwritable)?;
        let mut size = 0;
        while let Some(chunk) = response.chunk().await.map_err(failed)? {
            size += chunk.len() as u64;
            if size > self.max_file_bytes {
                let cause = format!("it is over the limit of {} bytes", self.max_file_bytes);
                return Err(download_error(model, file, cause));
            }
            partial.write_all(&chunk).map_err(unwritable)?;
        }
        partial.persist(&path).map_err(|error| unwritable(error.error))?;
        Ok(true)
    }
}

fn is_name(part: &str) -> bool {
    part.starts_with(|c: char| c.is_ascii_alphanumeric())
        && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
}

fn download_error(
    model: &str,
    file: &'static str,
    cause: impl Into<Box<dyn std::error::Error + Send + Sync>>,
) -> Error {
    Error::Download { model: model.to_owned(), file, source: cause.into() }
}
