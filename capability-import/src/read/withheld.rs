//! Files that are never stored: secrets, and pointers that stand in for a file.

use capability_core::import::Code;

use super::paths::file_name;
use super::problem::Problem;

const SECRET_NAMES: [&str; 10] = [
    ".envrc",
    ".git-credentials",
    ".netrc",
    ".pgpass",
    "id_dsa",
    "id_ecdsa",
    "id_ecdsa_sk",
    "id_ed25519",
    "id_ed25519_sk",
    "id_rsa",
];
const SECRET_EXTENSIONS: [&str; 6] = ["env", "jks", "keystore", "p12", "pfx", "ppk"];
/// `.env.example` and its like are written to be shared.
const SAMPLES: [&str; 4] = ["dist", "example", "sample", "template"];
const KEY_HEADER_ENDS: [&str; 2] = ["PRIVATE KEY-----", "PRIVATE KEY BLOCK-----"];
/// Less than any line of a real key, and more than a placeholder in a guide.
const KEY_CHARS: usize = 40;
/// Room for the headers of an encrypted key, and its first line.
const KEY_START_BYTES: usize = 256;

/// Why a file of this name is withheld.
pub(super) fn by_name(path: &str) -> Option<Problem> {
    let name = file_name(path).to_ascii_lowercase();
    let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
    let is_secret = SECRET_NAMES.contains(&name.as_str())
        || SECRET_EXTENSIONS.contains(&extension)
        || name.starts_with(".env.");
    let is_sample = name.split('.').any(|part| SAMPLES.contains(&part)) && name.contains(".env");
    let message = "a file of this name holds secrets, so it is left out";
    (is_secret && !is_sample).then(|| Problem::new(Code::SecretFile, message))
}

/// Why a file with these bytes is withheld.
pub(super) fn by_content(path: &str, bytes: &[u8]) -> Option<Problem> {
    let message = "it holds a private key, so it is left out";
    lfs_pointer(bytes)
        .or_else(|| is_private_key(path, bytes).then(|| Problem::new(Code::SecretFile, message)))
}

pub(super) fn lfs_pointer(bytes: &[u8]) -> Option<Problem> {
    const MAX_POINTER_BYTES: usize = 1024;
    let text = str::from_utf8(bytes).ok().filter(|text| text.len() < MAX_POINTER_BYTES)?;
    let is_pointer = capability_core::internal::without_bom(text)
        .starts_with("version https://git-lfs.github.com/spec/");
    let message = "it is a Git LFS pointer and not the file, so it is left out; \
                   import a checkout after `git lfs pull`";
    is_pointer.then(|| Problem::new(Code::LfsPointer, message))
}

fn is_private_key(path: &str, bytes: &[u8]) -> bool {
    const DER_SEQUENCE: u8 = 0x30;
    let has_extension = |extension| super::paths::has_extension(path, extension);
    let is_key_file = has_extension("key") || has_extension("pem");
    let text = String::from_utf8_lossy(bytes);
    let start = capability_core::internal::without_bom(&text).trim_start();
    let is_der = bytes.first() == Some(&DER_SEQUENCE) && str::from_utf8(bytes).is_err();
    if (has_extension("key") && is_der) || start.starts_with("PuTTY-User-Key-File-") {
        return true;
    }
    let is_base64 = |byte: &u8| byte.is_ascii_alphanumeric() || b"+/".contains(byte);
    text.split("-----BEGIN ").skip(1).any(|block| {
        let label = block.split_inclusive("-----").next().unwrap_or_default();
        let body = &block.as_bytes()[label.len()..];
        let mut runs = body[..body.len().min(KEY_START_BYTES)].split(|byte| !is_base64(byte));
        KEY_HEADER_ENDS.iter().any(|end| label.ends_with(end))
            && (is_key_file
                || start.starts_with("-----BEGIN ")
                || runs.any(|run| run.len() >= KEY_CHARS))
    })
}
