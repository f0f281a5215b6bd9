use std::sync::mpsc;

use capability_rail::{
    Activity, Description, Effect, ExecuteRequest, Execution, Failure, Offer, Rail, SearchType,
    Source, View, async_trait,
};
use serde_json::{Value, json};

use crate::support::{ask, builder, call, each, library, publish, skill};

#[tokio::test]
async fn only_the_two_tools_are_served_by_default() {
    let service = builder(Rail::new(library().await)).build();
    let tools = &ask(&service, "ada", "tools/list", json!({})).await["tools"];
    assert_eq!(each(tools, "/name"), ["search_capabilities", "execute_capability"]);
    assert!(tools[0].get("outputSchema").is_some() && tools[1].get("outputSchema").is_none());
    for method in ["skills/list", "resources/list", "prompts/list"] {
        assert_eq!(ask(&service, "ada", method, json!({})).await["code"], -32601, "{method}");
    }
    assert_eq!(call(&service, "ada", "other_tool", json!({})).await["code"], -32602);
}

#[tokio::test]
async fn a_result_is_both_structured_and_text() {
    let library = library().await;
    publish(&library, "writing", "ada", &[skill("proofread")]).await;
    let service = builder(Rail::new(library)).build();

    let found = call(&service, "ada", "search_capabilities", json!({"query": "proofread"})).await;
    let name = json!({"name": found["structuredContent"]["matches"][0]["name"]});
    let payload = call(&service, "ada", "execute_capability", name.clone()).await;
    assert_eq!(payload["structuredContent"]["content"], skill("proofread").text());
    let hidden = call(&service, "bob", "execute_capability", name).await;
    assert_eq!(hidden["structuredContent"]["error"], "unknown_capability");

    for (result, is_error) in [(found, false), (payload, false), (hidden, true)] {
        let text: Value = serde_json::from_str(each(&result["content"], "/text")[0]).unwrap();
        assert_eq!((&text, &result["isError"]), (&result["structuredContent"], &is_error.into()));
    }
}

#[tokio::test]
async fn bad_arguments_are_a_result_and_on_record() {
    let (sender, log) = mpsc::channel();
    let rail = Rail::builder(library().await)
        .observer(move |it: &Activity| sender.send(it.clone()).unwrap());
    let service = builder(rail.build()).build();
    let result = call(&service, "ada", "execute_capability", json!({"name": 7})).await;
    assert_eq!(result["structuredContent"]["error"], "invalid_tool_input");
    let activity = log.try_recv().unwrap();
    assert_eq!(
        (activity.caller, activity.outcome.as_str()),
        (Some("ada".into()), "invalid_tool_input")
    );
}

#[tokio::test]
async fn an_external_result_passes_through() {
    struct Echo;
    #[async_trait]
    impl Source for Echo {
        fn prefix(&self) -> Option<&str> {
            Some("mcp")
        }
        async fn offer(&self, _: &View, _: SearchType) -> Result<Offer, Failure> {
            Ok(Offer::default())
        }
        async fn resolve(&self, _: &View, _: &str) -> Result<Description, Failure> {
            Ok(Description::new("MCP", Effect::Writing))
        }
        async fn execute(&self, _: &View, request: &ExecuteRequest) -> Result<Execution, Failure> {
            Ok(Execution::Upstream(request.body.clone().unwrap()))
        }
    }
    let service = builder(Rail::builder(library().await).source(Echo).build()).build();
    let content = json!([{"type": "image", "data": "AA==", "mimeType": "image/png"}]);
    let arguments = json!({"name": "mcp:c:t", "body": {"content": content, "isError": true}});
    let result = call(&service, "ada", "execute_capability", arguments).await;
    assert_eq!(result, json!({"content": content, "isError": true, "resultType": "complete"}));
}
