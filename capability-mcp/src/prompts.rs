//! Each caller's commands as prompts, named `<plugin>:<command>`.

use std::collections::BTreeMap;

use capability_rail::{ExecuteRequest, Execution, FrontMatter, Kind, Object, Paging, Rail, View};
use rmcp::ErrorData;
use rmcp::model::{
    GetPromptRequestParams, GetPromptResult, ListPromptsResult, Prompt, PromptArgument,
    PromptMessage, Role,
};

use crate::failure::protocol_error;

const ARGUMENTS: &str = "arguments";

pub(crate) fn list(view: &View, paging: &Paging) -> ListPromptsResult {
    let rest = commands(view).into_iter().filter(|(name, _)| Some(name.as_str()) > paging.cursor());
    let page = paging
        .take(rest.map(|(name, command)| prompt(name, command)), |prompt| prompt.name.clone());
    ListPromptsResult { next_cursor: page.next, ..ListPromptsResult::with_all_items(page.items) }
}

pub(crate) async fn get(
    rail: &Rail,
    view: &View,
    request: GetPromptRequestParams,
) -> Result<GetPromptResult, ErrorData> {
    let unknown = || ErrorData::invalid_params("No prompt has that name.", None);
    let command = commands(view).remove(&request.name).ok_or_else(unknown)?;
    let execute =
        ExecuteRequest::new(command.name()).body(request.arguments.unwrap_or_default().into());
    let Execution::Payload(payload) =
        rail.execute_in(view, execute).await.map_err(protocol_error)?
    else {
        return Err(ErrorData::invalid_params("A prompt takes only `arguments`.", None));
    };
    let text = FrontMatter::parse(payload.content.as_deref().unwrap_or_default()).body();
    let message = PromptMessage::new_text(Role::User, text.trim_start_matches(['\r', '\n']));
    Ok(GetPromptResult::new(vec![message]).with_description(payload.description))
}

/// The commands that the caller sees, by prompt name. Those that share a name get `:<id>` added.
fn commands(view: &View) -> BTreeMap<String, &Object> {
    let catalog = view.catalog();
    let mut by_name = BTreeMap::<_, Vec<_>>::new();
    for object in catalog.visible_objects(view.principal()) {
        if object.kind() == Kind::Command
            && object.content().is_some()
            && let Some(plugin) = catalog.plugin(object.plugin())
        {
            let name =
                format!("{}:{}", plugin.name, object.title()).replace(char::is_whitespace, "-");
            by_name.entry(name).or_default().push(object);
        }
    }
    let mut commands = BTreeMap::new();
    for (name, objects) in by_name {
        match objects[..] {
            [only] => _ = commands.insert(name, only),
            _ => commands.extend(
                objects.into_iter().map(|command| (format!("{name}:{}", command.id()), command)),
            ),
        }
    }
    commands
}

fn prompt(name: String, command: &Object) -> Prompt {
    let content = command.content().filter(|content| content.takes_arguments());
    let arguments = content.map(|content| {
        let hint = content.argument_hint().unwrap_or("What the command should work on");
        vec![PromptArgument::new(ARGUMENTS).with_description(hint).with_required(false)]
    });
    let description = Some(command.description()).filter(|text| !text.is_empty());
    Prompt::new(name, description, arguments).with_title(command.title())
}
