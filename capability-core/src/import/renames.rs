//! Which stored object each draft is, when the source has renamed, moved or edited it.

use std::collections::{BTreeMap, VecDeque};

use super::PackagedPlugin;
use super::similarity::resemblances;
use crate::{Catalog, Digest, Draft, FrontMatter, Kind, Object, Plugin};

/// Bodies that share fewer pairs of words may be alike by chance.
const MIN_SHARED_PAIRS: usize = 8;

/// Stored texts by digest, for telling a renamed and edited capability from a new one.
/// [`Reader::texts_to_compare`](crate::Reader::texts_to_compare) names those that are of use.
pub type EarlierTexts = BTreeMap<Digest, String>;

/// A draft, and its past.
pub(super) struct Arrival<'a> {
    pub(super) draft: &'a Draft,
    /// The object of the same plugin that it continues.
    pub(super) stored: Option<&'a Object>,
    /// An object that an admin took down or overrode, and that this may be under another name.
    pub(super) resembles: Option<&'a Object>,
}

/// A plugin's drafts beside its stored objects.
pub(super) struct Pairing<'a> {
    pub(super) arrivals: Vec<Arrival<'a>>,
    /// The objects that no draft continues.
    pub(super) departed: Vec<&'a Object>,
    /// Purged objects that were paired for want of another candidate, and may be elsewhere.
    guessed: Vec<&'a Object>,
}

/// What a draft and an object can have in common.
#[derive(Clone, Copy)]
enum Clue {
    PathAndTitle,
    Text,
    Title,
    Path,
    /// For a server, its URL.
    Description,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Key<'a> {
    Text(Kind, Digest),
    Words(Kind, &'a str, &'a str),
}

/// The parts of a draft or object that clues are read from.
struct Traits<'a> {
    kind: Kind,
    path: &'a str,
    server: Option<&'a str>,
    title: &'a str,
    description: &'a str,
    text: Option<Digest>,
}

impl<'a> Traits<'a> {
    fn of_draft(draft: &'a Draft) -> Self {
        let Draft { kind, path, title, .. } = draft;
        let description = draft.url().unwrap_or(&draft.description);
        let text = Some(draft.text.digest());
        Self { kind: *kind, path, server: draft.server.as_deref(), title, description, text }
    }

    fn of_object(object: &'a Object) -> Self {
        let Object { kind, path, title, .. } = object;
        let description = object.url().unwrap_or(&object.description);
        let text = object.text_digest();
        Self { kind: *kind, path, server: object.server.as_deref(), title, description, text }
    }

    fn key(&self, clue: Clue) -> Option<Key<'a>> {
        let words = |first, second| Key::Words(self.kind, first, second);
        match clue {
            Clue::PathAndTitle => Some(words(self.path, self.title)),
            Clue::Text => Some(Key::Text(self.kind, self.text?)),
            Clue::Title => Some(words(self.title, "")),
            Clue::Path => Some(words(self.path, self.server.unwrap_or_default())),
            Clue::Description => {
                (!self.description.is_empty()).then(|| words(self.description, ""))
            }
        }
    }
}

impl<'a> Pairing<'a> {
    pub(super) fn new(
        catalog: &'a Catalog,
        read: &'a PackagedPlugin,
        stored: Option<&Plugin>,
        texts: &EarlierTexts,
    ) -> Self {
        let mut places = std::collections::BTreeSet::new();
        let drafts = read
            .drafts
            .iter()
            .filter(|draft| places.insert((draft.kind, &draft.path, &draft.server)));
        let arrivals =
            drafts.map(|draft| Arrival { draft, stored: None, resembles: None }).collect();
        let objects = stored.into_iter().flat_map(|plugin| catalog.objects_of(&plugin.id));
        // What left the source long ago must not take the place of what is here now.
        let (long_gone, departed) =
            objects.partition(|object: &&Object| object.archived && !object.overrides.archival);
        let mut pairing = Self { arrivals, departed, guessed: Vec::new() };

        for clue in [Clue::PathAndTitle, Clue::Text, Clue::Title, Clue::Path, Clue::Description] {
            pairing.pair_by(clue);
        }
        pairing.pair_by_body(catalog, texts);
        pairing.pair_purged(catalog);

        let departed = std::mem::replace(&mut pairing.departed, long_gone);
        for clue in [Clue::Path, Clue::Text, Clue::Title] {
            pairing.pair_by(clue);
        }
        pairing.departed.extend(departed);
        pairing
    }

    fn pair_by(&mut self, clue: Clue) {
        if self.departed.is_empty() {
            return;
        }
        let mut by_key = BTreeMap::<_, VecDeque<_>>::new();
        for object in std::mem::take(&mut self.departed) {
            by_key.entry(Traits::of_object(object).key(clue)).or_default().push_back(object);
        }
        for arrival in self.arrivals.iter_mut().filter(|arrival| arrival.stored.is_none()) {
            if let key @ Some(_) = Traits::of_draft(arrival.draft).key(clue) {
                arrival.stored = by_key.get_mut(&key).and_then(VecDeque::pop_front);
            }
        }
        self.departed = by_key.into_values().flatten().collect();
    }

