//! The README, the demo page and the OpenAPI document. `tests/packaging` also runs these tests on
//! installed binaries.

use std::fs::{create_dir, read_to_string, write};

use chat_rounds_tests::{
    Env, assert_json_includes, create_isolated_command, get_binary_directory, get_repository_root,
    run_command,
};
use serde_json::Value;

use crate::support::*;

/// Starts a line of the README's script that shows fields of the preceding command's response.
const EXPECTED_OUTPUT_PREFIX: &str = "#> ";

#[tokio::test]
async fn readme_walkthrough_prints_documented_responses() {
    let readme = read_to_string(get_repository_root().join("README.md")).unwrap();
    let script = readme.split_once("```bash\n").unwrap().1.split_once("```").unwrap().0;
    let (harness, _) = start_harness(&Env::default()).await;

    // The harness's home directory acts as the checkout, and `.curlrc` maps port 8080 to the harness.
    let home = harness.home.path();
    create_dir(home.join("target")).unwrap();
    std::os::unix::fs::symlink(get_binary_directory(), home.join("target/debug")).unwrap();
    let curl_config = format!("connect-to = 127.0.0.1:8080:{}\n", harness.port.address());
    write(home.join(".curlrc"), curl_config).unwrap();
    let mut shell = create_isolated_command("bash", &Env::default());
    let output = run_command(shell.current_dir(home).env("CURL_HOME", home).args(["-euc", script]));

    let responses = serde_json::Deserializer::from_str(&output).into_iter::<Value>();
    let responses: Vec<_> = responses.map(Result::unwrap).collect();
    let expected_responses: Vec<_> =
        script.lines().filter_map(|line| line.strip_prefix(EXPECTED_OUTPUT_PREFIX)).collect();
    assert_eq!(responses.len(), expected_responses.len(), "{output}");
    for (response, expected) in responses.iter().zip(expected_responses) {
        assert_json_includes(response, serde_json::from_str(expected).unwrap());
    }
    assert!(responses.iter().any(|response| response["code"] == "rounds_exhausted"));
}

#[tokio::test]
async fn web_assets_are_embedded_in_binary() {
    let (_harness, users) = start_harness(&create_test_env()).await;
    let (client, web_directory) =
        (users.stranger.with_token(None), get_repository_root().join("local/web"));
    let files = run_command(
        create_isolated_command("find", &Env::default())
            .current_dir(&web_directory)
            .args([".", "-type", "f"]),
    );
    for file in files.lines() {
        let response = client.get(&file[1..].replace("/index.html", "/")).await;
        assert!(response.text == read_to_string(web_directory.join(file)).unwrap(), "{response}");
        if file.ends_with(".js") {
            assert_eq!(response.header("content-type"), "text/javascript; charset=utf-8");
        }
    }
}

#[tokio::test]
async fn committed_printed_and_served_openapi_documents_are_equal() {
    let (harness, users) = start_harness(&create_test_env()).await;
    let committed = read_to_string(get_repository_root().join("docs/openapi.json")).unwrap();
    let printed =
        run_command(&mut create_cli_command(harness.home.path(), &Env::default(), "openapi"));
    assert!(committed == printed, "docs/openapi.json is out of date: run `make openapi`");

    let served = users.stranger.with_token(None).get("/openapi.json").await.assert_success();
    assert_eq!(served, serde_json::from_str::<Value>(&committed).unwrap());
    assert!(served["openapi"].as_str().unwrap().starts_with("3.1."));
}

#[test]
fn relative_links_in_docs_resolve() {
    let docs =
        get_repository_root().join("docs").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let pages = docs.chain([get_repository_root().join("README.md")]);
    let mut broken_links = Vec::new();
    for page in pages.filter(|path| path.extension().is_some_and(|extension| extension == "md")) {
        let text = read_to_string(&page).unwrap();
        let prose: String = text.split("```").step_by(2).collect();
        let files = prose.split("](").skip(1).filter_map(|link| link.split([')', '#']).next());
        for file in files.filter(|file| !file.is_empty() && !file.contains("://")) {
            if !page.with_file_name(file).exists() {
                broken_links.push(format!("{}: {file}", page.display()));
            }
        }
    }
    assert!(broken_links.is_empty(), "{broken_links:#?}");
}
