//! Each caller's commands as prompts, named `<plugin>:<command>`.

use std::collections::BTreeMap;

use capability_rail::{ExecuteRequest, Execution, FrontMatter, Kind, Object, Paging, Rail, View};
use rmcp::ErrorData;
use rmcp::model::{
    GetPromptRequestParams, GetPromptResult, ListPromptsResult, Prompt, PromptArgument,
    PromptMessage, Role,
};

use crate::handler::protocol_error;

const ARGUMENTS: &str = "arguments";

pub(crate) fn list(view: &View, paging: &Paging) -> ListPromptsResult {
    let rest = commands(view).into_iter().filter(|(name, _)| Some(name.as_str()) > paging.cursor());
    let page = paging.take(rest.map(|(name, it)| prompt(name, it)), |it| it.name.clone());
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

/// Namesakes among what this caller sees each get their id as a third part.
fn commands(view: &View) -> BTreeMap<String, &Object> {
    let catalog = view.catalog();
    let mut namesakes = BTreeMap::<_, Vec<_>>::new();
    for object in catalog.visible_objects(view.principal()) {
        if object.kind() == Kind::Command
            && object.content().is_some()
            && let Some(plugin) = catalog.plugin(object.plugin())
        {
            let name =
                format!("{}:{}", plugin.name, object.title()).replace(char::is_whitespace, "-");
            namesakes.entry(name).or_default().push(object);
        }
    }
    let named = namesakes.into_iter().flat_map(|(name, objects)| {
        let is_unique = objects.len() == 1;
        let name_of =
            move |it: &Object| if is_unique { name.clone() } else { format!("{name}:{}", it.id()) };
        objects.into_iter().map(move |it| (name_of(it), it))
    });
    named.collect()
}

fn prompt(name: String, command: &Object) -> Prompt {
    let content = command.content().filter(|it| it.takes_arguments());
    let arguments = content.map(|content| {
        let hint = content.argument_hint().unwrap_or("What the command should work on");
        vec![PromptArgument::new(ARGUMENTS).with_description(hint).with_required(false)]
    });
    let description = Some(command.description()).filter(|it| !it.is_empty());
    Prompt::new(name, description, arguments).with_title(command.title())
}
