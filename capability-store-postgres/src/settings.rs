//! Reads libpq's parameters from a URL and the `PG*` variables.
//!
//! sqlx passes over those that it does not know, and over `sslrootcert` in most modes. Here each one
//! has libpq's effect, or is refused by name.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::PathBuf;

use capability_core::store::StoreError;
use sqlx::ConnectOptions;
use sqlx::postgres::{PgConnectOptions, PgSslMode};
use url::Url;

use crate::error::{Result, from_driver};

/// Those that have an effect, each with its variable.
const APPLIED: &[(&str, &str)] = &[
    ("application_name", "PGAPPNAME"),
    ("connect_timeout", "PGCONNECT_TIMEOUT"),
    ("dbname", "PGDATABASE"),
    ("fallback_application_name", ""),
    ("host", "PGHOST"),
    ("hostaddr", "PGHOSTADDR"),
    ("options", "PGOPTIONS"),
    ("password", ""),
    ("port", "PGPORT"),
    ("sslcert", "PGSSLCERT"),
    ("sslkey", "PGSSLKEY"),
    ("sslmode", "PGSSLMODE"),
    ("sslrootcert", "PGSSLROOTCERT"),
    ("statement-cache-capacity", ""),
    ("user", "PGUSER"),
];

/// Those that are taken only with the values that ask for what the store does anyway.
const LIMITED: &[(&str, &str, &[&str])] = &[
    ("channel_binding", "PGCHANNELBINDING", &["disable", "prefer"]),
    ("client_encoding", "", &["UTF8", "UTF-8", "utf8", "utf-8"]),
    ("gssencmode", "PGGSSENCMODE", &["disable", "prefer"]),
    ("load_balance_hosts", "PGLOADBALANCEHOSTS", &["disable"]),
    ("require_auth", "PGREQUIREAUTH", &[]),
    ("requirepeer", "PGREQUIREPEER", &[]),
    ("requiressl", "PGREQUIRESSL", &["0"]),
    ("service", "PGSERVICE", &[]),
    ("ssl_max_protocol_version", "PGSSLMAXPROTOCOLVERSION", &["TLSv1.3"]),
    ("ssl_min_protocol_version", "PGSSLMINPROTOCOLVERSION", &["TLSv1", "TLSv1.1", "TLSv1.2"]),
    ("sslcertmode", "PGSSLCERTMODE", &["allow"]),
    ("sslcompression", "", &["0"]),
    ("sslcrl", "PGSSLCRL", &[]),
    ("sslcrldir", "PGSSLCRLDIR", &[]),
    ("sslnegotiation", "PGSSLNEGOTIATION", &["postgres"]),
    ("sslsni", "PGSSLSNI", &["1"]),
    ("target_session_attrs", "PGTARGETSESSIONATTRS", &["any", "primary", "read-write"]),
];

/// What a URL asks for.
pub(crate) struct Settings {
    pub(crate) server: PgConnectOptions,
    /// `None` where sqlx's own TLS does what was asked.
    pub(crate) tls: Option<Tls>,
    pub(crate) connect_seconds: Option<u64>,
    pub(crate) must_be_writable: bool,
}

/// A connection that trusts only the given authorities.
pub(crate) struct Tls {
    /// A PEM text or its path, or `system`.
    pub(crate) roots: String,
    pub(crate) checks_name: bool,
    /// A certificate and its key, each a PEM text or its path.
    pub(crate) identity: Option<(String, String)>,
    /// Where to connect, in place of the host's own address.
    pub(crate) address: Option<String>,
}

pub(crate) fn invalid(problem: impl Display) -> StoreError {
    StoreError::unavailable(format!("the PostgreSQL URL is not valid: {problem}"))
}