    fn pair_by_body(&mut self, catalog: &Catalog, texts: &EarlierTexts) {
        let mut new: Vec<_> =
            self.arrivals.iter_mut().filter(|arrival| arrival.stored.is_none()).collect();
        let mut old: Vec<_> = self.departed.iter().copied().map(Some).collect();
        for found in similar_bodies(&self.departed, &new, texts) {
            let is_likely = |object: &mut &Object| {
                object.kind == new[found.new].draft.kind
                    && (found.shared >= MIN_SHARED_PAIRS || is_overridden(catalog, object))
            };
            if new[found.new].stored.is_none() {
                new[found.new].stored = old[found.old].take_if(is_likely);
            }
        }
        self.departed = old.into_iter().flatten().collect();
    }

    /// A purged object has no text to compare, so it is the draft with banned bytes, or else the
    /// only new one.
    fn pair_purged(&mut self, catalog: &Catalog) {
        let arrivals = &mut self.arrivals;
        self.departed.retain(|object| {
            if !is_purged(object) {
                return true;
            }
            let is_open = |arrival: &&mut Arrival<'_>| {
                arrival.stored.is_none() && arrival.draft.kind == object.kind
            };
            let mut open: Vec<_> = arrivals.iter_mut().filter(is_open).collect();
            if open.len() > 1 {
                open.retain(|arrival| catalog.is_purged(&arrival.draft.text.digest()));
            }
            let Some(arrival) = open.first_mut() else { return true };
            arrival.stored = Some(object);
            if !catalog.is_purged(&arrival.draft.text.digest()) {
                self.guessed.push(object);
            }
            false
        });
    }
}

/// Marks the drafts that would be served anew and may be something taken down, moved to another
/// plugin or changed beyond recognition. `departed` holds the objects of plugins that have left.
pub(super) fn find_moved_takedowns<'a>(
    catalog: &'a Catalog,
    pairings: &mut [Pairing<'a>],
    departed: impl Iterator<Item = &'a Object>,
    texts: &EarlierTexts,
) {
    let departed = pairings
        .iter()
        .flat_map(|pairing| pairing.departed.iter().chain(&pairing.guessed).copied())
        .chain(departed);
    let departed: Vec<_> = departed.filter(|object| is_overridden(catalog, object)).collect();
    let staying =
        pairings.iter().flat_map(|pairing| &pairing.arrivals).filter_map(|arrival| arrival.stored);
    let archived: Vec<_> =
        staying.filter(|object| object.archived && object.overrides.archival).collect();
    if departed.is_empty() && archived.is_empty() {
        return;
    }
    let is_served_anew = |arrival: &&mut Arrival<'_>| {
        arrival.stored.is_none_or(|object| {
            let plugin = catalog.plugin(&object.plugin);
            (object.archived || plugin.is_some_and(|plugin| plugin.archived))
                && !is_overridden(catalog, object)
        })
    };
    let mut new: Vec<_> = pairings
        .iter_mut()
        .flat_map(|pairing| &mut pairing.arrivals)
        .filter(is_served_anew)
        .collect();

    // A move can be made in two steps, of which the first is a copy.
    let clues = [
        (Clue::Text, &archived),
        (Clue::Text, &departed),
        (Clue::Title, &departed),
        (Clue::Description, &departed),
    ];
    for (clue, objects) in clues {
        let keyed = objects
            .iter()
            .filter_map(|object| Some((Traits::of_object(object).key(clue)?, *object)));
        let by_key: BTreeMap<_, _> = keyed.collect();
        for arrival in new.iter_mut().filter(|arrival| arrival.resembles.is_none()) {
            let key = Traits::of_draft(arrival.draft).key(clue);
            arrival.resembles = key.and_then(|key| by_key.get(&key).copied());
        }
    }
    for found in similar_bodies(&departed, &new, texts) {
        new[found.new].resembles.get_or_insert(departed[found.old]);
    }
    for purged in departed.iter().filter(|object| is_purged(object)) {
        if !new.iter().any(|arrival| arrival.resembles == Some(purged)) {
            for arrival in new.iter_mut().filter(|arrival| arrival.draft.kind == purged.kind) {
                arrival.resembles.get_or_insert(purged);
            }
        }
    }
}

fn similar_bodies(
    old: &[&Object],
    new: &[&mut Arrival<'_>],
    texts: &EarlierTexts,
) -> Vec<super::similarity::Resemblance> {
    if old.is_empty() || new.is_empty() {
        return Vec::new();
    }
    let old_text = |object: &&Object| {
        object.text_digest().and_then(|digest| texts.get(&digest)).map_or("", String::as_str)
    };
    let old: Vec<_> =
        old.iter().map(old_text).map(|text| FrontMatter::parse(text).body()).collect();
    let new: Vec<_> =
        new.iter().map(|arrival| FrontMatter::parse(arrival.draft.text()).body()).collect();
    resemblances(&old, &new)
}

/// Whether an admin has archived, edited or purged it, or archived its plugin.
fn is_overridden(catalog: &Catalog, object: &Object) -> bool {
    let plugin = catalog.plugin(&object.plugin);
    object.overrides.content
        || (object.archived && object.overrides.archival)
        || (!object.archived
            && plugin.is_some_and(|plugin| plugin.archived && plugin.overrides.archival))
}

/// Whether its latest version was purged, and no import has seen it leave the source since.
pub(super) fn is_purged(object: &Object) -> bool {
    object.content.is_none() && object.overrides.content && (object.version > 0 || object.archived)
}
