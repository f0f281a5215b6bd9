//! Members from a spreadsheet.

use capability_rail::admin::{AddMember, Admin, ImportMembers, MembersImported};
use capability_rail::store::MemoryStore;
use capability_rail::{Library, Member};
use serde_json::{Value, json};

use crate::support::{admin, member};

const CLEAN: &str =
    "name,email,teams,admin\nada,ada@example.com,\"ops, docs\",yes\nzoé,zoe@example.com,docs,\n";

fn operator() -> Admin {
    Library::new(MemoryStore::new()).admin(&admin())
}

async fn import(operator: &Admin, file: impl AsRef<[u8]>) -> Result<MembersImported, String> {
    let outcome = operator.import_members(&ImportMembers::default(), file.as_ref()).await;
    outcome.map_err(|error| error.to_string())
}

async fn members_from(file: impl AsRef<[u8]>) -> Vec<Member> {
    let operator = operator();
    import(&operator, file).await.unwrap();
    operator.members().await.unwrap()
}

async fn revision(operator: &Admin) -> u64 {
    operator.library().view(&admin()).await.unwrap().revision()
}

#[tokio::test]
async fn a_file_as_people_save_it_reads_as_a_clean_one() {
    let clean = members_from(CLEAN).await;
    let summary: Vec<Value> =
        clean.iter().map(|one| json!([one.id, one.email, one.teams, one.admin])).collect();
    let ada = json!(["ada", "ada@example.com", ["docs", "ops"], true]);
    assert_eq!(summary, [ada, json!(["zoé", "zoe@example.com", ["docs"], false])]);

    let tabs = "Name\tE-Mail\tTeams\tAdmin\r\nada\tada@example.com\tops;docs\tWAHR\r\nzoé\tzoe@example.com\tDocs\tFALSCH\r\n";
    let utf16 = format!("\u{feff}{tabs}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let texts = [
        format!("\u{feff}{}", CLEAN.replace('\n', "\r\n")),
        CLEAN.replace('\n', "\r"),
        format!("{CLEAN}Name,E-Mail,Teams,Admin\n"),
        "name, User Email, Team Name, admin\nada, ada@example.com, \"ops, docs\", yes\nzoé, zoe@example.com, docs,\n".into(),
        "name,email,teams,admin,notes\nada,ada@example.com,\"ops\ndocs\",yes,\"a \"\"b\"\"\nc\"\nzoé,zoe@example.com,docs,,\n".into(),
        format!("```csv\n{CLEAN}```\n"),
        format!("Our staff,,,\nName,Acme\n\n{}", CLEAN.replace('\n', "\n,,,\n\n")),
        "sep=;\n;ADMIN ; Email address;Team 1;Team 2;NAME\n;x;Ada <ada@example.com>;ops;docs; ada\u{a0}\n;-;zoe@example.com;docs;;zoe\u{301}".into(),
        format!("{CLEAN}name,email,teams,admin\nada,ADA@example.com,docs,\n"),
    ];
    for file in texts.map(String::into_bytes).into_iter().chain([utf16]) {
        assert_eq!(members_from(&file).await, clean, "{}", String::from_utf8_lossy(&file));
    }
}

#[tokio::test]
async fn the_exports_of_google_and_entra_are_read_by_their_headings() {
    let google = "First Name [Required],Last Name [Required],Email Address [Required],Password [Required],Status [READ ONLY],Recovery Email\nAda,King,ada@example.com,****,Suspended,a@example.org\n";
    let entra = "id,userPrincipalName,displayName,surname,mail,givenName,accountEnabled\n7,ada@example.com,Ada King,King,ada@example.com,Ada,False\n";
    for file in [google, entra] {
        let mut expected = Member::new("ada@example.com").with_email("ada@example.com");
        expected.display_name = Some("Ada King".into());
        expected.suspended = true;
        assert_eq!(members_from(file).await, [expected]);
    }
    let template = "version:v1.0\nName [displayName] Required,User name [userPrincipalName] Required\nAda King,ada@example.com\n";
    let [ada] = &members_from(template).await[..] else { panic!("not one member") };
    let expected = json!(["ada@example.com", "ada@example.com", "Ada King"]);
    assert_eq!(json!([ada.id, ada.email, ada.display_name]), expected);
}

#[tokio::test]
async fn a_person_whose_role_and_state_read_like_headings_is_not_the_header() {
    let by_login = members_from("login,role,state\nada,member,active\n").await;
    assert_eq!(by_login, [Member::new("ada")]);
    let by_address = members_from("Email,Role,State\nada@example.com,Member,Active\n").await;
    assert_eq!(by_address, [Member::new("ada@example.com").with_email("ada@example.com")]);
    assert!(members_from("member,status\nada,Deactivated\n").await[0].suspended);
}

