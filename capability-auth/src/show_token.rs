//! Showing a new API token once, so that none is left that nobody has seen.

use capability_rail::admin::Admin;
use capability_rail::{Error, MemberId};
use serde::ser::{Serialize, SerializeStruct, Serializer};

use crate::ApiToken;

impl ApiToken {
    /// Makes a token and passes it to `show`. If that fails, the token is revoked. For admins.
    pub async fn create_and_show<E: From<Error>>(
        admin: &Admin,
        member: impl Into<MemberId>,
        show: impl FnOnce(&Self) -> Result<(), E>,
    ) -> Result<Self, E> {
        let token = Self::create(admin.library(), admin.caller(), member).await?;
        if let Err(error) = show(&token) {
            admin.revoke_token(token.id().as_str()).await?;
            return Err(error);
        }
        Ok(token)
    }

    /// Calls `show` with the token that is owed after [`Admin::create_first_admin`], or with `None`.
    /// If that fails, the token is revoked and is owed again. For the operator.
    pub async fn show_first<E: From<Error>>(
        operator: &Admin,
        show: impl FnOnce(Option<&Self>) -> Result<(), E>,
    ) -> Result<(), E> {
        if !operator.claim_first_token().await? {
            return show(None);
        }
        let shown = Self::create_and_show(operator, Admin::FIRST_ADMIN, |token| show(Some(token)));
        if let Err(error) = shown.await {
            operator.owe_first_token().await?;
            return Err(error);
        }
        Ok(())
    }
}

/// `{"id": ..., "token": ...}`, with the secret: the answer to whoever asked for the token.
impl Serialize for ApiToken {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut fields = serializer.serialize_struct("ApiToken", 2)?;
        fields.serialize_field("id", self.id())?;
        fields.serialize_field("token", self.secret())?;
        fields.end()
    }
}
