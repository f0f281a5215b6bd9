//! What an import does, or would do: whether it is whole, its plugins, and who gets them.

use std::collections::BTreeSet;

use capability_import::JobKind;
use capability_rail::import::{Change, ExternalPlugin, ObjectPlan, Plan, PluginPlan};
use capability_rail::review::FindingLevel;

use super::parts::JobPlan;
use super::{choice, diagnostics};
use crate::pages::{access, review};
use crate::prelude::*;

const PLUGINS_LISTED: usize = 150;

pub(super) fn show(visitor: &Visitor, shown: JobPlan<'_>, form: &Form) -> Markup {
    let plan = shown.plan;
    let tally = |change| number(objects(plan).filter(|object| object.change == change).count());
    let has_differences =
        shown.job.diffs.get(shown.index).is_some_and(|diff| !diff.files.is_empty());
    html! {
        (wholeness(visitor, shown))
        (stats([
            ("Plugins", number(plan.plugins.len())),
            ("New capabilities", tally(Change::Added)),
            ("Updated", tally(Change::Updated)),
            ("Archived", tally(Change::Archived)),
            ("Unchanged", tally(Change::Unchanged)),
        ]))
        (consequences(plan))
        (diagnostics::summary(visitor, shown))
        @if !plan.audience.is_empty() {
            (section("Who is affected", access::impact(visitor, &plan.audience)))
        }
        (section("Plugins", html! {
            (row(html! {
                @if choice::is_offered(shown.job) {
                    (button("Tick all", visitor.here().query("ticked", "")))
                    (button("Tick none", visitor.here().query("ticked", "none")))
                }
                @if has_differences { (button("See the changed lines", shown.url(visitor, "/differences"))) }
            }))
            (plugins(visitor, shown, form))
        }))
    }
}

fn objects(plan: &Plan) -> impl Iterator<Item = &ObjectPlan> {
    plan.plugins.iter().flat_map(|plugin| &plugin.objects)
}

/// The first thing on the page, so that nobody takes a part for the whole.
fn wholeness(visitor: &Visitor, shown: JobPlan<'_>) -> Markup {
    let JobPlan { job, plan, .. } = shown;
    let losses = plan.diagnostics.iter().filter(|found| diagnostics::is_loss(found)).count();
    let is_chosen = !job.plugins.is_empty() || job.path.is_some();
    if losses == 0 && plan.external.is_empty() && !is_chosen {
        // A sync's job does not say how much of its source was chosen.
        if job.kind == JobKind::Sync {
            let text = "A sync reads only the folders and plugins that were chosen at import. \
                Of those, nothing is left out.";
            return notice(Tone::Neutral, text);
        }
        return notice(
            Tone::Good,
            html! { strong { "This is the whole source." } " Nothing is left out." },
        );
    }
    let text = html! {
        strong { "This is only a part of the source." }
        @if !job.plugins.is_empty() { " You chose " (count(job.plugins.len(), "plugin", "plugins")) "." }
        @if let Some(path) = &job.path { " Only the folder " code { (path) } " is read." }
        @if !plan.external.is_empty() {
            " Not fetched from other repositories: " (count(plan.external.len(), "plugin", "plugins")) "."
        }
        @if losses > 0 {
            " " a href=(shown.url(visitor, "/diagnostics").query("losses", true)) {
                (count(losses, "thing is", "things are")) " left out"
            } "."
        }
    };
    notice(Tone::Warning, text)
}

fn consequences(plan: &Plan) -> Markup {
    let is_new = objects(plan).any(|object| object.change == Change::Added);
    let dangers: usize = plan.plugins.iter().map(dangers).sum();
    html! {
        @if dangers > 0 {
            (notice(Tone::Danger, format!(
                "{} marked as a danger. The plugins below lead to each.",
                count(dangers, "finding is", "findings are")
            )))
        }
        (card("", facts([
            ("Marketplace", plan.marketplace.as_deref().unwrap_or_default().render()),
            ("Who gets what is new", html! {
                @if is_new && plan.grants.is_empty() { "Only admins, until you grant it" }
                @for (index, reach) in plan.grants.iter().enumerate() {
                    @if index > 0 { "; " }
                    (reach.subject) ", as " (reach.role) " of " (reach.target)
                }
            }),
            ("Waits for review", html! { @if plan.waiting() > 0 { (count(plan.waiting(), "change", "changes")) } }),
            ("New connections, off until you enable them", plan.connections.join(", ").render()),
        ])))
    }
}

