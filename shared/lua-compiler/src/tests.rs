//! Tests of linking, checking and code generation, on small scripts and declarations.

use std::collections::BTreeMap;

use chat_rounds_schema::{
    layout::{FieldType, LayoutDescriptor},
    script::{ArgumentType, ReplyDescriptor, ReplyType, ScriptDescriptor},
};

use crate::{CompiledScript, Declarations, compile_scripts};

const NUMBER: FieldType = FieldType::Unsigned(4);

const STATE: &LayoutDescriptor = &LayoutDescriptor {
    name: "state",
    rust_name: "State",
    is_stored: true,
    fields: &[("opened_at", NUMBER), ("rounds", NUMBER), ("seq", NUMBER), ("closed_at", NUMBER)],
    pack_defaults: || vec![0; 16],
};

const PLAIN_SCRIPT: &ScriptDescriptor = &ScriptDescriptor {
    path: "test",
    rust_name: "Test",
    leading_records: &[],
    arguments: &[],
    reply: ReplyType::Plain,
};

const TYPED_SCRIPT: &ScriptDescriptor = &ScriptDescriptor {
    arguments: &[("states", ArgumentType::List(&ArgumentType::Record(STATE)))],
    reply: ReplyType::Struct(&ReplyDescriptor {
        name: "summary",
        rust_name: "Summary",
        fields: &[("is_new", ReplyType::Flag), ("seq", ReplyType::Optional(&ReplyType::Plain))],
    }),
    ..*PLAIN_SCRIPT
};

const LIBRARIES: [(&str, &str); 3] = [
    (
        "lib/state",
        "-- @keys state, timers
local function load_state() return unpack_state(redis.call('GET', keys.state)) end
local function count_timers() return redis.call('ZCARD', keys.timers) end",
    ),
    ("lib/outer", "-- @include state\nlocal function get_seq() return load_state().seq end"),
    ("lib/sibling", "local function get_rounds() return load_state().rounds end"),
];

/// Returns the compiled script, or all error messages as one string.
fn compile(script: &'static ScriptDescriptor, body: &str) -> Result<CompiledScript, String> {
    let declarations = Declarations::new(vec![script], vec![STATE], "local LIMIT = 3".into())?;
    let mut sources = BTreeMap::from(LIBRARIES.map(|(path, text)| (path.into(), text.into())));
    sources.insert("test".into(), format!("#!lua\n{body}"));
    match compile_scripts(&declarations, &sources) {
        Ok(mut scripts) => Ok(scripts.remove(0)),
        Err(errors) => Err(errors.iter().map(|error| format!("{error}\n")).collect()),
    }
}

fn assert_errors(script: &'static ScriptDescriptor, cases: &[(&str, &str)]) {
    for (body, expected) in cases {
        let messages = compile(script, body).err().unwrap_or_default();
        assert!(messages.contains(expected), "expected {expected:?} for {body:?}: {messages:?}");
    }
}

#[test]
fn script_gets_only_the_functions_keys_and_fields_that_it_uses() {
    let script = compile(PLAIN_SCRIPT, "-- @include outer\nreturn get_seq()").unwrap();
    let source = script.unoptimized_source;
    assert_eq!(script.keys, ["state"]);
    assert!(
        source.starts_with("#!lua\n") && source.contains("struct.unpack('>c8I4', "),
        "{source}"
    );
    for unused in ["count_timers", "LIMIT", " pack_state", "closed_at"] {
        assert!(!source.contains(unused), "{unused} is in:\n{source}");
    }
}

#[test]
fn whole_directive_computed_index_and_rest_unpack_every_field() {
    for body in [
        "-- @whole state\nreturn pack_state(unpack_state(''))",
        "return unpack_state('')['se' .. 'q']",
        "return unpack_state('').rest",
    ] {
        let source = compile(PLAIN_SCRIPT, body).unwrap().unoptimized_source;
        assert!(source.contains("struct.unpack('>I4I4I4I4', "), "{source}");
    }
}

#[test]
fn only_a_marked_script_is_optimized() {
    let body = "-- @include outer\nreturn get_seq()";
    assert!(compile(PLAIN_SCRIPT, body).unwrap().optimized_source.is_none());

    let script = compile(PLAIN_SCRIPT, &format!("-- @optimize\n{body}")).unwrap();
    assert!(script.optimized_source.is_some_and(|source| !source.contains("function")));
}

#[test]
fn misspelt_field_is_reported_with_its_file_and_line() {
    let error = compile(PLAIN_SCRIPT, "local record = unpack_state('')\nreturn record.sqe").err();
    assert_eq!(error.as_deref(), Some("lua/test.lua:3: `State` has no field `sqe`\n"));
}

