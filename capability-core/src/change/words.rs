//! Learning words for capabilities, undoing that, and editing them by hand.

use std::collections::BTreeSet;

use super::Transaction;
use crate::search::{WordsByName, stem_of, stemmed_words};
use crate::{
    Catalog, ConnectionId, Entity, Error, EventAction, MAX_ID_BYTES, Name, WordState, Words,
};

/// A name is its record's key.
const MAX_NAME_BYTES: usize = 2 * MAX_ID_BYTES;

impl Catalog {
    /// The learned and added words of one capability.
    pub fn words_of(&self, name: &str) -> Option<&Words> {
        self.words.get(name).map(AsRef::as_ref)
    }

    /// Those of every capability that has any, by name.
    pub fn words(&self) -> impl Iterator<Item = &Words> {
        self.words.values().map(AsRef::as_ref)
    }

    /// The candidates that [`Transaction::learn_words`] would learn: those that are new to a
    /// capability that still exists, as far as it has room. `again` includes undone words.
    pub fn learnable_words(&self, candidates: &WordsByName, again: bool) -> WordsByName {
        let mut learnable = WordsByName::new();
        for (name, words) in candidates {
            let Some(text) = self.known_text_of(name) else { continue };
            let mut known: BTreeSet<u64> =
                stemmed_words(&text).into_iter().map(|(stem, _)| stem).collect();
            let mut room = Words::MAX;
            if let Some(stored) = self.words_of(name) {
                let settled = stored.whose_state(|state| !again || state != WordState::Undone);
                known.extend(settled.map(stem_of));
                room = room.saturating_sub(stored.learned().count());
            }
            let new = words.iter().filter(|word| known.insert(stem_of(word)));
            let new: Vec<String> = new.take(room).cloned().collect();
            if !new.is_empty() {
                learnable.insert(name.clone(), new);
            }
        }
        learnable
    }

    /// What the catalog knows of a capability's title and description; `None` if it is gone or
    /// purged, or the text is no capability's name.
    fn known_text_of(&self, name: &str) -> Option<String> {
        if name.len() > MAX_NAME_BYTES || name.contains(char::is_control) {
            return None;
        }
        let Ok(parsed) = name.parse::<Name>() else {
            let (prefix, rest) = name.split_once(':')?;
            let is_of_added_source = !matches!(prefix, "plugin" | "mcp" | "host" | "skill");
            return is_of_added_source.then(|| rest.to_owned());
        };
        match parsed {
            Name::Object(plugin, id) => {
                let object = self.object(&id)?;
                let exists = object.plugin == plugin && object.content.is_some();
                exists.then(|| format!("{} {}", object.title(), object.description()))
            }
            Name::Tool(connection, tool) => self.connection(&connection).map(|_| tool),
            Name::HostSkill(title) | Name::Hosted(_, title) | Name::Operation(title) => Some(title),
        }
    }

    fn last_learning_run(&self) -> Option<u64> {
        let states = self.words().flat_map(|words| words.words.values());
        let runs = states.filter_map(|state| match state {
            WordState::Learned(run) => Some(*run),
            _ => None,
        });
        runs.max()
    }
}

impl Transaction {
    /// Learns the [learnable](Catalog::learnable_words) candidates as one run, and returns them.
    ///
    /// # Errors
    ///
    /// [`Error::Forbidden`] unless the caller is an admin.
    pub fn learn_words(
        &mut self,
        candidates: &WordsByName,
        again: bool,
    ) -> Result<WordsByName, Error> {
        self.who.require_admin()?;
        let learned = self.catalog.learnable_words(candidates, again);
        let run = self.catalog.last_learning_run().map_or(1, |last| last.saturating_add(1));
        for (name, words) in &learned {
            self.put(self.words_with(name, words, WordState::Learned(run)));
        }
        if !learned.is_empty() {
            self.log(EventAction::Add, "learned words");
        }
        Ok(learned)
    }

