//! A sentence-transformers model, run in process.

pub(crate) mod settings;

use std::num::NonZero;
use std::path::Path;
use std::sync::Arc;
use std::{fmt, fs, thread};

use async_trait::async_trait;
use capability_rail::{Digest, EmbedError, Embedder};
use rten::{Model, ModelOptions, RunOptions, ThreadPool, Value};
use tokenizers::{Tokenizer, TruncationParams};
use tokio::task::spawn_blocking;

use self::settings::Settings;
use crate::error::Error;

pub(crate) const TOKENIZER: &str = "tokenizer.json";
pub(crate) const WEIGHTS: &str = "onnx/model.onnx";

/// A sentence-transformers model that runs on this machine's CPU. Clones share it.
#[derive(Clone)]
pub struct LocalModel(Arc<Loaded>);

struct Loaded {
    fingerprint: String,
    model: Model,
    tokenizer: Tokenizer,
    settings: Settings,
    /// Documents have their own threads, so that a query never waits for a catalog to be embedded.
    document_threads: Arc<ThreadPool>,
}

impl fmt::Debug for LocalModel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("LocalModel").field(&self.0.fingerprint).finish()
    }
}

impl LocalModel {
    /// Loads a folder that holds `tokenizer.json`, and `onnx/model.onnx` or `model.onnx`. Pooling,
    /// length and prompts come from the sentence-transformers files beside them, if any.
    ///
    /// # Errors
    ///
    /// [`Error::NoWeights`], and [`Error::File`] for a file that is missing or broken.
    pub async fn open(folder: impl AsRef<Path>) -> Result<Self, Error> {
        let folder = folder.as_ref();
        let owned = folder.to_owned();
        let loaded = spawn_blocking(move || Loaded::read(&owned)).await;
        Ok(Self(Arc::new(loaded.map_err(|error| Error::file(folder, error))??)))
    }
}

impl Loaded {
    fn read(folder: &Path) -> Result<Self, Error> {
        fs::read_dir(folder).map_err(|error| Error::file(folder, error))?;
        let weights = [WEIGHTS, "model.onnx"].map(|file| folder.join(file));
        let weights = weights.iter().find(|path| path.is_file());
        let weights =
            weights.ok_or_else(|| Error::NoWeights { model: folder.display().to_string() })?;
        let settings = Settings::read(folder)?;
        let tokenizer = folder.join(TOKENIZER);
        let tokenizer = read_tokenizer(&tokenizer, settings.max_tokens)
            .map_err(|error| Error::file(&tokenizer, error))?;

        let bytes = fs::read(weights).map_err(|error| Error::file(weights, error))?;
        let fingerprint = fingerprint(&bytes, &settings);
        let model = ModelOptions::with_all_ops().prepack_weights(true).load(bytes);
        let model = model.map_err(|error| Error::file(weights, error.to_string()))?;
        let threads = thread::available_parallelism().map_or(1, NonZero::get);
        let document_threads = Arc::new(ThreadPool::with_num_threads(threads));
        Ok(Self { fingerprint, model, tokenizer, settings, document_threads })
    }

    /// Texts run one at a time: there is no padding to pay for, and no vector depends on its batch.
    fn run(&self, text: String, threads: Option<Arc<ThreadPool>>) -> Result<Vec<f32>, EmbedError> {
        let encoding = self.tokenizer.encode_fast(text, true).map_err(EmbedError::new)?;
        let mut inputs = Vec::new();
        for (name, values) in [
            ("input_ids", encoding.get_ids()),
            ("attention_mask", encoding.get_attention_mask()),
            ("token_type_ids", encoding.get_type_ids()),
        ] {
            if let Some(node) = self.model.find_node(name) {
                let values: Vec<i32> = values.iter().map(|value| value.cast_signed()).collect();
                let tensor = Value::from_shape([1, values.len()], values).map_err(failed)?;
                inputs.push((node, tensor.into()));
            }
        }
        let per_token =
            self.model.output_ids().first().ok_or_else(|| failed("it has no output"))?;
        let options = RunOptions::default().with_thread_pool(threads);
        let [output] = self.model.run_n(inputs, [*per_token], Some(options)).map_err(failed)?;
        let ([_, _, width], tokens) = output.into_shape_vec::<f32, 3>().map_err(failed)?;
        Ok(self.settings.pooling.apply(&tokens, width))
    }
}

fn failed(cause: impl fmt::Display) -> EmbedError {
    EmbedError::new(format!("the model did not run: {cause}"))
}

fn read_tokenizer(path: &Path, max_length: usize) -> tokenizers::Result<Tokenizer> {
    let mut tokenizer: Tokenizer = settings::read_text(path)?.parse()?;
    let truncation = TruncationParams { max_length, ..TruncationParams::default() };
    tokenizer.with_padding(None).with_truncation(Some(truncation))?;
    Ok(tokenizer)
}

/// A fingerprint of the model that does not depend on its folder. It hashes only one page of the
/// weights in 256, which keeps starts fast and is enough: training changes weights throughout.
fn fingerprint(weights: &[u8], settings: &Settings) -> String {
    let Settings { pooling, max_tokens, document_prompt, .. } = settings;
    let facts = format!("{} {pooling:?} {max_tokens} {document_prompt}", weights.len());
    let sample = weights.chunks(4096).step_by(256);
    format!("onnx:{}", Digest::of_parts(sample.chain([facts.as_bytes()])).hex())
}

#[async_trait]
impl Embedder for LocalModel {
    fn is_remote(&self) -> bool {
        false
    }

    fn model(&self) -> &str {
        &self.0.fingerprint
    }

    async fn embed(&self, texts: &[String]) -> Result<Vec<Vec<f32>>, EmbedError> {
        let mut vectors = Vec::with_capacity(texts.len());
        for text in texts {
            let loaded = self.0.clone();
            let text = format!("{}{text}", loaded.settings.document_prompt);
            let run = move || loaded.run(text, Some(loaded.document_threads.clone()));
            vectors.push(spawn_blocking(run).await.map_err(failed)??);
        }
        Ok(vectors)
    }

    async fn embed_query(&self, query: &str) -> Result<Vec<f32>, EmbedError> {
        let loaded = self.0.clone();
        let text = format!("{}{query}", loaded.settings.query_prompt);
        spawn_blocking(move || loaded.run(text, None)).await.map_err(failed)?
    }
}
