//! Checks the compiled scripts against Redis, luacheck, the stack's ACL and the manual. Fields,
//! keys, arguments and error tags are checked earlier, by the Lua compiler at build time.

use std::{collections::BTreeSet, fs, process::Command};

use chat_rounds_schema::{ScriptError, list_layouts, scripts as declarations};
use chat_rounds_shared::db::scripts::list_scripts;
use chat_rounds_tests::{Redis, get_repository_root};

fn read_repository_file(path: &str) -> String {
    fs::read_to_string(get_repository_root().join(path)).unwrap()
}

/// Yields the identifier after each occurrence of `prefix` that does not end a longer identifier.
fn find_names_after<'a>(text: &'a str, prefix: &'a str) -> impl Iterator<Item = &'a str> {
    let is_name = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let matches = text.match_indices(prefix);
    let offsets = matches.filter(move |(offset, _)| !text[..*offset].ends_with(is_name));
    offsets
        .filter_map(move |(offset, _)| text[offset + prefix.len()..].split(|c| !is_name(c)).next())
}

fn find_names_in_scripts(prefix: &'static str) -> BTreeSet<&'static str> {
    let sources = list_scripts().map(|script| script.unoptimized_source.text);
    sources.flat_map(|source| find_names_after(source, prefix)).collect()
}

#[tokio::test]
async fn redis_loads_both_forms_of_each_script_under_their_digests() {
    let redis = Redis::plain().await;
    for script in list_scripts() {
        for source in [&script.source, &script.unoptimized_source] {
            let sha1 = redis.try_run_command::<String>(&["SCRIPT", "LOAD", source.text]).await;
            let sha1 = sha1.unwrap_or_else(|error| panic!("{}: {error}", script.path));
            assert_eq!(sha1, source.sha1, "{}", script.path);
        }
    }
}

#[test]
fn optimized_send_creates_no_function_and_keeps_records_in_variables() {
    let send = list_scripts().find(|script| script.path == "messages/send").unwrap();
    assert!(!send.source.text.contains("function"));
    for field in ["can_manage", "messages_per_minute", "sent_bytes", "rounds_used", "account_key"] {
        let initializer = format!(" {field} = ");
        assert!(send.unoptimized_source.text.contains(&initializer), "no record has {field}");
        assert!(!send.source.text.contains(&initializer), "the record with {field} is a table");
    }
}

#[test]
fn luacheck_accepts_each_linked_script() {
    let output_directory = get_repository_root().join("target/lua");
    _ = fs::remove_dir_all(&output_directory);
    fs::create_dir_all(&output_directory).unwrap();
    for script in list_scripts() {
        let path = output_directory.join(script.path.replace('/', "-"));
        fs::write(path.with_extension("lua"), script.unoptimized_source.text).unwrap();
        // The line numbers in Redis's error messages refer to this file.
        fs::write(path.with_extension("deployed"), script.source.text).unwrap();
    }
    let output = Command::new("luacheck")
        .current_dir(get_repository_root())
        .args(["--quiet", "--no-color", "--no-max-line-length"])
        .arg(output_directory)
        .output()
        .expect("luacheck is installed");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
}

#[test]
fn scripts_return_every_declared_error_and_no_other() {
    let mut returned_tags = find_names_in_scripts("{ '");
    assert!(returned_tags.remove("ok") && returned_tags.remove("push"));
    assert_eq!(returned_tags, ScriptError::SIGNATURES.iter().map(|&(tag, _)| tag).collect());
}

/// The compiler checks fields only in code that a script can reach.
#[test]
fn every_library_function_is_used() {
    let linked_functions = find_names_in_scripts("local function ");
    for entry in fs::read_dir(get_repository_root().join("shared/lua/lib")).unwrap() {
        let library = fs::read_to_string(entry.unwrap().path()).unwrap();
        for function in find_names_after(&library, "local function ") {
            assert!(linked_functions.contains(function), "no script uses {function}");
        }
    }
}

#[test]
fn each_script_header_lists_input_output_and_errors() {
    for script in declarations::list_scripts() {
        let (path, text) =
            (script.path, read_repository_file(&format!("shared/lua/{}.lua", script.path)));
        let header_lines = text.lines().skip(1).take_while(|line| line.starts_with("--"));
        let header = header_lines.collect::<Vec<_>>().join("\n");
        let input = find_names_after(&header, "-- Input: ").next();
        assert_eq!(input, Some(script.rust_name), "{path}");
        assert!(header.contains("-- Output: "), "{path} lists no output");

        let (_, errors) =
            header.split_once("-- Errors: ").unwrap_or_else(|| panic!("{path} lists no errors"));
        let listed_tags: BTreeSet<_> = errors.split([' ', ',', '.', '\n']).collect();
        for tag in find_names_after(&text, "{ '").filter(|tag| !["ok", "push"].contains(tag)) {
            assert!(listed_tags.contains(tag), "{path} does not list {tag}");
        }
    }
}

#[test]
fn stack_acl_allows_every_command_that_scripts_call() {
    let template = read_repository_file("template.yaml");
    let allowed_commands: BTreeSet<_> = find_names_after(&template, "+").collect();
    let called_commands = find_names_in_scripts("redis.call('");
    assert!(called_commands.contains("XADD"));
    for command in called_commands {
        assert!(
            allowed_commands.contains(&*command.to_lowercase()),
            "AccessString lacks {command}"
        );
    }
}

#[test]
fn manual_lists_every_stored_layout() {
    let page = read_repository_file("docs/architecture.md");
    let layouts = list_layouts().into_iter().filter(|layout| layout.is_stored);
    let rows = layouts.map(|layout| format!("| {layout} |"));
    let missing_rows: Vec<_> = rows.filter(|row| !page.contains(row)).collect();
    assert!(missing_rows.is_empty(), "docs/architecture.md lacks:\n{}", missing_rows.join("\n"));
}
