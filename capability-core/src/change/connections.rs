//! Changes to connections. All are for admins, and none contacts a server.

use super::Transaction;
use crate::text::{check_name, check_open_url};
use crate::{
    Auth, Conflict, Connection, ConnectionId, ConnectionSettings, Entity, Error, EventAction,
    Object, Target, ToolPolicy, url_secrets,
};

const MAX_SETTINGS_BYTES: usize = 32 << 10;

impl Transaction {
    /// Adds an enabled connection, bound to no plugin. For admins.
    ///
    /// A URL with a secret is refused: [mask](url_secrets::mask) it, and have the source that
    /// serves connections seal the whole one.
    pub fn add_connection(
        &mut self,
        name: &str,
        settings: ConnectionSettings,
    ) -> Result<ConnectionId, Error> {
        self.insert_connection(name, settings, true)
    }

    pub(crate) fn insert_connection(
        &mut self,
        name: &str,
        settings: ConnectionSettings,
        enabled: bool,
    ) -> Result<ConnectionId, Error> {
        self.who.require_admin()?;
        check_name("connection name", name)?;
        check_open_url("url", &settings.url)?;
        check_settings(&settings)?;
        if self.catalog.connections_named(name).next().is_some() {
            return Err(
                Conflict::AlreadyExists { what: Entity::Connection, name: name.into() }.into()
            );
        }
        let id = self.new_id("connection", ConnectionId::from_random);
        let (name, tools) = (name.to_owned(), ToolPolicy::default());
        self.log(EventAction::Add, format!("connection:{name}")).target(&id);
        self.put(Connection { id: id.clone(), name, enabled, settings, tools, epoch: 1 });
        Ok(id)
    }

    /// Replaces a connection's settings. A new URL ends its bindings. That, or another allowed
    /// server, ends its credentials and the values of its fixed headers. A new way of signing in
    /// ends its credentials. For admins.
    pub fn configure_connection(
        &mut self,
        id: &ConnectionId,
        mut settings: ConnectionSettings,
    ) -> Result<(), Error> {
        let mut connection = self.administered_connection(id)?;
        let old = &connection.settings;
        if settings.url == old.url {
            settings.url = url_secrets::mask(&old.url);
        }
        check_settings(&settings)?;
        if settings.url == url_secrets::mask(&old.url) {
            // A secret that format 1 kept in clear stays until it is sealed.
            settings.url.clone_from(&old.url);
        } else {
            // Only a new one: format 1 also stored URLs that a client must first repair.
            check_open_url("url", &settings.url)?;
            self.unbind(id);
        }
        connection.epoch = self.end_unfit_secrets(&connection, &settings);
        self.update_connection(EventAction::Configure, Connection { settings, ..connection });
        Ok(())
    }

    /// Deletes the secrets of a connection that are not good under new settings, and returns the
    /// epoch that goes with those.
    pub(crate) fn end_unfit_secrets(
        &mut self,
        connection: &Connection,
        new: &ConnectionSettings,
    ) -> u32 {
        let old = &connection.settings;
        if url_secrets::mask(&new.url) != url_secrets::mask(&old.url) {
            self.stale_cells.push(connection.url_prefix());
        }
        for name in old.headers.iter().filter(|name| !new.keeps_header_of(old, name)) {
            self.stale_cells.push(connection.header_prefix(name));
        }
        if new.keeps_credentials_of(old) {
            return connection.epoch;
        }
        self.stale_cells.push(Connection::secrets_prefix(&connection.id));
        connection.epoch.wrapping_add(1)
    }

    /// Takes the secrets out of a URL that format 1 stored, once they are sealed. For admins.
    pub(crate) fn mask_connection_url(&mut self, id: &ConnectionId) -> Result<(), Error> {
        let connection = self.administered_connection(id)?;
        self.update_connection(EventAction::Seal, connection.masked());
        Ok(())
    }