impl Settings {
    pub(crate) fn of(url: &str) -> Result<Self> {
        let mut url: Url = url.parse().map_err(invalid)?;
        if !matches!(url.scheme(), "postgres" | "postgresql") {
            return Err(invalid("it must start with postgres://"));
        }
        let parameters = parameters(&url)?;
        let get = |name: &str| parameters.get(name).map(String::as_str);

        // sqlx would log the others, with their values.
        let for_sqlx = |name: &str| {
            !LIMITED.iter().any(|(limited, ..)| *limited == name)
                && !matches!(name, "connect_timeout" | "fallback_application_name")
        };
        let pairs: Vec<_> =
            url.query_pairs().into_owned().filter(|(name, _)| for_sqlx(name)).collect();
        url.query_pairs_mut().clear().extend_pairs(pairs);
        let mut server = PgConnectOptions::from_url(&url).map_err(from_driver)?;
        if server.get_host().contains(',') {
            return Err(invalid(
                "`host` names several servers; name the primary, or a proxy for it",
            ));
        }
        if let (None, Some(name)) = (get("application_name"), get("fallback_application_name")) {
            server = server.application_name(name);
        }

        let is_local = server.get_socket().is_some() || server.get_host().starts_with('/');
        let tls = if is_local { None } else { Tls::of(&parameters)? };
        if is_local {
            server = server.ssl_mode(PgSslMode::Disable);
        }
        let seconds = get("connect_timeout").map(str::parse::<i64>).transpose();
        let seconds = seconds.map_err(|_| invalid("`connect_timeout` is a number of seconds"))?;
        Ok(Self {
            server,
            tls,
            connect_seconds: seconds.filter(|seconds| *seconds > 0).map(i64::unsigned_abs),
            must_be_writable: get("target_session_attrs") == Some("read-write"),
        })
    }
}

/// By libpq's names. The URL comes before the variables. Errors never repeat a value.
fn parameters(url: &Url) -> Result<BTreeMap<String, String>> {
    let mut all = BTreeMap::new();
    let limited = LIMITED.iter().map(|(name, variable, _)| (*name, *variable));
    let known: BTreeMap<_, _> = APPLIED.iter().copied().chain(limited).collect();
    for (name, variable) in known.iter().filter(|(_, variable)| !variable.is_empty()) {
        if let Ok(value) = std::env::var(variable) {
            all.insert((*name).to_owned(), value);
        }
    }
    for (name, value) in url.query_pairs() {
        let name = match &*name {
            "ssl-mode" => "sslmode",
            "ssl-root-cert" | "ssl-ca" => "sslrootcert",
            "ssl-cert" => "sslcert",
            "ssl-key" => "sslkey",
            name if name.starts_with("options[") && name.ends_with(']') => "options",
            name if known.contains_key(name) => name,
            name => return Err(invalid(format!("{name:?} is not supported; leave it out"))),
        };
        all.insert(name.to_owned(), value.into_owned());
    }
    all.retain(|_, value| !value.is_empty());
    for (name, variable, taken) in LIMITED {
        if all.get(*name).is_some_and(|value| !taken.contains(&value.as_str())) {
            let from_url = url.query_pairs().any(|(given, _)| given == *name);
            let name = if from_url { name } else { variable };
            return Err(invalid(match taken {
                [] => format!("`{name}` is not supported; leave it out"),
                _ => format!("`{name}` is supported only as {}", taken.join(" or ")),
            }));
        }
    }
    Ok(all)
}

impl Tls {
    fn of(parameters: &BTreeMap<String, String>) -> Result<Option<Self>> {
        let get = |name: &str| parameters.get(name).cloned();
        let named = get("sslrootcert");
        let is_system = named.as_deref() == Some("system");
        let mode = match get("sslmode") {
            Some(mode) => mode.parse().map_err(|_| invalid("`sslmode` has no such value"))?,
            None if is_system => PgSslMode::VerifyFull,
            None => PgSslMode::Prefer,
        };
        let checks_name = matches!(mode, PgSslMode::VerifyFull);
        if is_system && !checks_name {
            return Err(invalid("`sslrootcert=system` needs `sslmode=verify-full`"));
        }
        let roots = match mode {
            PgSslMode::Allow | PgSslMode::Prefer if named.is_some() => {
                return Err(invalid(
                    "`sslrootcert` protects nothing without `sslmode=require` or a stricter mode",
                ));
            }
            PgSslMode::Disable | PgSslMode::Allow | PgSslMode::Prefer => return Ok(None),
            _ => named.or_else(default_roots),
        };
        let Some(roots) = roots else {
            if matches!(mode, PgSslMode::VerifyCa) {
                return Err(invalid(
                    "`sslmode=verify-ca` needs `sslrootcert`, or any public certificate would pass",
                ));
            }
            return Ok(None);
        };
        let identity = match (get("sslcert"), get("sslkey")) {
            (Some(certificate), Some(key)) => Some((certificate, key)),
            (None, None) => None,
            _ => return Err(invalid("`sslcert` and `sslkey` go together")),
        };
        Ok(Some(Self { roots, checks_name, identity, address: get("hostaddr") }))
    }
}

fn default_roots() -> Option<String> {
    let file: PathBuf = std::env::home_dir()?.join(".postgresql/root.crt");
    file.to_str().filter(|_| file.exists()).map(str::to_owned)
}
