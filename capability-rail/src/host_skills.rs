//! The source of `skill:` names: skills that the host ships.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;
use capability_core::internal::{Owners, Ownership, Presentation};
use capability_core::search::{Collection, Document};
use capability_core::{
    Content, Draft, ExecuteRequest, Execution, Failure, FileList, FrontMatter, Name, Principal,
    SearchType,
};

use crate::{Description, Effect, Offer, Source, View};

type Filter = dyn Fn(&Principal, &str) -> bool + Send + Sync;

/// Skills that come with the host's own program, as `skill:<name>`, in every organization. The kill
/// switch leaves them on.
///
/// ```
/// use capability_rail::{Draft, HostSkills};
///
/// let billing = Draft::skill("---\nname: billing\ndescription: Explain an invoice\n---\nRead it aloud.");
/// let skills = HostSkills::new([billing]).filter(|who, name| who.admin || name != "billing");
/// ```
#[derive(Clone)]
pub struct HostSkills {
    skills: Arc<BTreeMap<String, (Draft, Content)>>,
    collection: Collection,
    filter: Arc<Filter>,
    max_payload_bytes: usize,
}

impl HostSkills {
    /// Offers skills to every member. Of two with one name, the later counts.
    pub fn new(skills: impl IntoIterator<Item = Draft>) -> Self {
        let named = skills.into_iter().map(|draft| {
            let content = draft.content();
            (Name::HostSkill(draft.title().to_owned()).to_string(), (draft, content))
        });
        let skills: BTreeMap<_, _> = named.collect();
        let documents = skills.iter().map(|(name, (draft, _))| {
            let body = FrontMatter::parse(draft.text()).body();
            Document::new(name, draft.title()).description(draft.description()).body(body)
        });
        let collection = documents.collect();
        Self {
            skills: Arc::new(skills),
            collection,
            filter: Arc::new(|_, _| true),
            max_payload_bytes: 8 << 20,
        }
    }

    /// Offers a skill, named without its `skill:` prefix, only to those that the filter admits.
    #[must_use]
    pub fn filter(self, admits: impl Fn(&Principal, &str) -> bool + Send + Sync + 'static) -> Self {
        Self { filter: Arc::new(admits), ..self }
    }

    /// The most that a skill may grow to when `$ARGUMENTS` is replaced; 8 MiB by default.
    #[must_use]
    pub fn max_payload_bytes(self, bytes: usize) -> Self {
        Self { max_payload_bytes: bytes, ..self }
    }

    fn visible(&self, view: &View, name: &str) -> Option<&(Draft, Content)> {
        self.skills.get(name).filter(|(draft, _)| (self.filter)(view.principal(), draft.title()))
    }

    /// A skill's files for one caller, and the other skills that hold some of them.
    fn files_of<'a>(&'a self, view: &View, draft: &'a Draft) -> (FileList, Vec<&'a Draft>) {
        let files = draft.file_list();
        let mut owners = Owners::around(draft.kind(), draft.path());
        for (other, _) in self.skills.values() {
            owners.add(other.kind(), other.path(), other);
        }
        let mut lenders = BTreeMap::<&str, (&Draft, FileList)>::new();
        for owner in files.paths().flat_map(|path| owners.of(path)) {
            if !lenders.contains_key(owner.path()) && (self.filter)(view.principal(), owner.title())
            {
                let list = owner.file_list().with_entry(owner.path(), owner.text().as_bytes());
                lenders.insert(owner.path(), (*owner, list));
            }
        }
        let served = files.as_served(|path| match owners.of(path) {
            [] => Ownership::Own,
            others => {
                let lender = others.iter().find_map(|owner| lenders.get(owner.path()));
                lender.map_or(Ownership::Hidden, |(_, list)| Ownership::Other(list))
            }
        });
        (served, lenders.into_values().map(|(owner, _)| owner).collect())
    }
}

#[async_trait]
impl Source for HostSkills {
    fn prefix(&self) -> Option<&str> {
        Some("skill")
    }

    async fn offer(&self, view: &View, search_type: SearchType) -> Result<Offer, Failure> {
        if !matches!(search_type, SearchType::All | SearchType::Skills) {
            return Ok(Offer::default());
        }
        let selection = self.collection.select(|name| self.visible(view, name).is_some());
        let skills = self.skills.clone();
        Ok(Offer::default().with(selection, move |name| {
            skills.get(name).map(|(draft, content)| {
                Presentation::of_host_skill(draft, content).into_match(name)
            })
        }))
    }

    async fn resolve(&self, view: &View, name: &str) -> Result<Description, Failure> {
        let (draft, _) = self.visible(view, name).ok_or_else(Failure::unknown_capability)?;
        Ok(Description::new(draft.kind().as_str(), Effect::ReadOnly))
    }

    async fn execute(&self, view: &View, request: &ExecuteRequest) -> Result<Execution, Failure> {
        let (draft, content) =
            self.visible(view, &request.name).ok_or_else(Failure::unknown_capability)?;
        let shown = Presentation::of_host_skill(draft, content);
        let (files, lenders) = self.files_of(view, draft);
        let mut execution =
            shown.execute(request, draft.text(), &files, Vec::new(), self.max_payload_bytes)?;
        if let Execution::File(file) = &mut execution
            && let Some(digest) = file.digest
            && let Some(bytes) =
                [draft].into_iter().chain(lenders).find_map(|skill| skill.bytes(&digest))
        {
            file.fill(bytes.to_vec());
        }
        Ok(execution)
    }
}

impl fmt::Debug for HostSkills {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.skills.keys()).finish()
    }
}
