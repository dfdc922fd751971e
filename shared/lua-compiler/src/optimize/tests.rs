//! Differential tests: Redis runs each script with and without optimization, and the results must
//! be equal. They need `redis-server` on the `PATH`, or its path in `TEST_REDIS_SERVER`.

use std::{
    env,
    io::{BufRead, BufReader},
    process::{Child, Command, Stdio},
};

use redis::{Connection, Value};
use tempfile::TempDir;

use super::optimize_code;

/// A Redis server that listens on a Unix socket only.
struct TestRedis {
    server: Child,
    connection: Connection,
    _directory: TempDir,
}

impl TestRedis {
    fn start() -> Self {
        let directory = TempDir::new().unwrap();
        let socket_path = directory.path().join("redis.sock");
        let mut server =
            Command::new(env::var("TEST_REDIS_SERVER").unwrap_or("redis-server".into()))
                .args(["--port", "0", "--save", "", "--unixsocket"])
                .arg(&socket_path)
                .stdout(Stdio::piped())
                .spawn()
                .expect("redis-server is installed");
        let mut log_lines = BufReader::new(server.stdout.as_mut().unwrap()).lines();
        let is_ready = log_lines.any(|line| line.unwrap().contains("eady to accept connections"));
        assert!(is_ready, "redis-server exited during startup");
        let client = redis::Client::open(format!("redis+unix://{}", socket_path.display()));
        Self {
            server,
            connection: client.unwrap().get_connection().unwrap(),
            _directory: directory,
        }
    }

    /// Returns the script's reply, or `None` if it indexed nil or false, and then the list `log`.
    fn run_script(&mut self, code: &str, input: u8) -> (Option<Value>, Vec<String>) {
        redis::cmd("FLUSHALL").exec(&mut self.connection).unwrap();
        let reply = redis::cmd("EVAL").arg((code, 1, "log", input)).query(&mut self.connection);
        if let Err(error) = &reply {
            assert!(error.to_string().contains("attempt to index"), "{error}:\n{code}");
        }
        let log = redis::cmd("LRANGE").arg(("log", 0, -1)).query(&mut self.connection).unwrap();
        (reply.ok(), log)
    }
}

impl Drop for TestRedis {
    fn drop(&mut self) {
        _ = self.server.kill();
        _ = self.server.wait();
    }
}

/// `n` is the script's input, and `log` is a function with a visible side effect.
const PREAMBLE: &str = "local n = tonumber(ARGV[1])
    local function log(text) return redis.call('RPUSH', KEYS[1], text) end\n";

/// Runs `body` with `n` from 1 to 3, and returns the values of `n` for which it indexed nil or false.
fn compare_results(body: &str) -> Vec<u8> {
    let source = format!("{PREAMBLE}{body}");
    let optimized = optimize_code(&source).unwrap();
    let mut redis = TestRedis::start();
    let has_failed = |&input: &u8| {
        let expected = redis.run_script(&source, input);
        assert_eq!(redis.run_script(&optimized, input), expected, "n = {input}:\n{optimized}");
        expected.0.is_none()
    };
    (1..=3).filter(has_failed).collect()
}

fn assert_equivalent(body: &str) {
    assert_eq!(compare_results(body), [0_u8; 0], "the script raised an error");
}

fn assert_rejected(body: &str, expected_message: &str) {
    let message = optimize_code(&format!("{PREAMBLE}{body}")).unwrap_err();
    assert!(message.contains(expected_message), "{message}");
}

#[test]
fn functions_and_records_are_eliminated_without_redundant_checks() {
    let optimized = optimize_code(
        "local function create(n) return { count = n, inner = { total = 0 } } end
         local record = create(ARGV[1])
         record.inner.total = record.count
         return record.inner.total",
    );
    let optimized = optimized.unwrap();
    for text in ["function", "{", ".field"] {
        assert!(!optimized.contains(text), "{text} remains in:\n{optimized}");
    }
}

#[test]
fn operand_before_a_call_is_evaluated_before_it() {
    assert_equivalent(
        "local function increment(r) r.n = r.n + 1 return r.n end
         local r = { n = n }
         return { r.n, increment(r), r.n + increment(r), r.n }",
    );
}