fn dangers(plugin: &PluginPlan) -> usize {
    let findings =
        plugin.objects.iter().flat_map(|object| &object.findings).chain(&plugin.findings);
    findings.filter(|finding| finding.level == FindingLevel::Danger).count()
}

pub(super) fn change_badge(change: Change) -> Markup {
    match change {
        Change::Added => badge(Tone::Good, "New"),
        Change::Updated => badge(Tone::Info, "Updated"),
        Change::Archived => badge(Tone::Warning, "Archived"),
        _ => muted("Unchanged"),
    }
}

/// A row of the table of plugins.
enum Entry<'a> {
    Read(usize, &'a PluginPlan),
    Elsewhere(&'a ExternalPlugin),
}

fn plugins(visitor: &Visitor, shown: JobPlan<'_>, form: &Form) -> Markup {
    let read = shown.plan.plugins.iter().enumerate();
    let mut entries: Vec<_> = read.map(|(index, plugin)| Entry::Read(index, plugin)).collect();
    if shown.job.plans.len() > 1 {
        entries.retain(
            |entry| matches!(entry, Entry::Read(_, plugin) if plugin.change != Change::Unchanged),
        );
    } else {
        entries.extend(shown.plan.external.iter().map(Entry::Elsewhere));
    }
    let has_boxes = choice::is_offered(shown.job);
    let page_size = if has_boxes { choice::MAX_BOXES } else { PLUGINS_LISTED };
    let (listed, next) = slice(visitor, &entries, page_size);
    let sent = choice::ticked_in(form);

    // Without boxes, the first column is dropped.
    let skipped = usize::from(!has_boxes);
    let headings = ["", "Plugin", "Change", "Capabilities"].into_iter().skip(skipped);
    let rows = listed
        .iter()
        .map(|entry| cells(visitor, shown, sent.as_ref(), entry).into_iter().skip(skipped));
    html! {
        (Table::new(headings, rows).numeric(&[3 - skipped]).empty(muted("No plugin changes.")))
        (pager(visitor, next.as_deref()))
    }
}

fn cells(
    visitor: &Visitor,
    shown: JobPlan<'_>,
    sent: Option<&BTreeSet<&str>>,
    entry: &Entry<'_>,
) -> [Markup; 4] {
    let (index, plugin) = match entry {
        Entry::Read(index, plugin) => (index, plugin),
        Entry::Elsewhere(plugin) => {
            return [
                choice::box_for(sent, &plugin.name, false),
                titled(&plugin.name, &plugin.repository),
                badge(Tone::Warning, "Not fetched"),
                html! {},
            ];
        }
    };
    let is_partial = diagnostics::of_plugin(shown.plan, plugin).any(diagnostics::is_loss);
    let name = html! {
        a href=(shown.url(visitor, "/plugins").segment(index)) { (plugin.name) }
        @if is_partial { " " (badge(Tone::Warning, "Partial")) }
        @if dangers(plugin) > 0 { " " (badge(Tone::Danger, count(dangers(plugin), "danger", "dangers"))) }
    };
    let is_ticked = visitor.query().get("ticked") != "none";
    [
        html! { @if plugin.change != Change::Archived { (choice::box_for(sent, &plugin.name, is_ticked)) } },
        name,
        change_badge(plugin.change),
        number(plugin.objects.len()),
    ]
}

pub(super) async fn differences(
    visitor: Visitor,
    Path((id, index)): Path<(String, usize)>,
) -> Outcome {
    let job = visitor.imports().job(visitor.admin(), &id).await?;
    let page = JobPlan::at(&job, index)?.page(&visitor, "Changed lines");
    let diff = job.diffs.get(index).ok_or_else(Problem::not_found)?;
    Ok(page.show(review::diff(diff, |_| None)))
}