    /// Enables a connection, binds the active `mcp` objects that declare its URL today, and returns
    /// them. Their viewers then reach it, unless it has a
    /// [shared credential](ConnectionSettings::shares_credential). For admins.
    pub fn enable_connection(&mut self, id: &ConnectionId) -> Result<Vec<Object>, Error> {
        let connection = self.administered_connection(id)?;
        let url = url_secrets::mask(&connection.settings.url);
        let declaring = self.catalog.servers().filter(|server| {
            server.url().is_some_and(|declared| url_secrets::mask(declared) == url)
                && self.catalog.active_plugin_of(server).is_some()
        });
        let bound: Vec<_> =
            declaring.map(|server| server.clone().with_binding(Some(id.clone()))).collect();
        for server in &bound {
            if self.put(server.clone()) {
                self.log(
                    EventAction::Bind,
                    format!("{} connection:{}", server.name(), connection.name),
                )
                .target(&server.id)
                .target(id);
            }
        }
        self.update_connection(EventAction::Enable, Connection { enabled: true, ..connection });
        Ok(bound)
    }

    /// Stops all traffic to a connection, keeping its grants, bindings and credentials. For admins.
    pub fn disable_connection(&mut self, id: &ConnectionId) -> Result<(), Error> {
        let connection = self.administered_connection(id)?;
        self.update_connection(EventAction::Disable, Connection { enabled: false, ..connection });
        Ok(())
    }

    /// Replaces the decisions about a connection's tools. For admins.
    pub fn set_tool_policy(&mut self, id: &ConnectionId, tools: ToolPolicy) -> Result<(), Error> {
        let connection = self.administered_connection(id)?;
        let mut named =
            tools.allowed.iter().flatten().chain(&tools.blocked).chain(&tools.read_only);
        named.try_for_each(|tool| check_name("tool", tool))?;
        self.update_connection(EventAction::SetTools, Connection { tools, ..connection });
        Ok(())
    }

    /// Removes a connection with its grants, bindings and credentials. For admins.
    pub fn remove_connection(&mut self, id: &ConnectionId) -> Result<(), Error> {
        let connection = self.administered_connection(id)?;
        self.unbind(id);
        self.delete_grants(|_, target| target.connection() == Some(id));
        self.stale_cells.push(Connection::secrets_prefix(id));
        self.stale_cells.push(Connection::waiting_tools_prefix(id));
        self.stale_cells.push(connection.url_prefix());
        if self.catalog.tool_pins(id).is_some() {
            self.delete("pins", id.as_str());
        }
        self.erase_words_of_tools(id);
        self.delete("connection", id.as_str());
        self.log(EventAction::Remove, format!("connection:{}", connection.name)).target(id);
        Ok(())
    }

    fn unbind(&mut self, id: &ConnectionId) {
        for server in self.catalog.servers_bound_to(id).cloned().collect::<Vec<_>>() {
            self.put(server.with_binding(None));
        }
    }

    fn update_connection(&mut self, action: EventAction, connection: Connection) {
        let target = Target::from(&connection.id);
        if self.put(connection) {
            self.log_target(action, &target);
        }
    }

    pub(super) fn administered_connection(&self, id: &ConnectionId) -> Result<Connection, Error> {
        let target = self.administered(id)?;
        self.catalog.connection(id).cloned().ok_or_else(|| target.not_found())
    }
}

/// Messages never repeat the URL, which may hold a secret.
fn check_settings(settings: &ConnectionSettings) -> Result<(), Error> {
    if crate::json::to_text(settings).len() > MAX_SETTINGS_BYTES {
        return Err(Error::invalid(
            "settings",
            format!("they are larger than {MAX_SETTINGS_BYTES} bytes"),
        ));
    }
    if !url_secrets::in_clear(&settings.url).is_empty() {
        Err(Error::invalid("url", "it holds a secret; mask it, and store the URL sealed"))
    } else if settings.per_member && settings.auth == Auth::None {
        Err(Error::invalid("auth", "per-member credentials need api-key or oauth"))
    } else {
        settings.check_options()
    }
}
