//! Which stored object each draft is, when the source has renamed, moved or edited it.
//!
//! An id brings its grants along, so it takes strong evidence. Weaker evidence is enough to keep a
//! draft back as something that an admin took down.

use std::collections::{BTreeMap, VecDeque};

use super::PackagedPlugin;
use super::similarity::{Resemblance, resemblances};
use crate::{Catalog, Digest, Draft, FrontMatter, Kind, Object, Plugin};

/// Bodies that share fewer pairs of words may be alike by chance.
const MIN_SHARED_PAIRS: usize = 8;
/// Two skills from one template can share half of their bodies, but hardly this much.
const NEARLY_ALL: f64 = 0.85;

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
}

/// What a draft and an object can have in common.
#[derive(Clone, Copy)]
enum Clue {
    PathAndTitle,
    Text,
    Title,
    Path,
    Description,
    /// Of a server.
    Url,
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
    url: Option<&'a str>,
}

impl<'a> Traits<'a> {
    fn of_draft(draft: &'a Draft) -> Self {
        let Draft { kind, path, title, description, .. } = draft;
        let text = Some(draft.text.digest());
        Self {
            kind: *kind,
            path,
            server: draft.server.as_deref(),
            title,
            description,
            text,
            url: draft.url(),
        }
    }

    fn of_object(object: &'a Object) -> Self {
        Self {
            kind: object.kind,
            path: object.path(),
            server: object.server(),
            title: object.title(),
            description: object.description(),
            text: object.text_digest(),
            url: object.url(),
        }
    }

    fn key(&self, clue: Clue) -> Option<Key<'a>> {
        let words = |first, second| Key::Words(self.kind, first, second);
        match clue {
            Clue::PathAndTitle => Some(words(self.path, self.title)),
            Clue::Text => Some(Key::Text(self.kind, self.text?)),
            Clue::Title => Some(words(self.title, "")),
            Clue::Path => Some(words(self.path, self.server.unwrap_or_default())),
            Clue::Url => Some(words(self.url?, "")),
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
        let mut pairing = Self { arrivals, departed };

        for clue in [Clue::PathAndTitle, Clue::Text, Clue::Title, Clue::Path, Clue::Url] {
            pairing.pair_by(clue);
        }
        pairing.pair_by_body(texts);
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

    fn pair_by_body(&mut self, texts: &EarlierTexts) {
        let mut new: Vec<_> =
            self.arrivals.iter_mut().filter(|arrival| arrival.stored.is_none()).collect();
        let mut old: Vec<_> = self.departed.iter().copied().map(Some).collect();
        for found in similar_bodies(&self.departed, &new, texts) {
            let arrival = &mut new[found.new];
            let draft = arrival.draft;
            let is_nearly_all = found.share >= NEARLY_ALL && found.shared >= MIN_SHARED_PAIRS;
            let is_same = |object: &mut &Object| {
                object.kind == draft.kind
                    && (is_nearly_all || object.description() == draft.description)
            };
            if arrival.stored.is_none() {
                arrival.stored = old[found.old].take_if(is_same);
            }
        }
        self.departed = old.into_iter().flatten().collect();
    }

    /// A purged object has no text to compare, so it is the draft that has the purged bytes.
    fn pair_purged(&mut self, catalog: &Catalog) {
        let mut purged: Vec<_> = self.departed.extract_if(.., |object| is_purged(object)).collect();
        for arrival in self.arrivals.iter_mut().filter(|arrival| arrival.stored.is_none()) {
            // Of several, it cannot be told which one the bytes were.
            if purged.len() == 1 && has_purged_text(catalog, arrival.draft) {
                arrival.stored = purged.pop();
            }
        }
        self.departed.extend(purged);
    }
}

/// Marks the drafts that would be served anew and may be something taken down: moved to another
/// plugin or source, copied, or changed too much to keep its id. `departed` holds the objects of
/// plugins that have left the source.
pub(super) fn find_moved_takedowns<'a>(
    catalog: &'a Catalog,
    pairings: &mut [Pairing<'a>],
    departed: impl Iterator<Item = &'a Object>,
    texts: &EarlierTexts,
) {
    let departed =
        pairings.iter().flat_map(|pairing| pairing.departed.iter().copied()).chain(departed);
    let departed: Vec<_> = departed.filter(|object| is_overridden(catalog, object)).collect();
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
    if new.is_empty() {
        return;
    }
    // A move can be made in two steps, of which the first is a copy.
    let archived: Vec<_> =
        catalog.objects().filter(|object| is_archived_by_admin(catalog, object)).collect();

    let clues = [
        (Clue::Text, &archived),
        (Clue::Text, &departed),
        (Clue::Title, &departed),
        (Clue::Description, &departed),
        (Clue::Url, &departed),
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
    for (objects, has_left) in [(&departed, true), (&archived, false)] {
        for found in similar_bodies(objects, &new, texts) {
            let (object, arrival) = (objects[found.old], &mut new[found.new]);
            if found.shared >= MIN_SHARED_PAIRS
                || object.description() == arrival.draft.description
                || (has_left && found.share >= NEARLY_ALL)
            {
                arrival.resembles.get_or_insert(object);
            }
        }
    }
    // With no text to compare, any draft of its kind may be a purged object that has left.
    for purged in departed.iter().filter(|object| is_purged(object)) {
        let is_it = |arrival: &&mut Arrival<'_>| arrival.resembles == Some(purged);
        if !new.iter().any(is_it) {
            for arrival in new.iter_mut().filter(|arrival| arrival.draft.kind == purged.kind) {
                arrival.resembles.get_or_insert(purged);
            }
        }
    }
}

/// Whether a draft's text was purged, or differs from one that was only in white space and name.
pub(super) fn has_purged_text(catalog: &Catalog, draft: &Draft) -> bool {
    catalog.is_purged(&draft.text.digest())
        || catalog.purged_lookalike(draft.text.bytes()).is_some()
}

fn similar_bodies(
    old: &[&Object],
    new: &[&mut Arrival<'_>],
    texts: &EarlierTexts,
) -> Vec<Resemblance> {
    if old.is_empty() || new.is_empty() {
        return Vec::new();
    }
    let text_of = |object: &Object| texts.get(&object.text_digest()?);
    let known = old
        .iter()
        .enumerate()
        .filter_map(|(at, object)| Some((at, FrontMatter::parse(text_of(object)?).body())));
    let (places, old): (Vec<usize>, Vec<&str>) = known.unzip();
    let new: Vec<_> =
        new.iter().map(|arrival| FrontMatter::parse(arrival.draft.text()).body()).collect();
    let found = resemblances(&old, &new).into_iter();
    found.map(|found| Resemblance { old: places[found.old], ..found }).collect()
}

/// Whether an admin has archived, edited or purged it, or archived its plugin.
fn is_overridden(catalog: &Catalog, object: &Object) -> bool {
    object.overrides.content || is_archived_by_admin(catalog, object)
}

fn is_archived_by_admin(catalog: &Catalog, object: &Object) -> bool {
    if object.archived {
        return object.overrides.archival;
    }
    catalog
        .plugin(&object.plugin)
        .is_some_and(|plugin| plugin.archived && plugin.overrides.archival)
}

/// Whether its latest version was purged, and no import has seen it leave the source since.
pub(super) fn is_purged(object: &Object) -> bool {
    // One that was only declared is archived too while it waits for review.
    let is_held_back = object.archived && object.overrides.archival;
    object.content.is_none() && object.overrides.content && (object.version > 0 || is_held_back)
}
