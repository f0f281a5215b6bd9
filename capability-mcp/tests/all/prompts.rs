use capability_rail::{Draft, Kind, Rail};
use serde_json::json;

use crate::support::{ask, each, library, publish, skill, switch_off, with_everything};

fn command(path: &str) -> Draft {
    let text = "---\ndescription: Ship it\nargument-hint: <version>\n---\nShip $ARGUMENTS.";
    Draft::new(Kind::Command, path, text).titled("ship")
}

#[tokio::test]
async fn a_command_is_a_prompt_for_those_who_see_it() {
    let library = library().await;
    publish(&library, "ops", "ada", &[command("commands/ship.md"), skill("a")]).await;
    let service = with_everything(Rail::new(library.clone()));
    let request = || json!({"name": "ops:ship", "arguments": {"arguments": "v2 $&"}});

    let prompts = &ask(&service, "ada", "prompts/list", json!({})).await["prompts"];
    assert_eq!(each(prompts, "/name"), ["ops:ship"]);
    assert_eq!(each(prompts, "/arguments/0/description"), ["<version>"]);
    let prompt = ask(&service, "ada", "prompts/get", request()).await;
    assert_eq!(each(&prompt["messages"], "/content/text"), ["Ship v2 $&."]);

    for member in ["bob", "ada"] {
        assert_eq!(ask(&service, member, "prompts/list", json!({})).await["prompts"], json!([]));
        assert_eq!(ask(&service, member, "prompts/get", request()).await["code"], -32602);
        switch_off(&library).await;
    }
}

#[tokio::test]
async fn namesakes_get_their_own_names_across_pages() {
    let library = library().await;
    publish(&library, "ops", "ada", &["a/ship.md", "b/ship.md", "c/ship.md"].map(command)).await;
    let service = with_everything(Rail::new(library));

    let first = ask(&service, "ada", "prompts/list", json!({})).await;
    let second = ask(&service, "ada", "prompts/list", json!({"cursor": first["nextCursor"]})).await;
    let names = [each(&first["prompts"], "/name"), each(&second["prompts"], "/name")].concat();
    assert!(names.len() == 3 && names.is_sorted_by(|a, b| a < b), "{names:?}");
    assert!(second.get("nextCursor").is_none());
}
