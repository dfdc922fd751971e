//! Calls the scripts in `lua/`, which `build.rs` has compiled, and decodes their replies.
//!
//! A call is an `EVALSHA` with the script's keys, the leading records of its kind (none, the call
//! context, or the context and the write target) and its own arguments. A reply is one of:
//!
//! | Lua | Meaning |
//! |---|---|
//! | a string | The result. Redis returns a string much faster than a table. |
//! | `{ 'ok', result }` | The result. |
//! | `{ 'push', result, ... }` | The result, and the payload to push to sockets. |
//! | `{ tag, ... }` | A [`ScriptError`] and its fields. |

mod compiled;
mod errors;

use chat_rounds_schema::{
    ScriptError,
    keys::KeyScope,
    script::{EncodedArguments, GlobalScript, PUSH_TAG, ReplyReader, SUCCESS_TAG, Script},
};
use redis::{Cmd, FromRedisValue, ToRedisArgs, Value};
use tokio::time::Instant;

pub use self::compiled::{CompiledScript, ScriptSource, list_scripts};
use super::client::{RedisClient, decode_reply};
use crate::Result;

/// A script and its encoded arguments. It is not generic, so that the code that retries a call is
/// compiled once rather than for each script.
pub struct ScriptCall {
    script: &'static CompiledScript,
    arguments: EncodedArguments,
}

pub enum ScriptReply {
    Success { result: Value, push_payload: Option<ReplyReader> },
    Error(ScriptError),
}

impl ScriptCall {
    pub fn new<S: Script>(arguments: &S) -> Self {
        // Found at compile time, so a binary contains only the scripts that it calls.
        let script = const { compiled::find_script(S::DESCRIPTOR.path) };
        Self { script, arguments: arguments.encode_arguments() }
    }

    fn build_command(
        &self,
        tenant: &str,
        scope: &KeyScope<'_>,
        leading_records: impl ToRedisArgs,
    ) -> Cmd {
        let CompiledScript { keys, item_keys, .. } = self.script;
        // Enough for a typical send, so that the buffers do not grow.
        let mut command = Cmd::with_capacity(24, 1536);
        command.arg("EVALSHA").arg(self.script.select_source().sha1);
        command.arg(keys.len() + item_keys.len() * scope.each.len());
        for kind in *keys {
            command.arg(kind.build_scoped_key(tenant, scope));
        }
        for id in scope.each {
            for kind in *item_keys {
                command.arg(kind.build_key(tenant, id));
            }
        }
        command.arg(leading_records);
        for argument in self.arguments.iter() {
            command.arg(argument);
        }
        command
    }
}

impl ScriptReply {
    fn decode(reply: Value) -> Result<Self> {
        if !matches!(reply, Value::Array(_)) {
            return Ok(Self::Success { result: reply, push_payload: None });
        }
        let mut values: ReplyReader = decode_reply(reply)?;
        Ok(match values.read::<String>()?.as_str() {
            SUCCESS_TAG => Self::Success { result: values.read()?, push_payload: None },
            PUSH_TAG => Self::Success { result: values.read()?, push_payload: Some(values) },
            tag => Self::Error(ScriptError::decode(tag, values)?),
        })
    }

    /// Decodes the result, or converts the script's error to the API's.
    pub fn into_result<T: FromRedisValue>(self) -> Result<T> {
        match self {
            Self::Success { result, .. } => decode_reply(result),
            Self::Error(error) => Err(error.into()),
        }
    }
}

impl RedisClient {
    /// Runs `call` on the keys of `tenant` and `scope`. `build_leading_records` is called once for
    /// each attempt, because each has its own fencing token.
    pub async fn run_script<R: ToRedisArgs>(
        &self,
        call: &ScriptCall,
        tenant: &str,
        scope: &KeyScope<'_>,
        mut build_leading_records: impl FnMut() -> R,
        deadline: Instant,
    ) -> Result<ScriptReply> {
        let build_command = || call.build_command(tenant, scope, build_leading_records());
        let source = call.script.select_source().text;
        ScriptReply::decode(self.eval_script(build_command, source, deadline).await?)
    }

    /// Runs a script whose keys belong to no tenant.
    pub async fn run_global_script<S: GlobalScript>(
        &self,
        arguments: &S,
        deadline: Instant,
    ) -> Result<S::Reply> {
        let (call, scope) = (ScriptCall::new(arguments), KeyScope::default());
        let no_records = || None::<u8>;
        self.run_script(&call, "", &scope, no_records, deadline).await?.into_result()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Code;

    fn decode_list(tag: &str, numbers: &[i64]) -> Result<ScriptReply> {
        let values = numbers.iter().copied().map(Value::Int);
        let values = [Value::BulkString(tag.into())].into_iter().chain(values);
        ScriptReply::decode(Value::Array(values.collect()))
    }

    #[test]
    fn push_reply_separates_result_from_payload() {
        let Ok(ScriptReply::Success { result, push_payload }) = decode_list("push", &[1, 2]) else {
            panic!("expected a successful reply");
        };
        assert_eq!(result, Value::Int(1));
        assert_eq!(push_payload.unwrap().read::<u8>().unwrap(), 2);
    }

    #[test]
    fn error_fields_become_detail_and_retry_after() {
        let reply = decode_list("too_many_messages", &[600, 1500]).unwrap();
        let error = reply.into_result::<()>().unwrap_err();
        assert_eq!((error.code, error.retry_after_seconds), (Code::RateLimited, Some(2)));
        assert!(error.to_string().contains("600"), "{error}");
    }

    #[test]
    fn unknown_tag_or_missing_field_is_a_decode_error() {
        for reply in [decode_list("no_such_error", &[]), decode_list("turn_full", &[])] {
            assert_eq!(reply.err().map(|error| error.code), Some(Code::Unavailable));
        }
    }
}
