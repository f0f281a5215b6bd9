//! Which host is offered which token.

use std::fmt;

use crate::{GitSource, Importer};

/// The tokens for private repositories. One is offered only to the host of the source that is being
/// read, so a repository that a marketplace names elsewhere gets none.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct GitTokens {
    /// A token, or `user:token`, for `host`.
    pub token: Option<String>,
    /// The host that `token` is for.
    pub host: Option<String>,
    /// Without a `host`, offers `token` to that of the source. Set it only where the token's owner
    /// chooses the sources. A sync over several hosts then offers the token to none.
    pub follows_source: bool,
    /// A token for github.com, where `token` does not apply.
    pub github: Option<String>,
}

impl GitTokens {
    fn for_host(&self, host: &str) -> Option<&str> {
        let is_meant =
            self.host.as_ref().map_or(self.follows_source, |meant| meant.to_lowercase() == host);
        match &self.token {
            Some(token) if is_meant => Some(token),
            _ if host == "github.com" => self.github.as_deref(),
            _ => None,
        }
    }
}

impl fmt::Debug for GitTokens {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("GitTokens").field("host", &self.host).finish_non_exhaustive()
    }
}

impl Importer {
    /// Offers the host of `source` the token that is meant for it. Call it after [`git`](Self::git).
    #[must_use]
    pub fn token_for(mut self, source: &str, tokens: &GitTokens) -> Self {
        if let Some(host) = host_of(source)
            && let Some(token) = tokens.for_host(&host)
        {
            self.git = self.git.token(&host, token);
        }
        self
    }
}

/// `None` for a folder.
pub(crate) fn host_of(source: &str) -> Option<String> {
    let source: GitSource = source.parse().ok()?;
    Some(source.host().to_owned()).filter(|host| !host.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_goes_only_to_the_host_that_it_is_for() {
        let mut tokens = GitTokens {
            token: Some("own".into()),
            github: Some("github".into()),
            ..GitTokens::default()
        };
        assert_eq!(tokens.for_host("git.example"), None);
        tokens.follows_source = true;
        assert_eq!(tokens.for_host("github.com"), Some("own"));
        tokens.host = Some("Git.Example".into());
        assert_eq!(tokens.for_host("git.example"), Some("own"));
        assert_eq!(tokens.for_host("github.com"), Some("github"));
        assert_eq!(tokens.for_host("other.example"), None);
    }
}
