//! The baseline for cold starts and memory: a `lambda_http` function that does nothing.

use lambda_http::{Error, run, service_fn};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Error> {
    run(service_fn(async |_| Ok::<_, Error>("{}"))).await
}
