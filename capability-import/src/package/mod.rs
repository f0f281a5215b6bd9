//! The Connect package: what a member installs so that their agent reaches this server.

use std::path::Path;
use std::{fs, io};

use serde_json::{Value, json};
use url::{Host, Url};

use crate::Upload;

const NAME: &str = "capability-connect";
const DESCRIPTION: &str = "Search and use your organization's skills, tools and APIs";
const SCHEMAS: &str = "https://agent-plugins.org/schemas/1.0.0";

/// An Agent Plugins 1.0.0 package with one server and one skill, and no credentials.
///
/// ```
/// use capability_import::ConnectPackage;
///
/// let files = ConnectPackage::new("https://agents.example/mcp")?.files();
/// let paths: Vec<_> = files.files().map(|(path, _)| path).collect();
/// assert_eq!(paths, ["mcp.json", "plugin.json", "skills/use-capabilities/SKILL.md"]);
/// # Ok::<(), capability_import::PackageError>(())
/// ```
#[derive(Debug, Clone)]
pub struct ConnectPackage {
    url: Url,
    claude: bool,
}

/// Why a URL cannot go into a package. No message repeats it, since it may hold a secret.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum PackageError {
    /// Not an absolute HTTP or HTTPS URL.
    #[error("the URL must be the server's whole address, such as https://agents.example/mcp")]
    InvalidUrl,
    /// Plain HTTP to another machine, which Agent Plugins forbids.
    #[error("the URL must use https://, unless its host is localhost or a loopback address")]
    PlainHttp,
    /// The URL has parts that could carry a credential to everyone who installs the package.
    #[error("the URL must have no user name, password, query or fragment: the package is public")]
    NotBare,
}

impl ConnectPackage {
    /// A package for the MCP endpoint at `url`.
    ///
    /// # Errors
    ///
    /// If clients would refuse the URL, or it could hold a credential.
    pub fn new(url: &str) -> Result<Self, PackageError> {
        let url: Url = url.parse().map_err(|_| PackageError::InvalidUrl)?;
        let is_loopback = match url.host().ok_or(PackageError::InvalidUrl)? {
            Host::Domain(name) => name == "localhost",
            Host::Ipv4(address) => address.is_loopback(),
            Host::Ipv6(address) => address.is_loopback(),
        };
        let has_login = !url.username().is_empty() || url.password().is_some();
        match url.scheme() {
            _ if has_login || url.query().or(url.fragment()).is_some() => {
                Err(PackageError::NotBare)
            }
            "http" if !is_loopback => Err(PackageError::PlainHttp),
            "http" | "https" => Ok(Self { url, claude: false }),
            _ => Err(PackageError::InvalidUrl),
        }
    }

    /// Adds Claude Code's manifests, so that the folder is also a plugin and a marketplace there.
    #[must_use]
    pub fn with_claude(self) -> Self {
        Self { claude: true, ..self }
    }

    /// The package's files.
    pub fn files(&self) -> Upload {
        let mut files = Upload::default();
        files.insert("skills/use-capabilities/SKILL.md", include_str!("skill.md"));
        let mut manifest = |path: &str, mut value: Value| {
            // The same bytes, whether or not the build keeps JSON keys in insertion order.
            value.sort_all_objects();
            files.insert(path, format!("{value:#}\n"));
        };
        let servers = |kind| json!({"capability": {"type": kind, "url": self.url.as_str()}});
        let plugin =
            json!({"name": NAME, "version": env!("CARGO_PKG_VERSION"), "description": DESCRIPTION});
        if self.claude {
            let entry = json!({"name": NAME, "source": "./", "description": DESCRIPTION});
            let marketplace =
                json!({"name": NAME, "owner": {"name": self.url.host_str()}, "plugins": [entry]});
            manifest(".claude-plugin/marketplace.json", marketplace);
            manifest(".claude-plugin/plugin.json", plugin.clone());
            manifest(".mcp.json", json!({"mcpServers": servers("http")}));
        }
        let mcp = json!({"mcpServers": servers("streamable-http")});
        for (name, mut value) in [("plugin", plugin), ("mcp", mcp)] {
            value["$schema"] = format!("{SCHEMAS}/{name}.schema.json").into();
            manifest(&format!("{name}.json"), value);
        }
        files
    }

    /// Writes the package into a folder, which is made if need be. Files of the same names are
    /// replaced, and others are left alone.
    ///
    /// # Errors
    ///
    /// If a file cannot be written.
    pub fn write_to(&self, folder: impl AsRef<Path>) -> io::Result<()> {
        self.files().files().try_for_each(|(path, bytes)| {
            let path = folder.as_ref().join(path);
            path.parent().map_or(Ok(()), fs::create_dir_all)?;
            fs::write(path, bytes)
        })
    }
}
