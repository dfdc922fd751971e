//! The managed Redis in a real Docker engine. No image is pulled: the tests build one from this
//! system's Redis and shell. `make test` runs them if an engine is available.

use std::process::Command;

use chat_rounds_tests::{Env, Port, Process, run_command};
use serde_json::json;

use crate::managed_redis::{
    assert_data_survives_kill, assert_redis_exits_with_harness, assert_redis_is_private,
};
use crate::support::*;

/// Usage: `TAG BINARY...`. Builds an image of the binaries and their shared libraries.
const IMPORT_SCRIPT: &str = r#"
    tag=$1 root=$(mktemp -d) && shift
    trap 'rm -r "$root"' EXIT
    mkdir "$root/bin" && cp "$@" "$root/bin"
    ldd "$@" | grep -o '/[^ ]* (' | tr -d ' (' | xargs cp -Lu --parents -t "$root"
    chmod -R a+rX "$root"
    tar -cC "$root" . | docker import - "$tag""#;

struct Image(String);

impl Image {
    fn build(with_redis: bool) -> Self {
        let tag = format!("chat-rounds-test:{:016x}", fastrand::u64(..));
        let binaries = [find_executable(&["sh"]), find_executable(&["sleep"])];
        let mut import = Command::new("sh");
        import.args(["-ec", IMPORT_SCRIPT, "sh", &tag]).args(binaries);
        run_command(import.args(with_redis.then(find_redis_server)));
        Self(tag)
    }

    fn list_containers(&self) -> String {
        run_docker(&["ps", "--quiet", "--filter", &format!("ancestor={}", self.0)])
    }
}

impl Drop for Image {
    fn drop(&mut self) {
        let _ = Command::new("docker").args(["image", "rm", "--force", &self.0]).output();
    }
}

fn run_docker(arguments: &[&str]) -> String {
    run_command(Command::new("docker").args(arguments)).trim().to_owned()
}

/// Sets `DOCKER_HOST`, because the harness's temporary home has no Docker context.
fn create_docker_env(image: &str) -> Env {
    let engine = run_docker(&["context", "inspect", "--format", "{{.Endpoints.docker.Host}}"]);
    let env = create_test_env().with("DOCKER_HOST", engine).with("CHAT_ROUNDS_REDIS", "auto");
    env.with("CHAT_ROUNDS_REDIS_IMAGE", image)
}

#[tokio::test]
#[ignore = "needs a Docker engine"]
async fn docker_redis_is_preferred_private_durable_and_exits_with_harness() {
    let image = Image::build(true);
    let (mut harness, users) = start_harness(&create_docker_env(&image.0)).await;
    assert_contains_all(
        &harness.process.read_output(),
        &[&format!("Redis in Docker ({})", image.0)],
    );

    let port = read_redis_port(&mut harness.process).await;
    assert_eq!(
        run_docker(&["port", &image.list_containers()]),
        format!("{port}/tcp -> 127.0.0.1:{port}")
    );
    assert_redis_is_private(&mut harness).await;

    assert_data_survives_kill(&mut harness, &users, |_| {
        drop(run_docker(&["kill", &image.list_containers()]))
    })
    .await;
    assert_contains_all(&harness.process.read_output(), &["Redis in Docker"]);
    assert_redis_exits_with_harness(&mut harness).await;
    assert_eq!(image.list_containers(), "");

    // A Redis from the `PATH` can open the same data directory.
    let mut serve =
        create_cli_command(harness.home.path(), &create_test_env(), "serve --listen 127.0.0.1:0");
    let mut process = Process::spawn(&mut serve);
    let url = wait_for_output(&mut process, "Listening on ").await;
    users
        .patient
        .with_url(&url)
        .get_conversation()
        .await
        .assert_json_includes(json!({"rounds_used": 1}));
}

#[tokio::test]
#[ignore = "needs a Docker engine"]
async fn unusable_image_falls_back_to_redis_on_path() {
    let (closed_port, empty_image) = (Port::reserve(), Image::build(false));
    let missing_image = format!("{}/absent", closed_port.address());
    for (image, expected_reason) in
        [(&missing_image, "connection refused"), (&empty_image.0, "is not in the image")]
    {
        let (harness, users) = start_harness(&create_docker_env(image)).await;
        assert_contains_all(
            &harness.process.read_output(),
            &[expected_reason, "Started Redis from the PATH"],
        );
        users.admin.open_conversation(json!({})).await.assert_status(201);
    }
}
