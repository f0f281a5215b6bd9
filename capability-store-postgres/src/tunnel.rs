//! TLS for a server whose certificate must come from the given authorities.
//!
//! sqlx adds the public authorities to any that it is given, and takes no TLS settings or stream from
//! outside. So it speaks in the clear to a socket that only this process may use, and each of its
//! connections is carried on from there.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use capability_core::store::StoreError;
use sqlx::postgres::{PgConnectOptions, PgSslMode};
use tempfile::TempDir;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpStream, UnixListener, UnixStream};
use tokio::task::JoinHandle;
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;
use tokio_rustls::rustls::pki_types::ServerName;

use crate::error::{Result, UNREACHABLE};
use crate::settings::{Tls, invalid};

/// The message that asks a server for TLS: its length, and the code 80877103.
const SSL_REQUEST: [u8; 8] = [0, 0, 0, 8, 4, 210, 22, 47];
const BUFFER_BYTES: usize = 64 << 10;

/// Takes connections until it is dropped.
pub(crate) struct Tunnel {
    accepting: JoinHandle<()>,
    _folder: Option<TempDir>,
}

struct Server {
    address: String,
    port: u16,
    name: ServerName<'static>,
    connector: TlsConnector,
    timeout: Duration,
}

impl Tunnel {
    /// Returns it with the options that lead through it.
    pub(crate) fn open(
        options: PgConnectOptions,
        tls: &Tls,
        timeout: Duration,
    ) -> Result<(Self, PgConnectOptions)> {
        let host = options.get_host().trim_matches(['[', ']']).to_owned();
        let server = Server {
            address: tls.address.clone().unwrap_or_else(|| host.clone()),
            port: options.get_port(),
            name: host.try_into().map_err(|_| invalid("`host` is not a host name"))?,
            connector: Arc::new(crate::trust::client_config(tls)?).into(),
            timeout,
        };
        let failed = |cause| {
            StoreError::unavailable(format!("cannot open a socket for PostgreSQL's TLS: {cause}"))
        };
        let (path, folder) = socket_folder().map_err(failed)?;
        let listener =
            UnixListener::bind(path.join(format!(".s.PGSQL.{}", server.port))).map_err(failed)?;
        let accepting = tokio::spawn(accept(listener, Arc::new(server)));
        Ok((Self { accepting, _folder: folder }, options.socket(path).ssl_mode(PgSslMode::Disable)))
    }
}

impl Drop for Tunnel {
    fn drop(&mut self) {
        self.accepting.abort();
    }
}

/// Linux has sockets outside the file system, so a container needs no folder that it may write.
fn socket_folder() -> io::Result<(PathBuf, Option<TempDir>)> {
    if cfg!(target_os = "linux") {
        let random = getrandom::u64().map_err(io::Error::other)?;
        return Ok((format!("\0capability-{random:x}").into(), None));
    }
    let folder = tempfile::tempdir()?;
    Ok((folder.path().to_owned(), Some(folder)))
}

async fn accept(listener: UnixListener, server: Arc<Server>) {
    loop {
        let Ok((local, _)) = listener.accept().await else {
            // Out of file descriptors, most likely.
            tokio::time::sleep(Duration::from_millis(100)).await;
            continue;
        };
        // Another process could otherwise sign in with this one's client certificate.
        let peer = local.peer_cred().ok().and_then(|peer| peer.pid());
        if peer == Some(std::process::id().cast_signed()) {
            tokio::spawn(carry(local, server.clone()));
        }
    }
}

async fn carry(mut local: UnixStream, server: Arc<Server>) -> io::Result<()> {
    match tokio::time::timeout(server.timeout, server.connect()).await? {
        Ok(mut remote) => {
            tokio::io::copy_bidirectional_with_sizes(
                &mut local,
                &mut remote,
                BUFFER_BYTES,
                BUFFER_BYTES,
            )
            .await?;
        }
        Err(cause) => {
            // The protocol's ErrorResponse, so that sqlx reports the cause.
            let fields = format!("SFATAL\0C{UNREACHABLE}\0M{cause}\0\0");
            let length = (fields.len() as u32 + 4).to_be_bytes();
            local.write_all(&[&b"E"[..], &length, fields.as_bytes()].concat()).await?;
            tokio::io::copy(&mut local, &mut tokio::io::sink()).await?;
        }
    }
    Ok(())
}

impl Server {
    async fn connect(&self) -> io::Result<TlsStream<TcpStream>> {
        let mut stream = TcpStream::connect((self.address.as_str(), self.port)).await?;
        stream.set_nodelay(true)?;
        stream.write_all(&SSL_REQUEST).await?;
        if stream.read_u8().await? != b'S' {
            return Err(io::Error::other(
                "the server does not offer TLS, which `sslmode` requires",
            ));
        }
        let handshake = self.connector.connect(self.name.clone(), stream).await;
        handshake.map_err(|cause| {
            io::Error::other(format!("{cause}; check `sslrootcert` and the host's name"))
        })
    }
}
