//! Previewing and applying what an importer read.

use capability_core::import::{Package, Plan};
use capability_core::{Caller, Digest, Error};

use super::Library;

impl Library {
    /// What [`import`](Self::import) would do. It writes nothing. For admins.
    pub async fn preview_import(&self, caller: &Caller, package: &Package) -> Result<Plan, Error> {
        self.view(caller).await?.read().preview_import(package)
    }

    /// Applies a package from `capability-import` in one commit, and makes no grant. For admins.
    ///
    /// # Errors
    ///
    /// [`Error::Conflict`] if a preview's digest is `expected`, and the source or the plugins that
    /// it affects have changed since.
    pub async fn import(
        &self,
        caller: &Caller,
        package: &Package,
        expected: Option<Digest>,
    ) -> Result<Plan, Error> {
        self.write(caller, |tx| tx.import(package, expected)).await
    }
}
