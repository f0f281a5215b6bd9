//! The pure core of capability: names, catalog, grants, ranking, payloads and the store trait.

mod digest;
mod id;
mod kind;
mod parsed;
pub mod store;
mod time;

pub use digest::{Digest, InvalidDigest};
pub use id::{
    CommitId, ConnectionId, InvalidId, MAX_ID_BYTES, MarketplaceId, MemberId, ObjectId, OrgId,
    PluginId, TeamId, TokenId,
};
pub use kind::{InvalidKind, Kind};
pub use time::{InvalidTimestamp, Timestamp};
