//! `publish`.

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use capability_rail::{Draft, Error, Kind, Paging, PluginId, Reader};
use serde_json::json;

use crate::Context;

/// The same as for an entry file in an import.
const MAX_BYTES: u64 = 1 << 20;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// The plugin, as NAME or MARKETPLACE/NAME; or a capability, to publish its next version
    into: String,
    /// The file
    file: PathBuf,
    /// skill, command, agent, context, custom, mcp, tool or hook [default: by the file's folder, else skill]
    #[arg(long)]
    kind: Option<Kind>,
    /// Its path in the plugin [default: that of its namesake, else by its kind and name]
    #[arg(long)]
    path: Option<String>,
    /// Refuse unless the capability is at this version; 0 for one that is new
    #[arg(long, value_name = "VERSION")]
    expect: Option<u32>,
}

pub(crate) async fn run(args: Args, context: &Context) -> Result<()> {
    let text = read(&args.file).with_context(|| format!("cannot read {}", args.file.display()))?;
    let view = context.view().await?;
    let (plugin, draft) = place(view.read(), &args, &text)?;
    let object = view.library().publish(&context.caller(), &plugin, &draft, args.expect).await?;
    let changed =
        view.catalog().object(object.id()).is_none_or(|it| it.version() != object.version());
    let (name, kind, title, path, version) =
        (object.name(), object.kind(), object.title(), object.path(), object.version());
    let json = json!({"name": name, "kind": kind, "title": title, "path": path, "version": version, "changed": changed});
    let done = if changed { "Published" } else { "Unchanged:" };
    context.show(&json, format!("{done} {kind} {title}, version {version} ({name})."))
}

fn read(file: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    std::fs::File::open(file)?.take(MAX_BYTES + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() as u64 <= MAX_BYTES, "it is larger than the limit of {MAX_BYTES} bytes");
    String::from_utf8(bytes).context("save it as UTF-8")
}

fn place(read: Reader<'_>, args: &Args, text: &str) -> Result<(PluginId, Draft), Error> {
    match (read.find_plugin(&args.into), read.find_object(&args.into)) {
        (Ok(plugin), _) => {
            let draft = draft(args, text);
            let mut siblings = read.objects(Some(&plugin), &Paging::all()).items.into_iter();
            let namesake = siblings.find(|it| {
                args.path.is_none() && it.kind() == draft.kind() && it.title() == draft.title()
            });
            Ok((plugin, namesake.map_or(draft, |it| Draft::new(it.kind(), it.path(), text))))
        }
        (_, Ok(object)) => {
            Ok((object.plugin().clone(), Draft::new(object.kind(), object.path(), text)))
        }
        (Err(error), _) => Err(error),
    }
}

fn draft(args: &Args, text: &str) -> Draft {
    let absolute = std::path::absolute(&args.file).unwrap_or_default();
    let name = |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let (file, folder) = (name(&absolute), absolute.parent().map(name).unwrap_or_default());
    let by_folder = folder.strip_suffix('s').and_then(|it| it.parse().ok());
    let kind = args
        .kind
        .or(by_folder.filter(|_| !file.eq_ignore_ascii_case("SKILL.md")))
        .unwrap_or(Kind::Skill);
    let path = args.path.clone().unwrap_or_else(|| match kind {
        Kind::Skill => format!(
            "skills/{}/SKILL.md",
            Draft::new(kind, format!("{folder}/{file}"), text).title()
        ),
        Kind::Command | Kind::Agent | Kind::Tool | Kind::Hook => format!("{kind}s/{file}"),
        _ => format!("{kind}/{file}"),
    });
    Draft::new(kind, path, text)
}