    /// Takes back the words of the last run that still has any, and returns them.
    ///
    /// # Errors
    ///
    /// [`Error::Forbidden`] unless the caller is an admin.
    pub fn undo_learning(&mut self) -> Result<WordsByName, Error> {
        self.who.require_admin()?;
        let mut undone = WordsByName::new();
        let Some(run) = self.catalog.last_learning_run() else { return Ok(undone) };
        for stored in self.catalog.words() {
            let of_run = stored.whose_state(|state| state == WordState::Learned(run));
            let of_run: Vec<String> = of_run.map(str::to_owned).collect();
            if !of_run.is_empty() {
                undone.insert(stored.name.clone(), of_run);
            }
        }
        for (name, words) in &undone {
            self.put(self.words_with(name, words, WordState::Undone));
        }
        self.log(EventAction::Remove, "learned words");
        Ok(undone)
    }

    /// Makes a capability match the words of a text too, whatever becomes of its own text.
    ///
    /// # Errors
    ///
    /// [`Error::Forbidden`] unless the caller is an admin, [`Error::NotFound`] for the name, and
    /// [`Error::Invalid`] for no words or too many.
    pub fn add_words(&mut self, name: &str, text: &str) -> Result<(), Error> {
        self.edit_words(name, text, WordState::Added)
    }

    /// Takes learned or added words from a capability, and keeps them from being learned.
    ///
    /// # Errors
    ///
    /// As for [`add_words`](Self::add_words).
    pub fn remove_words(&mut self, name: &str, text: &str) -> Result<(), Error> {
        self.edit_words(name, text, WordState::Removed)
    }

    /// Deletes all the words of a capability, which may have come from a text that is purged.
    pub(super) fn erase_words(&mut self, name: &str) {
        if self.catalog.words_of(name).is_some() {
            self.delete("words", name);
        }
    }

    /// Deletes the words of all the tools of a connection.
    pub(super) fn erase_words_of_tools(&mut self, connection: &ConnectionId) {
        let prefix = Name::Tool(connection.clone(), String::new()).to_string();
        let of_tools = self.catalog.words().filter(|words| words.name.starts_with(&prefix));
        let names: Vec<String> = of_tools.map(|words| words.name.clone()).collect();
        for name in names {
            self.erase_words(&name);
        }
    }

    fn edit_words(&mut self, name: &str, text: &str, state: WordState) -> Result<(), Error> {
        self.who.require_admin()?;
        if self.catalog.known_text_of(name).is_none() {
            return Err(Error::not_found(Entity::Capability, name));
        }
        let mut seen = BTreeSet::new();
        let distinct = stemmed_words(text).into_iter().filter(|(stem, _)| seen.insert(*stem));
        let words: Vec<String> = distinct.map(|(_, word)| word).collect();
        if words.is_empty() {
            return Err(Error::invalid("words", "give a word other than the likes of \"the\""));
        }
        let edited = self.words_with(name, &words, state);
        let by_hand =
            edited.whose_state(|state| matches!(state, WordState::Added | WordState::Removed));
        if by_hand.count() > Words::MAX {
            let problem = format!("a capability can have {} words added or removed", Words::MAX);
            return Err(Error::invalid("words", problem));
        }
        if self.put(edited) {
            self.log(EventAction::Update, format!("words of {name}"));
        }
        Ok(())
    }

    /// The stored words of a capability, with these in the place of any that have their stems.
    fn words_with(&self, name: &str, words: &[String], state: WordState) -> Words {
        let stems: BTreeSet<u64> = words.iter().map(|word| stem_of(word)).collect();
        let mut merged = Words::new(name, words.iter().cloned(), state);
        if let Some(stored) = self.catalog.words_of(name) {
            let others = stored.words.iter().filter(|(word, _)| !stems.contains(&stem_of(word)));
            merged.words.extend(others.map(|(word, state)| (word.clone(), *state)));
        }
        merged
    }
}