#[test]
fn misspelt_field_is_found_wherever_the_record_flows() {
    let bodies = [
        "local record = unpack_state('') record.sqe = 1",
        "local function get(record) return record.sqe end return get(unpack_state(''))",
        "local function load() return nil, unpack_state('') end local _, r = load() return r.sqe",
        "local tx = { state = nil } tx.state = unpack_state('') return tx.state.sqe",
        "for _, record in pairs { false or unpack_state('') } do return record.sqe end",
        "local list = {} table.insert(list, { seq = 1 }) return table.remove(list).sqe",
        "local list = {} list[1] = { seq = 1 } return list[1].sqe",
        "return pack_state { opened_at = 1, rounds = 1, sqe = 1, closed_at = 1 }",
    ];
    assert_errors(PLAIN_SCRIPT, &bodies.map(|body| (body, "has no field `sqe`")));
}

#[test]
fn transient_directive_adds_a_field() {
    let body = "local record = unpack_state('') record.is_changed = true";
    assert_errors(PLAIN_SCRIPT, &[(body, "has no field `is_changed`")]);
    assert!(compile(PLAIN_SCRIPT, &format!("-- @transient state.is_changed\n{body}")).is_ok());
}

#[test]
fn record_cannot_leave_the_analysis() {
    assert_errors(
        PLAIN_SCRIPT,
        &[
            ("return unpack({ unpack_state('') }).seq", "`State` cannot be passed to `unpack`"),
            ("return { 'ok', { seq = 1 } }", "whose fields Redis would drop"),
            ("return pack_state { seq = 1 }", "field `rounds` of `State` is missing"),
        ],
    );
}

#[test]
fn arguments_and_reply_must_match_the_declaration() {
    let valid = "return encode_summary { is_new = args.states[1].seq == 0 }";
    let source = compile(TYPED_SCRIPT, valid).unwrap().unoptimized_source;
    assert!(source.contains("{ reply.is_new and 1 or 0, reply.seq or false }"), "{source}");
    assert_errors(
        TYPED_SCRIPT,
        &[
            ("return args.sates", "`Test` has no field `sates`"),
            ("return args.states[1].sqe", "`State` has no field `sqe`"),
            ("return 0", "`args.states` is declared in `Test` but not used"),
            ("return 0", "`encode_summary` is not called"),
            ("return encode_summary { is_new = true, sqe = 1 }", "`Summary` has no field `sqe`"),
            ("return encode_summary { seq = 1 }", "field `is_new` of `Summary` is missing"),
        ],
    );
}

#[test]
fn error_tags_and_values_must_match_the_enum() {
    assert_errors(
        PLAIN_SCRIPT,
        &[
            ("return { 'not_fuond' }", "`not_fuond` is not the tag of a `ScriptError`"),
            ("return { 'turn_full' }", "error `turn_full` takes the values [\"limit\"]"),
        ],
    );
}

#[test]
fn invalid_directives_are_reported() {
    assert_errors(
        PLAIN_SCRIPT,
        &[
            ("-- @optimise", "unknown directive `@optimise`"),
            ("-- @include missing", "the library is missing"),
            (
                "-- @include state, sibling",
                "lua/lib/sibling.lua:1: `load_state` is in lib/state.lua",
            ),
            ("-- @keys inboxes", "`inboxes` is not a key"),
            ("-- @keys inbox", "key `inbox` is declared but not used"),
            ("-- @whole sate", "`sate` is not a layout"),
            ("return keys.inbox", "`keys.inbox` needs `@keys inbox`"),
            ("local a\n-- @optimize", "must precede the file's first statement"),
        ],
    );
}

#[test]
fn code_outside_the_dialect_is_reported() {
    assert_errors(
        PLAIN_SCRIPT,
        &[
            ("local a =\n\nend", "lua/test.lua:"),
            ("return ARGV[1]", "`ARGV` is not defined"),
            ("count = 1", "cannot assign `count`"),
            ("return function() end", "an anonymous function is not supported"),
            ("local function f(...) end", "`...` is not supported"),
            ("repeat until true", "`repeat` is not supported"),
            ("return { 1, a = 2 }", "both named fields and list items"),
            ("local function f() return f() end", "`f` is recursive"),
            ("local function f() end return f", "may only be called"),
            ("local function f() end f(1)", "`f` takes 0 arguments, but 1 were given"),
            ("do local function f() end end", "must be declared at the top level"),
        ],
    );
}
