//! What a sentence-transformers folder says about how its model is used.

use std::collections::BTreeMap;
use std::path::Path;
use std::{fs, io};

use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::error::Error;

/// The files that hold the settings. Each may be absent.
pub(crate) const FILES: [&str; 3] =
    ["1_Pooling/config.json", "sentence_bert_config.json", "config_sentence_transformers.json"];

const DEFAULT_MAX_TOKENS: usize = 256;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Pooling {
    Mean,
    First,
    Last,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) struct Settings {
    pub(super) pooling: Pooling,
    pub(super) max_tokens: usize,
    pub(super) query_prompt: String,
    pub(super) document_prompt: String,
}

#[derive(Deserialize, Default)]
#[serde(default)]
struct PoolingFile {
    pooling_mode_cls_token: bool,
    pooling_mode_lasttoken: bool,
}

#[derive(Deserialize, Default)]
struct LengthFile {
    max_seq_length: Option<usize>,
}

#[derive(Deserialize, Default)]
#[serde(default)]
struct PromptFile {
    prompts: BTreeMap<String, String>,
}

impl Settings {
    pub(super) fn read(folder: &Path) -> Result<Self, Error> {
        let [pooling, length, prompts] = FILES.map(|file| folder.join(file));
        let PromptFile { prompts } = read_or_default(&prompts)?;
        let prompt = |names: &[&str]| names.iter().find_map(|name| prompts.get(*name)).cloned();
        let LengthFile { max_seq_length } = read_or_default(&length)?;
        Ok(Self {
            pooling: match read_or_default(&pooling)? {
                PoolingFile { pooling_mode_cls_token: true, .. } => Pooling::First,
                PoolingFile { pooling_mode_lasttoken: true, .. } => Pooling::Last,
                _ => Pooling::Mean,
            },
            // A smaller limit would leave no room for text beside the special tokens.
            max_tokens: max_seq_length.unwrap_or(DEFAULT_MAX_TOKENS).max(8),
            query_prompt: prompt(&["query"]).unwrap_or_default(),
            document_prompt: prompt(&["document", "passage", "corpus"]).unwrap_or_default(),
        })
    }
}

/// Reads a file as UTF-8, or in the encoding that its byte order mark names.
pub(super) fn read_text(path: &Path) -> io::Result<String> {
    match encoding_rs::UTF_8.decode(&fs::read(path)?) {
        (text, _, false) => Ok(text.into()),
        (_, _, true) => Err(io::Error::new(io::ErrorKind::InvalidData, "it is not UTF-8 text")),
    }
}

fn read_or_default<T: DeserializeOwned + Default>(path: &Path) -> Result<T, Error> {
    match read_text(path) {
        Ok(text) => serde_json::from_str(&text).map_err(|error| Error::file(path, error)),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(T::default()),
        Err(error) => Err(Error::file(path, error)),
    }
}

impl Pooling {
    /// Combines the tokens' vectors, which `tokens` holds one after another, into one.
    pub(super) fn apply(self, tokens: &[f32], width: usize) -> Vec<f32> {
        let mut rows = tokens.chunks_exact(width.max(1));
        match self {
            Self::First => rows.next().unwrap_or_default().to_vec(),
            Self::Last => rows.next_back().unwrap_or_default().to_vec(),
            Self::Mean => {
                let mut mean = vec![0.0; width];
                let count = rows.len() as f32;
                for row in rows {
                    mean.iter_mut().zip(row).for_each(|(sum, value)| *sum += value / count);
                }
                mean
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pooling_picks_or_averages_tokens() {
        let tokens = [1.0, 2.0, 3.0, 6.0];
        assert_eq!(Pooling::First.apply(&tokens, 2), [1.0, 2.0]);
        assert_eq!(Pooling::Last.apply(&tokens, 2), [3.0, 6.0]);
        assert_eq!(Pooling::Mean.apply(&tokens, 2), [2.0, 4.0]);
    }

    #[test]
    fn a_folder_sets_pooling_length_and_prompts() {
        let folder = tempfile::tempdir().unwrap();
        fs::create_dir(folder.path().join("1_Pooling")).unwrap();
        let texts = [
            "\u{feff}{\"pooling_mode_cls_token\": true}\r\n",
            r#"{"max_seq_length": 512}"#,
            r#"{"prompts": {"query": "query: ", "passage": "passage: "}}"#,
        ];
        for (file, text) in FILES.iter().zip(texts) {
            fs::write(folder.path().join(file), text).unwrap();
        }
        let expected = Settings {
            pooling: Pooling::First,
            max_tokens: 512,
            query_prompt: "query: ".into(),
            document_prompt: "passage: ".into(),
        };
        assert_eq!(Settings::read(folder.path()).unwrap(), expected);
    }
}