#[tokio::test]
async fn an_unclear_file_is_refused_with_its_row_and_cause_and_changes_nothing() {
    let cases: [(&[u8], &str); 18] = [
        (b"name,teams\nada,ops\n\nTotal: 1,\n", "row 4: \"Total: 1\" reads as a note"),
        (b"ada,ada@example.com\n", "no header row"),
        (b"name\nada\nzo\xe9\n", "line 3 has the byte 0xE9"),
        (b"PK\x03\x04", "it is a workbook"),
        (b"Staff\nmail,E-mail\n", "row 2: the columns \"mail\" and \"E-mail\""),
        (b"name,admin\r\n\r\nada,maybe\r\n", "row 3: the admin column holds \"maybe\""),
        (b"name,email\nada,a@x.org\nAda,b@x.org\n", "row 3: \"Ada\" is also in row 2"),
        (b"name,email\nada,a@x.org\nbob,a@x.org\n", "row 3: \"bob\" has the e-mail address of"),
        (b"name,admin\nada,yes\nada,no\n", "row 3: \"ada\" is also in row 2"),
        (b"name,teams\nada,\"a\nb\"\nbob,ops,docs\n", "row 3: \"docs\" stands under no heading"),
        (b"name,teams\nada,\"ops\nbob,docs\n", "row 2: a quotation mark"),
        (b"name,teams\nada,\"ops\nbob,\"docs\"\ncy,ops\n", "row 2: a quotation mark"),
        (b"name,teams\nada,\"ops\nbob,\"docs\n", "row 2: a quotation mark"),
        (b"name,teams\nada,ops\nteams,name\nops,bob\n", "row 3: it is a header with other columns"),
        (b"name,teams\nada,ops\nname,email,teams\nbob,b@x.org,ops\n", "row 1: it is a header"),
        (b"name,teams\nada,#REF!\n", "row 2: \"#REF!\" is a formula that failed"),
        (b"email\na@x.org b@x.org\n", "row 2: \"a@x.org b@x.org\" is not one"),
        (b"name,teams\nada,ops\n,docs\n", "row 3: it has neither"),
    ];
    for (file, cause) in cases {
        let operator = operator();
        let refusal = import(&operator, file).await.unwrap_err();
        assert!(refusal.contains(cause), "{refusal}");
        assert_eq!(revision(&operator).await, 0);
    }
}

#[tokio::test]
async fn an_import_is_one_commit_that_does_what_its_preview_showed_and_removes_nobody() {
    let operator = operator();
    import(&operator, "name,email,teams\nlovelace,ada@example.com,legal\n").await.unwrap();
    operator.add_member(&AddMember::new("bob")).await.unwrap();
    let before = revision(&operator).await;

    let mut request = ImportMembers::default();
    request.preview = true;
    let mut preview = operator.import_members(&request, CLEAN.as_bytes()).await.unwrap();
    assert_eq!(revision(&operator).await, before);
    preview.preview = false;
    let report = json!(import(&operator, CLEAN).await.unwrap());
    assert_eq!(report, json!(preview));
    assert_eq!(report["added"], json!(["zoé"]));
    let changes = ["becomes an admin", "joins docs", "joins ops"];
    assert_eq!(report["updated"], json!([{"id": "lovelace", "changes": changes}]));
    assert_eq!(operator.members().await.unwrap().len(), 3);
    assert_eq!(operator.member(&"lovelace".into()).await.unwrap().teams.len(), 3);

    assert_eq!(import(&operator, CLEAN).await.unwrap().unchanged, 2);
    assert_eq!(revision(&operator).await, before + 1);
    let viewer = operator.library().admin(&member("bob"));
    assert!(import(&viewer, CLEAN).await.unwrap_err().contains("needs an admin"));
}

#[tokio::test]
async fn the_heading_of_a_section_is_no_member() {
    for file in [
        "name,email,teams\nSales,,\nada,ada@example.com,ops\n",
        "name,email\n営業\nada,ada@example.com\n",
        "name,teams\nsales,\nada,Sales\n",
    ] {
        let operator = operator();
        let refusal = import(&operator, file).await.unwrap_err();
        assert!(refusal.contains("row 2") && refusal.contains("heading of a section"), "{refusal}");
        assert_eq!(revision(&operator).await, 0);
    }

    let operator = operator();
    let people = "name,email\nbob,\nada,ada@example.com\nCy,-\nzoé,zoe@example.com\nEve,\n";
    assert_eq!(import(&operator, people).await.unwrap().added.len(), 5);
    assert_eq!(import(&operator, people.replace('-', "")).await.unwrap().unchanged, 5);
}