#[test]
fn assignment_target_is_evaluated_before_the_call() {
    assert_equivalent(
        "local function append(list) list[#list + 1] = 7 return 8 end
         local list = { n }
         list[#list + 1] = append(list)
         return list",
    );
}

#[test]
fn right_operand_short_circuits() {
    assert_equivalent(
        "local function increment(r) r.n = r.n + 10 return r.n > 11 end
         local r = { n = n }
         local found = n > 1 and increment(r) or n == 1 and increment(r) or increment(r)
         if n == 3 then r.n = 0 elseif increment(r) then r.n = -r.n end
         return { r.n, found and 1 or 0 }",
    );
}

#[test]
fn return_exits_only_the_loops_of_its_function() {
    assert_equivalent(
        "local function find(n)
           for i = 1, 3 do for j = 1, 3 do if i * j == 2 * n + 2 then return i, j end end end
           return 0
         end
         local all = {}
         for k = n, 3 do local i, j = find(k) all[#all + 1] = i * 10 + (j or 7) end
         return all",
    );
}

#[test]
fn while_loop_reevaluates_its_condition_and_exits_on_return() {
    assert_equivalent(
        "local function get_next(r) return { n = r.n + 1 } end
         local function count_up(n)
           local r = { n = n }
           while r.n < 4 do r = get_next(r) if r.n == n * 2 then return -r.n end end
           return r.n
         end
         return count_up(n)",
    );
}

#[test]
fn only_the_last_expression_gives_several_values() {
    assert_equivalent(
        "local function get_pair(n) return n, n + 1 end
         local function forward(n) return 0, get_pair(n) end
         local a, b, c = get_pair(n), get_pair(10)
         return { a, b, c, (get_pair(20)), get_pair(30) + 1, forward(n) }",
    );
}

#[test]
fn extra_results_of_a_built_in_are_kept() {
    assert_equivalent(
        "local function get_bytes(text) return text:byte(1, 3) end
         local function iterate(list) return ipairs(list) end
         local function add(a, b, c) return a + b + (c or 0) end
         local a, b, c = get_bytes(('abc'):sub(n))
         local sum = add(get_bytes('xyz'))
         for index, value in iterate { 5, 6 } do sum = sum + index * value end
         return { a, b or 0, c or 0, sum }",
    );
}

#[test]
fn built_in_argument_before_the_last_gives_one_value() {
    assert_equivalent(
        "local function add(a, b, c) return a + b + (c or 0) end
         return add(('abc'):byte(1, 3), n)",
    );
}

#[test]
fn function_without_results_adds_no_argument() {
    assert_equivalent(
        "local function record() log('called') end
         local function forward() return record() end
         return select('#', n, forward())",
    );
}

#[test]
fn unused_results_keep_their_side_effects() {
    assert_equivalent(
        "local function write_twice() return log('first'), log('second') end
         write_twice()
         return (write_twice())",
    );
}

#[test]
fn varying_result_count_is_rejected_where_it_is_observable() {
    for function in ["return text:byte(1, n)", "if n > 1 then return text end"] {
        let declaration = format!("local function get_values(text) {function} end\n");
        assert_rejected(&format!("{declaration}return {{ get_values('abc') }}"), "`get_values`");
        assert_equivalent(&format!("{declaration}return {{ (get_values('abc')) }}"));
    }
}

#[test]
fn parameter_is_a_copy_of_its_argument() {
    assert_equivalent(
        "local function add(n, step) n = n + (step or 1) return n end
         local m = add(n, n)
         return { n, m, add(add(n)) }",
    );
}

#[test]
fn two_records_from_one_constructor_stay_distinct() {
    assert_equivalent(
        "local function create(n) return { n = n } end
         local a, b = create(1), create(2)
         local chosen = a
         if n == 2 then chosen = b end
         chosen.n = 9
         return { a.n, b.n }",
    );
}

#[test]
fn each_iteration_creates_its_own_record() {
    assert_equivalent(
        "local sum, previous = 0
         for i = 1, 3 do
           local r, fresh = { n = i * n }, { n = i }
           if i == 1 then fresh.mark = 100 end
           sum = sum + (previous and previous.n or 0) + (fresh.mark or 0)
           previous = r
         end
         return sum",
    );
}

#[test]
fn stored_compared_or_indexed_record_stays_a_table() {
    assert_equivalent(
        "local a, b, c, d = { n = n }, { n = 5 }, { n = 6 }, { n = 7 }
         local list = { a }
         list[1].n = 8
         return { a.n, b == c and 1 or 0, d['n'] }",
    );
}

#[test]
fn access_to_an_absent_record_still_raises_an_error() {
    let accesses = [
        "return r.n",
        "return { log('before'), r.n, log('after') }",
        "r.n = log('before') log('after')",
        "r.inner.n = log('value')",
        "if n == 3 or r.inner.n then log('after') end",
        "local copy = r.inner return copy.n",
    ];
    for absent in ["nil", "false"] {
        for access in accesses {
            let failed_inputs = compare_results(&format!(
                "local function find(n)
                   if n == 2 then return {absent} end
                   return {{ n = n, inner = {{ n = n }} }}
                 end
                 local r = find(n)
                 {access}"
            ));
            assert_eq!(failed_inputs, [2], "{access}");
        }
    }
}

#[test]
fn access_after_a_record_is_cleared_raises_an_error() {
    let failed_inputs = compare_results(
        "local r = { n = 0 }
         for i = 1, n do log(r.n) if i == 2 then r = nil end end
         return 0",
    );
    assert_eq!(failed_inputs, [3]);
}

#[test]
fn unrolled_loop_skips_nil_items() {
    assert_equivalent(
        "local function create(n) if n ~= 2 then return { n = n } end end
         local tx, sum = { user = create(n) }, 0
         tx.peer = create(n + 1)
         for _, item in pairs { tx.user, tx.peer, tx.subject } do
           item.n = item.n * 2
           sum = sum * 10 + item.n
         end
         for _, item in pairs { tx.user, tx.peer } do sum = sum * 10 + _ end
         return { sum, tx.peer and tx.peer.n or 0 }",
    );
}

#[test]
fn code_that_cannot_be_inlined_is_rejected() {
    assert_rejected("local function reset() n = 0 end reset()", "`reset` assigns `n`");
    assert_rejected("while log('x') < 3 do end", "`while` condition");
    assert_rejected(&"local input = ARGV[1]\n".repeat(200), "Lua allows 200");
}
