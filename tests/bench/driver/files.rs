//! Files: their routes, transfers through the local object store, and deletion by the sweep.

use std::time::Instant;

use chat_rounds_tests::{
    Bucket, Env, Harness, TestFile, TestUsers, download_presigned, upload_presigned,
};
use serde_json::{Value, json};
use tokio::runtime::Handle;
use tokio::task::block_in_place;

use crate::api::{ApiClient, ApiRequest, BenchUser, Consultation, generate_text, generate_uuid};
use crate::http::elapsed_ms;
use crate::lambda::Lambda;
use crate::metrics::{read_peak_mib, start_redis_with_slowlog, take_slowest_command_ms};
use crate::report::{format_count, format_number, median, print_row, print_table_header};
use crate::routes::{RouteBenchmark, seed_new_consultation};
use crate::scale_count;

const MIB: usize = 1024 * 1024;

pub async fn run() {
    measure_routes().await;
    measure_transfers().await;
    print_table_header(
        "Deleting files",
        &["", "Time, ms", "Each, µs", "Slowest Redis command, ms"],
    );
    for files in [1000, 10_000].map(scale_count) {
        measure_deletion(files).await;
    }
}

async fn measure_routes() {
    let bucket = Bucket::start().await;
    let mut benchmark = RouteBenchmark::with_env("Files, in ms", create_bucket_env(&bucket)).await;
    let consultation = seed_new_consultation(&mut benchmark.apis[0], 0);
    benchmark
        .measure("Create an upload", 200, |_| {
            build_create_upload(&consultation, &generate_photo(1000))
        })
        .await;
    for (name, sample_count, files) in [("Send 1 file", 200, 1), ("Send 10 files", 20, 10)] {
        benchmark
            .measure(name, sample_count, |api| {
                build_file_send(&consultation, upload_photos(api, &consultation, files))
            })
            .await;
    }
    let api = &mut benchmark.apis[0];
    let files = upload_photos(api, &consultation, 1);
    let path = consultation.path(&format!("/files/{}", files[0]));
    api.call(&build_file_send(&consultation, files));
    benchmark.measure("Get a download URL", 200, |_| consultation.doctor.build_get(&path)).await;
}

async fn measure_transfers() {
    let redis = start_redis_with_slowlog().await;
    let harness = Harness::start(&redis.env()).await;
    // Presigned URLs are built from `Host`, which includes the port here but not in `crate::http`.
    let TestUsers { admin, patient, doctor, .. } = TestUsers::new(&harness.url);
    admin.update_policy(json!({"file_bytes_per_day": 10_u64.pow(12)})).await.assert_success();
    admin.open_conversation(json!({})).await.assert_success();
    print_table_header(
        "The local object store",
        &["", "Upload, ms", "Download, ms", "Peak memory, MiB"],
    );
    for mib in [1, 25] {
        let (mut uploads, mut downloads) = (Vec::new(), Vec::new());
        for _ in 0..scale_count(11) {
            let file = generate_photo(mib * MIB);
            let created = patient.create_upload(file.to_upload_request()).await.assert_success();
            uploads.push(
                measure_ms(async {
                    upload_presigned(&created["upload"], &file.bytes).await.assert_success()
                })
                .await,
            );
            let id = created["file"].as_str().unwrap();
            patient.send_messages(json!([{"id": file.id, "files": [id]}])).await.assert_success();
            let presigned = doctor.get_download_url(id).await.assert_success();
            downloads.push(
                measure_ms(async { download_presigned(&presigned).await.assert_success() }).await,
            );
        }
        let [upload_ms, download_ms] = [uploads, downloads].map(|ms| format_number(median(&ms)));
        print_row(&[
            &format!("{mib} MiB"),
            &upload_ms,
            &download_ms,
            &format_number(read_peak_mib(&harness.process)),
        ]);
    }
}

/// Uses the functions, because the harness runs its own sweep.
async fn measure_deletion(files: usize) {
    let (redis, bucket) = (start_redis_with_slowlog().await, Bucket::start().await);
    let mut env = redis.env();
    env.0.extend(create_bucket_env(&bucket).0);
    let (mut api, mut sweep) = (ApiClient::for_functions(&env), Lambda::start_named("sweep", &env));
    let consultation = seed_new_consultation(&mut api, 0);
    upload_photos(&mut api, &consultation, files);
    sweep.invoke(&json!({}));

    take_slowest_command_ms(&redis).await;
    api.call(&BenchUser::admin().build_request("DELETE", &consultation.path(""), Value::Null));
    let (ms, report) = sweep.invoke(&json!({}));
    assert_eq!((&report["files_deleted"], bucket.list_keys().len()), (&json!(files), 0));
    let (name, us_per_file) =
        (format!("{} erased files", format_count(files)), ms * 1e3 / files as f64);
    print_row(&[
        &name,
        &format_number(ms),
        &format_number(us_per_file),
        &take_slowest_command_ms(&redis).await,
    ]);
}

/// Returns the bucket's settings, bypassing its fault injection proxy.
fn create_bucket_env(bucket: &Bucket) -> Env {
    let env = bucket.configure_env(Env::default());
    let url = env.0["FILES_PUBLIC_URL"].clone();
    env.with("FILES_URL", url)
}

fn generate_photo(bytes: usize) -> TestFile {
    TestFile::new("IMG_0412.jpg", "image/jpeg", generate_text(bytes))
}

fn build_create_upload(consultation: &Consultation, file: &TestFile) -> ApiRequest {
    consultation.patient.build_request(
        "POST",
        &consultation.path("/files"),
        file.to_upload_request(),
    )
}

/// Uploads `photo_count` small photos as the patient, and returns their file ids.
fn upload_photos(
    api: &mut ApiClient,
    consultation: &Consultation,
    photo_count: usize,
) -> Vec<String> {
    let upload_photo = |file: TestFile| {
        let created = api.call(&build_create_upload(consultation, &file)).json();
        block_in_place(|| {
            Handle::current().block_on(upload_presigned(&created["upload"], &file.bytes))
        })
        .assert_success();
        created["file"].as_str().unwrap().to_owned()
    };
    (0..photo_count).map(|_| generate_photo(1000)).map(upload_photo).collect()
}

fn build_file_send(consultation: &Consultation, files: Vec<String>) -> ApiRequest {
    consultation.build_send_messages(0, json!([{"id": generate_uuid(), "files": files}]))
}

async fn measure_ms(work: impl Future) -> f64 {
    let started_at = Instant::now();
    work.await;
    elapsed_ms(started_at, Instant::now())
}
