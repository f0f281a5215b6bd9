//! Why a connection cannot be used, and what this caller can do about it.

use capability_rail::{
    Action, ActionType, Auth, Connection, Failure, FailureCode, Match, Name, Principal, Readiness,
    Status,
};

use super::Shared;
use super::secrets::now;
use super::standing::Standing;
use super::upstream::Fault;
use crate::NetworkError;

/// What stands for the tool in the name of a connection's status.
pub(super) const STATUS_TOOL: &str = "*";

#[derive(Debug, Clone, thiserror::Error)]
pub(super) enum Trouble {
    #[error("it is not enabled")]
    NotEnabled,
    #[error("no credential is stored for it")]
    NoCredential,
    #[error("the secret in its URL is not stored, or cannot be decrypted")]
    NoUrlSecret,
    #[error("{0}")]
    Unreadable(String),
    #[error("it has not listed its tools yet")]
    Slow,
    #[error(transparent)]
    Fault(#[from] Fault),
}

/// A trouble, as one caller is told of it.
pub(super) struct Report {
    pub(super) status: Status,
    pub(super) message: String,
    hint: &'static str,
    /// Only if the caller can take it.
    action: Option<Action>,
    blocked: bool,
}

impl Shared {
    pub(super) fn report(
        &self,
        who: &Principal,
        connection: &Connection,
        trouble: &Trouble,
    ) -> Report {
        let settings = &connection.settings;
        let can_connect = if settings.per_member { who.member.is_some() } else { who.admin };
        let status = match trouble {
            Trouble::NotEnabled | Trouble::NoUrlSecret => Status::NeedsAdminSetup,
            Trouble::NoCredential if settings.per_member || who.admin => Status::NeedsConnection,
            Trouble::NoCredential => Status::NeedsAdminSetup,
            Trouble::Fault(Fault::Unauthorized | Fault::Scope(_))
                if settings.auth == Auth::None =>
            {
                Status::NeedsAdminSetup
            }
            Trouble::Fault(Fault::Unauthorized | Fault::Scope(_)) | Trouble::Unreadable(_) => {
                Status::Reconnect
            }
            Trouble::Fault(_) | Trouble::Slow => Status::ConnectionFailed,
        };
        let step = match status {
            Status::NeedsConnection if can_connect => Some((ActionType::Connect, "Connect")),
            Status::Reconnect if can_connect => Some((ActionType::Reconnect, "Reconnect")),
            Status::NeedsAdminSetup if who.admin => Some((ActionType::SetupConnection, "Set up")),
            _ => None,
        };
        let action = step.map(|(kind, verb)| {
            let page = self.connect_page.as_ref().filter(|_| kind != ActionType::SetupConnection);
            let url = page.map(|page| page(&who.org, &connection.id));
            Action::new(kind, format!("{verb} {}", connection.name), url)
        });
        let hint = match status {
            Status::NeedsConnection if !can_connect => {
                "Each member connects this server for themselves. Act as a member to use it."
            }
            Status::Reconnect if !can_connect => {
                "The shared sign-in to this server no longer works. Ask an admin to reconnect it."
            }
            status => status.hint(),
        };
        let cause = match trouble {
            Trouble::Fault(Fault::Unauthorized)
                if settings.auth == Auth::None && !settings.shares_credential() =>
            {
                "the server wants a credential, and it is set up with none".into()
            }
            trouble => trouble.to_string(),
        };
        let blocked = matches!(
            trouble,
            Trouble::Fault(Fault::Network(
                NetworkError::PlainHttp
                    | NetworkError::PrivateAddress
                    | NetworkError::ReservedAddress
            ))
        );
        let message = format!("Connection {:?} is unavailable: {cause}.", connection.name);
        Report { status, message, hint, action, blocked }
    }

    /// Whether the caller is connected, as far as is known without asking the server. One that is
    /// down for now still counts as connected.
    pub(super) fn readiness(&self, who: &Principal, standing: &Standing) -> Readiness {
        let Standing { holder, credential } = standing;
        let trouble = match credential {
            Err(trouble) => Some(trouble.clone()),
            Ok(Some(credential)) if credential.is_dead(now()) => Some(Fault::Unauthorized.into()),
            Ok(credential) => {
                let slot = self.cache.peek(holder, credential.as_ref());
                slot.and_then(|slot| slot.state().fault).map(Trouble::from)
            }
        };
        match trouble.map(|trouble| self.report(who, &holder.connection, &trouble)) {
            Some(Report { status, action, .. }) if status != Status::ConnectionFailed => {
                Readiness::new(status, action)
            }
            _ => Status::ConnectionAvailable.into(),
        }
    }
}

impl Report {
    pub(super) fn available(connection: &Connection) -> Self {
        let status = Status::ConnectionAvailable;
        let message = format!("Connection {:?} is available.", connection.name);
        Self { status, message, hint: status.hint(), action: None, blocked: false }
    }

    /// The row that stands in for a connection's tools.
    pub(super) fn row(&self, connection: &Connection) -> Match {
        let Connection { id, name, settings, .. } = connection;
        let mut row = Match::new(
            Name::Tool(id.clone(), STATUS_TOOL.into()),
            "MCP",
            format!("mcp://{name}/{STATUS_TOOL}"),
            &format!("[{name}] {} {}", self.message, settings.description),
        );
        row.kind = Some("connection_status".into());
        row.title = Some(name.clone());
        row.status = Some(self.status);
        row.hint = Some(self.hint.into());
        row.action = Some(self.action());
        row
    }

    /// The same status, as the result of executing that row.
    pub(super) fn to_json(&self, connection: &Connection) -> serde_json::Value {
        serde_json::json!({
            "name": Name::Tool(connection.id.clone(), STATUS_TOOL.into()),
            "kind": "connection_status",
            "connection": connection.name,
            "status": self.status,
            "message": self.message,
            "hint": self.hint,
            "action": self.action(),
        })
    }

    pub(super) fn into_failure(self) -> Failure {
        match self.status {
            _ if self.blocked => Failure::new(FailureCode::PolicyBlocked, self.message),
            Status::ConnectionFailed => Failure::new(FailureCode::ConnectionFailed, self.message),
            _ => Failure::new(FailureCode::NeedsConnection, &self.message)
                .with_hint(self.hint)
                .with_action(self.action()),
        }
    }

    fn action(&self) -> Action {
        let label = if self.status.is_usable() { "Nothing to do" } else { "Tell an admin" };
        self.action.clone().unwrap_or_else(|| Action::new(ActionType::None, label, None))
    }
}
