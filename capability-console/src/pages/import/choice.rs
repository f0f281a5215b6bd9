//! Choosing among a preview's plugins, and applying exactly what it showed.

use std::collections::BTreeSet;

use capability_import::{ApplyPreview, ChoosePlugins, Job, JobKind, JobState};
use capability_rail::import::{Change, Plan};

use crate::prelude::*;

/// All boxes are on one page, since a link to another would lose the ticks. A form holds this many.
pub(super) const MAX_BOXES: usize = 10_000;

/// Whether the job's page has a box for each plugin.
pub(super) fn is_offered(job: &Job) -> bool {
    let boxes: usize = job.plans.iter().map(|plan| plan.plugins.len() + plan.external.len()).sum();
    job.preview && job.kind == JobKind::Import && job.state == JobState::Done && boxes <= MAX_BOXES
}

/// The boxes that were ticked in a form that comes back refused.
pub(super) fn ticked_in(form: &Form) -> Option<BTreeSet<&str>> {
    form.problem().map(|_| BTreeSet::from_iter(form.all("plugin")))
}

pub(super) fn box_for(
    sent: Option<&BTreeSet<&str>>,
    name: &str,
    is_ticked_at_first: bool,
) -> Markup {
    let is_ticked = sent.map_or(is_ticked_at_first, |ticked| ticked.contains(name));
    tick("plugin", name, format!("Import {name}"), is_ticked)
}

/// The preview, inside the form that applies it.
pub(super) fn form(visitor: &Visitor, job: &Job, form: &Form, plans: Markup) -> Markup {
    let verb = if job.kind == JobKind::Sync { "Apply this sync" } else { "Import" };
    let fields = html! {
        (plans)
        @if job.needs_token {
            (form.password("token", "Access token").required().hint("It was not stored, so enter it again."))
        }
        p.muted {
            "Nothing has been written. If the source or these plugins change before you go on, "
            "nothing is applied. "
            @if is_offered(job) { "If you change a box, you first get a preview of your choice." }
        }
        (buttons(html! {
            (submit(verb))
            @if !job.plugins.is_empty() { (submit_as("whole", "true", "Preview the whole source")) }
            (button("Cancel", visitor.url("/import")))
        }))
    };
    form.post(visitor.here(), fields)
}

/// A preview of another choice, or the job that applies this one.
pub(super) async fn next_job(visitor: &Visitor, job: &Job, form: &Form) -> Result<Job, Problem> {
    let token = form.optional("token").map(str::to_owned);
    let changed =
        job.plans.first().filter(|_| is_offered(job)).and_then(|plan| changed(plan, form));
    let plugins = match changed {
        _ if form.is_checked("whole") => Vec::new(),
        Some(names) if names.is_empty() => {
            return Err(Problem::invalid("plugin", "Tick at least one plugin."));
        }
        Some(names) => names,
        None => {
            let mut request = ApplyPreview::default();
            request.token = token;
            return Ok(visitor.imports().apply(visitor.admin(), &job.id, &request).await?);
        }
    };
    let mut request = ChoosePlugins::default();
    request.plugins = plugins;
    request.token = token;
    Ok(visitor.imports().choose(visitor.admin(), &job.id, &request).await?)
}

/// The plugins that were chosen, unless they are the plan's own.
fn changed(plan: &Plan, form: &Form) -> Option<Vec<String>> {
    let in_source = plan.plugins.iter().filter(|plugin| plugin.change != Change::Archived);
    let planned: BTreeSet<_> = in_source.map(|plugin| plugin.name.as_str()).collect();
    let chosen = BTreeSet::from_iter(form.all("plugin"));
    (chosen != planned).then(|| chosen.into_iter().map(str::to_owned).collect())
}
