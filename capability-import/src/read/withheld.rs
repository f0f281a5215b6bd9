//! Files that are never stored: secrets, and pointers that stand in for a file.

use capability_core::import::Code;

use super::paths::file_name;
use super::problem::Problem;

const SECRET_NAMES: [&str; 19] = [
    ".boto",
    ".dockercfg",
    ".envrc",
    ".git-credentials",
    ".htpasswd",
    ".my.cnf",
    ".netrc",
    ".npmrc",
    ".pgpass",
    ".pypirc",
    ".s3cfg",
    ".vault-token",
    "_netrc",
    "id_dsa",
    "id_ecdsa",
    "id_ecdsa_sk",
    "id_ed25519",
    "id_ed25519_sk",
    "id_rsa",
];
/// Names that say so only with their folder.
const SECRET_PATHS: [&str; 5] = [
    ".aws/credentials",
    ".cargo/credentials.toml",
    ".docker/config.json",
    ".gem/credentials",
    ".kube/config",
];
/// What editors and people add to the name of a copy.
const COPY_ENDINGS: [&str; 7] = [".backup", ".bak", ".local", ".old", ".orig", ".save", ".swp"];
const SECRET_EXTENSIONS: [&str; 6] = ["env", "jks", "keystore", "p12", "pfx", "ppk"];
/// `.env.example` and its like are written to be shared.
const SAMPLES: [&str; 4] = ["dist", "example", "sample", "template"];
const KEY_HEADER_ENDS: [&str; 2] = ["PRIVATE KEY-----", "PRIVATE KEY BLOCK-----"];
/// Less than any line of a real key, and more than a placeholder in a guide.
const KEY_CHARS: usize = 40;
/// Room for the headers of an encrypted key, and its first line.
const KEY_START_BYTES: usize = 256;
const DER_SEQUENCE: u8 = 0x30;

/// Why a file of this name is withheld.
pub(super) fn by_name(path: &str) -> Option<Problem> {
    let path = path.to_ascii_lowercase();
    let path = path.trim_end_matches(['~', '#']);
    let path = COPY_ENDINGS.iter().find_map(|ending| path.strip_suffix(ending)).unwrap_or(path);
    let name = file_name(path).trim_start_matches('#');
    let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
    let is_secret = SECRET_NAMES.contains(&name)
        || SECRET_PATHS.iter().any(|ending| path.ends_with(ending))
        || SECRET_EXTENSIONS.contains(&extension)
        || name.strip_prefix(".env").is_some_and(|rest| !rest.starts_with(char::is_alphabetic));
    let is_sample =
        name.split(['.', '-', '_']).any(|part| SAMPLES.contains(&part)) && name.contains(".env");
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
    let has_extension = |extension| super::paths::has_extension(path, extension);
    let is_key_file = has_extension("key") || has_extension("pem");
    let mut text = String::from_utf8_lossy(bytes);
    // A key is ASCII, so in UTF-16 it is the same bytes between NULs.
    if matches!(bytes, [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [0, ..] | [_, 0, ..]) {
        text = text.replace(['\0', char::REPLACEMENT_CHARACTER], "").into();
    }
    let start = capability_core::internal::without_bom(&text).trim_start();
    let is_der = bytes.first() == Some(&DER_SEQUENCE) && str::from_utf8(bytes).is_err();
    if (has_extension("key") && is_der)
        || is_der_key(bytes)
        || start.starts_with("PuTTY-User-Key-File-")
    {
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

/// By the first fields, in which a private key differs from a certificate or a public key.
fn is_der_key(bytes: &[u8]) -> bool {
    /// The start of the identifiers of password-based encryption, 1.2.840.113549.1.
    const PKCS: &[u8] = &[0x2a, 0x86, 0x48, 0x86, 0xf7, 0x0d, 0x01];
    let Some(fields) = der_sequence(bytes) else { return false };
    // PKCS #1, #8 and #12 and SEC 1 open with a version; an encrypted PKCS #8 with its scheme.
    match der_sequence(fields) {
        Some([0x06, _, scheme @ ..]) => matches!(scheme.strip_prefix(PKCS), Some([5 | 12, ..])),
        _ => matches!(fields, [0x02, 1, 0 | 1 | 3, 0x02 | 0x04 | DER_SEQUENCE, ..]),
    }
}

/// What follows the tag and length of a sequence.
fn der_sequence(bytes: &[u8]) -> Option<&[u8]> {
    match bytes {
        [DER_SEQUENCE, 0..=0x7f, rest @ ..]
        | [DER_SEQUENCE, 0x81, _, rest @ ..]
        | [DER_SEQUENCE, 0x82, _, _, rest @ ..] => Some(rest),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_of_secrets_and_of_their_copies_are_withheld() {
        let secret = ".env-prod .env_local .env~ .env2 #.env# prod.env.bak .npmrc .NPMRC~ _netrc \
                      .pypirc .git-credentials .envrc.local id_rsa.old .aws/credentials";
        for name in secret.split(' ') {
            assert!(by_name(&format!("a/{name}")).is_some(), "{name}");
        }
        for name in [".env-example", ".env_sample", ".environment", "credentials", "id_rsa.pub"] {
            assert!(by_name(&format!("a/{name}")).is_none(), "{name}");
        }
    }

    #[test]
    fn a_key_is_withheld_in_any_encoding_and_a_public_one_is_not() {
        let is_withheld = |bytes: &[u8]| by_content("a/file", bytes).is_some();
        for (label, is_private) in [("PRIVATE KEY", true), ("PUBLIC KEY", false)] {
            for bom in ["", "\u{feff}"] {
                let pem = format!("{bom}-----BEGIN {label}-----\r\n{}", "Ab1+".repeat(16));
                for order in [u16::to_le_bytes, u16::to_be_bytes] {
                    let bytes: Vec<_> = pem.encode_utf16().flat_map(order).collect();
                    assert_eq!(is_withheld(&bytes), is_private, "{pem}");
                }
            }
        }
        let starts: [(&str, &[u8], bool); 6] = [
            ("PKCS #8", b"\x30\x2e\x02\x01\x00\x30\x05\x06\x03\x2b\x65\x70", true),
            ("PKCS #1", b"\x30\x82\x04\xa4\x02\x01\x00\x02\x82\x01\x01", true),
            ("SEC 1", b"\x30\x77\x02\x01\x01\x04\x20", true),
            ("encrypted", b"\x30\x81\x9b\x30\x57\x06\x09\x2a\x86\x48\x86\xf7\x0d\x01\x05", true),
            ("public", b"\x30\x81\x9f\x30\x0d\x06\x09\x2a\x86\x48\x86\xf7\x0d\x01\x01", false),
            ("certificate", b"\x30\x82\x03\x0b\x30\x82\x01\xf3\xa0\x03\x02\x01\x02", false),
        ];
        for (form, start, is_private) in starts {
            assert_eq!(is_withheld(start), is_private, "{form}");
        }
    }
}
