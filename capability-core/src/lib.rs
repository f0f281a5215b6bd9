//! The pure core of capability: names, the catalog and its changes, the grant cascade, ranking,
//! instructional payloads and the [`store`] trait.
//!
//! Nothing here does I/O or reads a clock or a random source: ids and times are arguments. Servers
//! use it through `capability-rail`, which re-exports it; depend on it directly to write a store.
//!
//! A [`Catalog`] is an organization at one commit. A [`Transaction`] changes one, a [`Reader`] shows
//! one caller's part of it, and [`Catalog::access`] decides who may do what, with its reason:
//!
//! ```
//! use capability_core::*;
//!
//! let mut catalog = Catalog::default();
//! let admin = Caller::operator("acme").resolve(&catalog)?;
//! let mut tx = Transaction::begin(None, catalog.clone(), admin, Timestamp::default(), Digest::of("seed"))?;
//! let plugin = tx.add_plugin("writing", "Help with prose")?;
//! let skill = tx.publish(&plugin, &Draft::skill("---\nname: proofread\n---\nFix the typos."))?;
//! tx.grant(Subject::team("docs"), &plugin, Role::Viewer)?;
//! catalog = tx.catalog().clone();
//!
//! let ada = Caller::asserted("acme", "ada", ["docs"], false).resolve(&catalog)?;
//! let access = catalog.access(&ada, &Target::from(skill.id()));
//! assert_eq!(access.and_then(|it| it.grant).map(|it| it.subject), Some(Subject::team("docs")));
//! # Ok::<(), Error>(())
//! ```

mod access;
mod actor;
mod caller;
mod catalog;
mod change;
mod digest;
mod draft;
mod encoding;
mod error;
mod export;
mod extensions;
mod files;
mod front_matter;
mod holder;
mod host_access;
mod id;
mod impact;
pub mod import;
#[doc(hidden)]
pub mod internal;
mod json;
mod json_limit;
mod kind;
mod likeness;
mod model;
mod name;
#[cfg(feature = "network")]
mod network;
mod parsed;
mod payload;
mod person;
mod read;
pub mod review;
mod schema;
pub mod search;
mod settings;
pub mod store;
mod text;
mod time;
mod uid;
pub mod url_secrets;
mod web_url;
mod wire;

pub use access::Access;
pub(crate) use access::Granted;
pub use actor::{Actor, Via};
pub use caller::{Caller, IntoTeams, Principal};
pub use catalog::{Catalog, FORMAT};
pub use change::{
    ConnectionChange, Event, EventAction, LoggedCommit, Purge, PurgeReport, PurgedVersion,
    RecordChange, RemainingCopy, Transaction,
};
pub use digest::{Digest, InvalidDigest};
pub use draft::Draft;
pub use error::Rejection;
pub use error::{Conflict, Entity, Error, Permission};
pub use export::{Export, Finding, Repair, RestoreChange, RestoreEffect, RestoreReport};
pub use files::{FileList, StoredFile};
pub use front_matter::{FrontMatter, FrontMatterProblem};
pub use id::ProposalId;
pub use id::{
    CommitId, ConnectionId, InvalidId, MAX_ID_BYTES, MarketplaceId, MemberId, ObjectId, OrgId,
    PluginId, TeamId, TokenId,
};
pub use impact::{Affected, Impact};
pub use json_limit::{JsonLimit, JsonTooLarge};
pub use kind::{InvalidKind, Kind};
pub use likeness::{is_invisible, same_name, spelled};
pub(crate) use model::Rejected;
pub use model::{
    Audience, Auth, CapabilityAudience, Connection, ConnectionEdit, ConnectionSettings, Content,
    Grant, HostManifest, HostTarget, KeyPlace, Marketplace, Member, MemberEdit, OAuthResource,
    OAuthSettings, Object, Origin, Overrides, Plugin, Role, SkippedServer, Subject, Target, Team,
    Token, ToolPolicy, Transport, Version,
};
pub use model::{Cause, PluginTexts, Proposal, Proposed, ToolDefinition, ToolPins};
pub(crate) use model::{Cleanup, HostChoice, ImportSource};
pub use model::{Membership, TokenOptions, TokenPurpose};
pub use model::{WordState, Words};
pub use name::{InvalidName, Name};
pub use payload::{Bundle, FilePayload, LinkedCapability, Payload, Requirement};
pub use person::Person;
pub use read::{Explanation, Page, Paging, Reader, Refusal, RemainingAccess};
pub use read::{MemberFilter, TeamFilter, TokenFilter};
pub use settings::Settings;
pub use time::{InvalidTimestamp, Timestamp};
pub use uid::{InvalidUid, Uid};
pub use wire::{
    Action, ActionType, ExecuteRequest, Execution, Failure, FailureCode, Match, Placement,
    PluginSummary, Readiness, SearchRequest, SearchResult, SearchType, Status,
};
