//! Compares `send` with a Python function and an empty function: cold starts, warm sends and memory.

use std::process::Command;
use std::time::{Duration, Instant};

use chat_rounds_tests::{
    Env, Proxy, Redis, create_isolated_command, get_binary_directory, get_repository_root,
};

use crate::api::{ApiClient, Consultation, TimedResponse};
use crate::deployed_redis::DeployedRedis;
use crate::http::elapsed_ms;
use crate::lambda::Lambda;
use crate::metrics::{read_cpu_us, read_peak_mib};
use crate::report::{format_number, format_ratio, median, print_row, print_table_header};
use crate::scale_count;

const REDIS_LATENCY: Duration = Duration::from_millis(1);
const COLUMNS: [&str; 6] = ["", "`send`", "Python", "Empty", "Python / `send`", "`send` / empty"];

fn create_commands(env: &Env) -> [Command; 3] {
    let mut python =
        create_isolated_command(get_repository_root().join(".tools/bench/bin/python"), env);
    python.args(["-m", "awslambdaric", "handler.send"]);
    python.current_dir(get_repository_root().join("tests/bench/peers"));
    [
        create_send_command(env),
        python,
        create_isolated_command(get_binary_directory().join("empty-function"), env),
    ]
}

fn create_send_command(env: &Env) -> Command {
    create_isolated_command(get_binary_directory().join("send"), env)
}

fn print_function_comparison(label: &str, values: [f64; 3]) {
    let ([ours, python, empty], [send_text, python_text, empty_text]) =
        (values, values.map(format_number));
    print_row(&[
        label,
        &send_text,
        &python_text,
        &empty_text,
        &format_ratio(python, ours),
        &format_ratio(ours, empty),
    ]);
}

pub async fn measure_cold_starts() {
    let (redis, consultation) = (Redis::plain().await, Consultation::new(0));
    let (local, remote) =
        (DeployedRedis::start(Duration::ZERO).await, DeployedRedis::start(REDIS_LATENCY).await);
    for env in [&redis.env(), &local.envs[0], &remote.envs[0]] {
        ApiClient::for_functions(env).seed_consultation(consultation.clone(), 1);
    }
    let create_deployed_command = |env: &Env| {
        create_send_command(&env.clone().without("JWT_SECRET").with("JWT_FROM_GATEWAY", "true"))
    };
    let [ours, python, empty] = create_commands(&redis.env());
    let [local_primary, remote_primary, remote_replica] =
        [&local.envs[0], &remote.envs[0], &remote.envs[1]].map(create_deployed_command);
    let mut commands = [ours, python, empty, local_primary, remote_primary, remote_replica];
    let mut samples = [const { (Vec::new(), Vec::new()) }; 6];
    for turn in 0..scale_count(41) {
        for (index, command) in commands.iter_mut().enumerate() {
            let event = consultation.build_send(turn).to_event(index >= 3);
            let mut lambda = Lambda::start(command, Some(&event));
            samples[index].0.push(TimedResponse::from_invocation(lambda.wait_for_response()).ms);
            samples[index].1.push(read_peak_mib(&lambda.process));
        }
    }
    let [ours, python, empty, local, remote, redirected] =
        samples.each_ref().map(|(ms, _)| median(ms));
    print_table_header("Cold start, to the first response", &COLUMNS);
    print_function_comparison("Plain Redis, ms", [ours, python, empty]);
    for (label, value) in [
        ("As deployed: TLS, cluster, IAM, ms", local),
        ("As deployed, Redis 1 ms away, ms", remote),
        ("… when the endpoint resolves to the replica, ms", redirected),
        ("As deployed, peak memory, MiB", median(&samples[3].1)),
    ] {
        print_row(&[label, &format_number(value), "", "", "", ""]);
    }
}

pub async fn measure_warm_sends() {
    let redis = Redis::plain().await;
    let consultation =
        ApiClient::for_functions(&redis.env()).seed_consultation(Consultation::new(0), 0);
    redis.run_command::<()>(&format!("SET rounds:{} 10000", consultation.id)).await;
    let proxy = Proxy::start(&redis.port);
    proxy.set_latency(REDIS_LATENCY);
    let mut lambdas = create_commands(&proxy.configure_env(redis.env()))
        .map(|mut command| Lambda::start(&mut command, None));

    // For each function: the latencies and round trips by sender role, and the CPU time.
    let (mut ms, mut round_trips) = ([const { [Vec::new(), Vec::new()] }; 3], [[0; 2]; 3]);
    let mut cpu = [const { Vec::new() }; 3];
    for turn in 0..2 * scale_count(300) {
        let event = consultation.build_send(turn).to_event(false);
        for (index, lambda) in lambdas.iter_mut().enumerate() {
            let before = (proxy.round_trip_count(), read_cpu_us(lambda.process.id()));
            ms[index][turn % 2].push(TimedResponse::from_invocation(lambda.invoke(&event)).ms);
            round_trips[index][turn % 2] = proxy.round_trip_count() - before.0;
            cpu[index].push((read_cpu_us(lambda.process.id()) - before.1) / 1e3);
        }
    }
    let ping = format_number(measure_ping_ms(&proxy));
    print_table_header(&format!("Warm send, Redis 1 ms away (a PING takes {ping} ms)"), &COLUMNS);
    for (role, name) in ["A patient's message", "An answer that spends a round"].iter().enumerate()
    {
        let [ours, python, _] = round_trips.map(|round_trips| round_trips[role]);
        let label = format!("{name} ({ours} and {python} round trips), ms");
        print_function_comparison(&label, ms.each_ref().map(|ms| median(&ms[role])));
    }
    print_function_comparison("CPU per send, ms", cpu.each_ref().map(|cpu| median(cpu)));
    print_function_comparison(
        "Peak memory, MiB",
        lambdas.each_ref().map(|lambda| read_peak_mib(&lambda.process)),
    );

    let mut first_send_ms = Vec::new();
    for turn in 0..scale_count(30) {
        redis.run_command::<()>("SCRIPT FLUSH").await;
        let event = consultation.build_send(turn).to_event(false);
        first_send_ms.push(TimedResponse::from_invocation(lambdas[0].invoke(&event)).ms);
    }
    let first_send_ms = format_number(median(&first_send_ms));
    print_row(&["A send when Redis lacks the script, ms", &first_send_ms, "", "", "", ""]);
}

fn measure_ping_ms(proxy: &Proxy) -> f64 {
    let client = redis::Client::open(format!("redis://{}", proxy.address)).unwrap();
    let mut connection = client.get_connection().unwrap();
    let ping = |_| {
        let started_at = Instant::now();
        redis::cmd("PING").exec(&mut connection).unwrap();
        elapsed_ms(started_at, Instant::now())
    };
    median(&(0..101).map(ping).collect::<Vec<_>>())
}
