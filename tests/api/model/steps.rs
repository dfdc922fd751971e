//! Strategies that generate steps. Ids and values come from small sets, so that they often collide.
//! Times are multiples of ten seconds, so that the clock often equals a deadline exactly.

use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use serde_json::{Value, json};

use crate::common::merge_json;

pub const ADMIN: &str = "backend";
/// Placeholder for the id of the direct conversation between the patient and the doctor.
pub const DIRECT: &str = "direct";

#[derive(Clone, Debug)]
pub enum Step {
    Call(Call),
    SetPolicy(Value),
    Wait(u64),
    Sweep,
    Compare,
}

#[derive(Clone, Debug)]
pub struct Call {
    pub kind: CallKind,
    pub user: &'static str,
    pub conversation: &'static str,
    pub body: Value,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CallKind {
    Open,
    Send,
    Grant,
    Read,
    Assign,
    Notice,
    Note,
    Claim,
    Retract,
    Close,
    Erase,
}

pub fn any_step() -> impl Strategy<Value = Step> {
    let (all_ids, consultation_ids) = (["a", "a", "a", "b", DIRECT], ["a", "a", "b"]);
    let callers = ["patient", "patient", "patient", "doctor", "doctor", "nurse", "stranger", ADMIN];
    let policy = json!({"rounds": [3, 4, null], "responder_grant_limit": [0, 2, 3, null]});
    let grant =
        json!({"id": ["g", "h", "i"], "rounds": [1, 2], "extend_seconds": [30, null, null]});
    let terms = prop_oneof![
        1 => Just(json!({"asker": "patient", "ttl_seconds": 100})),
        1 => any_object(json!({"asker": ["patient"], "ttl_seconds": [100], "unlimited": [true]})),
        4 => any_object(json!({
            "asker": ["patient", "patient", "stranger"], "rounds": [0, 1, 2, 2],
            "ttl_seconds": [30, 200], "answer_within_seconds": [null, 60],
            "messages_per_turn": [null, 2], "metadata": [null, {"order": 1}],
            "remind_before_seconds": [null, 20],
        })),
    ];
    let any_responder =
        || any_object(json!({"responder": ["doctor", "doctor", "doctor", "nurse"]}));
    let any_queue = || any_object(json!({"queue": ["skin", "skin", "eyes"]}));
    let terms = merge_strategies(terms, prop_oneof![4 => any_responder(), 1 => any_queue()]);
    let next_responder =
        any_object(json!({"responder": ["doctor", "doctor", "nurse", "nurse", "patient"]}));
    let assignment = merge_strategies(
        any_object(
            json!({"id": ["s", "t", "u", "v", "w"], "replaces": ["doctor", "doctor", "nurse", null]}),
        ),
        prop_oneof![3 => next_responder, 1 => any_queue()],
    );
    let notice =
        any_object(json!({"id": ["m", "n", "o"], "author": ["bot"], "body": ["x", "x", "y"]}));
    let note = json!({"id": ["m", "n", "o"], "body": ["x", "x", "y"]});
    let admin_note = merge_json(note.clone(), json!({"author": ["bot"]}));
    let claim = json!({"id": ["c", "d", "e"], "queue": ["skin", "skin", "skin", "eyes"]});
    let void = json!({"seq": [2, 3, 3, 3, 4, 4, 5, 6, 7], "void_round": [true]});
    prop_oneof![
        3 => any_call(CallKind::Note, &callers[2..7], &all_ids, any_object(note)),
        1 => any_call(CallKind::Note, &[ADMIN], &all_ids, any_object(admin_note)),
        4 => any_call(CallKind::Claim, &callers[2..6], &["a"], any_object(claim)),
        12 => any_call(CallKind::Retract, &["patient", "doctor", "doctor", ADMIN, ADMIN], &all_ids, any_object(void)),
        8 => any_call(CallKind::Open, &[ADMIN], &consultation_ids, terms),
        40 => (select(all_ids.to_vec()), select(callers.to_vec())).prop_flat_map(any_send),
        6 => any_call(CallKind::Grant, &["patient", "doctor", "doctor", ADMIN, ADMIN], &all_ids, any_object(grant)),
        8 => any_call(CallKind::Read, &callers[..7], &all_ids, (1..12).prop_map(|seq| json!({"up_to": seq}))),
        7 => any_call(CallKind::Assign, &[ADMIN], &all_ids, assignment),
        2 => any_call(CallKind::Notice, &[ADMIN], &all_ids, notice),
        6 => any_call(CallKind::Retract, &callers, &all_ids, (1..9).prop_map(|seq| json!({"seq": seq}))),
        1 => any_call(CallKind::Close, &callers, &all_ids, Just(Value::Null)),
        2 => any_call(CallKind::Erase, &[ADMIN], &all_ids, Just(Value::Null)),
        2 => any_object(policy).prop_map(Step::SetPolicy),
        8 => select(&[10, 10, 30, 60][..]).prop_map(Step::Wait),
        6 => Just(Step::Sweep),
        3 => Just(Step::Compare),
    ]
}

fn any_call(
    kind: CallKind,
    callers: &[&'static str],
    conversations: &[&'static str],
    body: impl Strategy<Value = Value> + 'static,
) -> BoxedStrategy<Step> {
    (select(callers.to_vec()), select(conversations.to_vec()), body)
        .prop_map(move |(user, conversation, body)| {
            Step::Call(Call { kind, user, conversation, body })
        })
        .boxed()
}

fn merge_strategies(
    first: impl Strategy<Value = Value>,
    second: impl Strategy<Value = Value>,
) -> impl Strategy<Value = Value> {
    (first, second).prop_map(|(first, second)| merge_json(first, second))
}

/// Generates an object with one of the values in `choices` for each field. `null` omits the field.
fn any_object(choices: Value) -> impl Strategy<Value = Value> {
    let fields = choices.as_object().unwrap().iter();
    let fields = fields
        .map(|(name, values)| (Just(name.clone()), select(values.as_array().unwrap().clone())));
    let is_present = |(_, value): &(String, Value)| !value.is_null();
    fields
        .collect::<Vec<_>>()
        .prop_map(move |fields| fields.into_iter().filter(is_present).collect())
}

fn any_send((conversation, user): (&'static str, &'static str)) -> BoxedStrategy<Step> {
    let is_direct = conversation == DIRECT;
    let user = if is_direct && ["stranger", "nurse"].contains(&user) { "doctor" } else { user };
    let senders = select(if user == ADMIN { vec!["patient", "doctor"] } else { vec![user] });
    let body = senders.prop_flat_map(move |sender| {
        let is_responder = ["doctor", "nurse"].contains(&sender);
        let to = match (is_responder, is_direct) {
            (true, true) => json!(["patient"]),
            (false, true) => json!(["doctor"]),
            (true, false) => json!(["patient", "patient", null]),
            (false, false) => json!(["doctor", "doctor", "nurse", null]),
        };
        let addressing = any_object(json!({"from": [(user == ADMIN).then_some(sender)], "to": to}));
        let content = || any_content(user == ADMIN, is_responder && !is_direct);
        let ids = prop_oneof![3 => Just(1), 1 => Just(3)]
            .prop_flat_map(|count| subsequence(Vec::from_iter('a'..='t'), count));
        let messages = (ids, [content(), content(), content()]).prop_map(|(ids, contents)| {
            let messages = ids
                .iter()
                .zip(contents)
                .map(|(id, content)| merge_json(content, json!({"id": id})));
            json!({"messages": messages.collect::<Value>()})
        });
        merge_strategies(addressing, messages)
    });
    any_call(CallKind::Send, &[user], &[conversation], body)
}

fn any_content(is_admin: bool, is_responder: bool) -> BoxedStrategy<Value> {
    let free = if is_admin { json!([false, true]) } else { json!([false]) };
    let ordinary = any_object(json!({"body": ["x", "x", "x", "y"], "free": free}));
    let invitation_or_correction = any_object(json!({
        "body": ["x"], "free": [true], "invites_reply": [true, null], "replaces": [null, null, null, 2, 3, 4],
    }));
    if is_responder {
        prop_oneof![3 => ordinary, 2 => invitation_or_correction].boxed()
    } else {
        ordinary.boxed()
    }
}
