//! `import`.

mod diff;
mod reader;
mod report;
pub(crate) mod sync;

use anyhow::Result;
use capability_rail::import::{Package, Plan};
use capability_rail::{Digest, Library, Rail};

pub(crate) use self::reader::{Files, Reader};
use self::report::Report;
pub(crate) use self::report::describe;
use crate::Context;
use crate::output::{AlreadyReported, note};
use crate::semantic::{self, Semantic};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// A folder, a git URL, a GitHub page URL or owner/repo
    ///
    /// A private repository takes a token from CAPABILITY_GIT_TOKEN, or on github.com from
    /// GITHUB_TOKEN. It goes to that host alone and is never stored.
    source: String,
    /// A branch, tag or commit; HEAD for the default branch [default: as last imported]
    #[arg(long = "ref", value_name = "R")]
    reference: Option<String>,
    /// Read only this folder of the source
    #[arg(long, value_name = "DIR")]
    path: Option<String>,
    /// Import only this plugin, fetching it if it lives in another repository; may be repeated
    #[arg(long = "plugin", value_name = "NAME")]
    plugins: Vec<String>,
    /// The marketplace to join [default: the source's own name]
    #[arg(long, value_name = "NAME")]
    marketplace: Option<String>,
    #[command(flatten)]
    files: Files,
    /// Skip a skill that deviates from Agent Skills in any way
    #[arg(long)]
    strict: bool,
    /// Stop being strict with a source that was imported with --strict
    #[arg(long, conflicts_with = "strict", hide_short_help = true)]
    no_strict: bool,
    /// Refuse if the source or its plugins changed since the preview that had this digest
    #[arg(long, value_name = "DIGEST")]
    expect: Option<Digest>,
    #[command(flatten)]
    showing: Showing,
    #[command(flatten)]
    semantic: Semantic,
    #[command(flatten)]
    reader: Reader,
}

#[derive(Debug, Default, clap::Args)]
#[group(skip)]
struct Showing {
    /// Show what would happen, and write nothing
    #[arg(long, alias = "dry-run")]
    preview: bool,
    /// Show the text that changes
    #[arg(long)]
    diff: bool,
    /// List every object and diagnostic, however many there are
    #[arg(long, short)]
    verbose: bool,
}

pub(crate) async fn run(args: Args, context: &Context) -> Result<()> {
    let importer = args.reader.importer_for(&args.source);
    let mut importer = args.files.continuing(importer, context).await?;
    if args.strict || args.no_strict {
        importer = importer.strict(args.strict);
    }
    importer = args.reference.into_iter().fold(importer, |it, name| it.reference(name));
    importer = args.path.into_iter().fold(importer, |it, path| it.path(path));
    importer = args.plugins.into_iter().fold(importer, |it, name| it.plugin(name));
    importer = args.marketplace.into_iter().fold(importer, |it, name| it.marketplace(name));
    let package = args.reader.read(move || importer.read(&args.source)).await?;

    let is_void = package.is_void();
    let plan = match is_void {
        true => {
            context.library_for_preview().await?.preview_import(&context.caller(), &package).await?
        }
        false => apply(&package, args.expect, &args.showing, context).await?,
    };
    let showing = Showing { preview: args.showing.preview || is_void, ..args.showing };
    let report = Report::new(&plan, &package, &showing, context).await?;
    context.show(&plan, if is_void { report.to_string() } else { report.with_next_step() })?;
    if is_void {
        note("error: nothing could be imported; the diagnostics say why");
        return Err(AlreadyReported.into());
    }
    if !showing.preview {
        let rail = args.semantic.add_to(Rail::builder(context.library().await?)).await?.build();
        semantic::embed(&rail, &context.caller()).await;
    }
    Ok(())
}

/// Imports for `serve`, whose standard output is not the place for a report.
pub(crate) async fn before_serving(package: &Package, context: &Context) -> Result<()> {
    let showing = Showing::default();
    let plan = apply(package, None, &showing, context).await?;
    note(Report::new(&plan, package, &showing, context).await?);
    Ok(())
}

async fn apply(
    package: &Package,
    expected: Option<Digest>,
    showing: &Showing,
    context: &Context,
) -> Result<Plan> {
    let caller = context.caller();
    if showing.preview {
        let plan = context.library_for_preview().await?.preview_import(&caller, package).await;
        let plan = plan.map_err(|error| context.explained(error))?;
        plan.require(expected)?;
        return Ok(plan);
    }
    let rehearse =
        async |empty: &Library| empty.preview_import(&caller, package).await?.require(expected);
    let plan = context.library_for_adding(rehearse).await?.import(&caller, package, expected).await;
    plan.map_err(|error| context.explained(error))
}
