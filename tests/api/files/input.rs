//! Validation of file names, content types and sizes, and the upload quotas.

use percent_encoding::percent_decode_str;

use super::*;

const MIB: usize = 1024 * 1024;

#[tokio::test]
async fn file_name_is_escaped_in_content_disposition_and_absent_from_the_object_key() {
    let (bucket, _app, TestUsers { patient, doctor, .. }) = start_with_bucket().await;
    let longest_name = "𠮷".repeat(255);
    for (name, ascii_name) in [
        ("化验单 (1).pdf", "____(1).pdf"),
        ("../../x", "_.._x"),
        ("a\".html", "a_.html"),
        ("a\r\nSet-Cookie: b", "a__Set-Cookie__b"),
        ("50% + a&b=c;'\\.txt", "50____a_b_c___.txt"),
        (&longest_name, &"_".repeat(255)),
    ] {
        let file = patient.send_file(&TestFile::new(name, "text/html", "Bytes")).await;
        doctor
            .get_conversation()
            .await
            .assert_json_includes(json!({"last_message": {"files": [{"name": name}]}}));
        let download = doctor.download_file(&file).await;
        let header_prefix = format!("attachment; filename=\"{ascii_name}\"; filename*=UTF-8''");
        let encoded_name = download.header("content-disposition").strip_prefix(&header_prefix);
        let encoded_name = encoded_name.unwrap_or_else(|| panic!("{download:?}"));
        assert_eq!(percent_decode_str(encoded_name).decode_utf8_lossy(), name);
    }
    for key in bucket.list_keys() {
        let (key_prefix, random_suffix) = key.rsplit_once('/').unwrap();
        assert_eq!(key_prefix.trim_start_matches("local/"), "tenant-default");
        assert!(u128::from_str_radix(random_suffix, 16).is_ok(), "{key}");
    }
}

#[tokio::test]
async fn tenant_named_dot_dot_cannot_escape_its_key_prefix() {
    let (bucket, _app, users) = start_with_bucket().await;
    let TestUsers { admin, patient, .. } = users.with_tenant("..");
    admin.open_conversation(json!({})).await.assert_status(201);
    patient.download_file(&patient.send_file(&TestFile::photo()).await).await.assert_status(200);
    assert!(bucket.list_keys()[0].contains("tenant-../"));
}

#[tokio::test]
async fn equivalent_upload_requests_return_the_same_file() {
    let (_bucket, _app, TestUsers { patient, .. }) = start_with_bucket().await;
    let photo = TestFile::new("rash.jpg", "image/jpeg", "Pixels");
    let file = patient.upload_file(&photo).await;
    let sha256 = photo.to_upload_request()["sha256"].as_str().unwrap().to_uppercase();
    for equivalent_fields in [
        json!({"content_type": "IMAGE/JPEG"}),
        json!({"content_type": "image/jpg"}),
        json!({"content_type": "image/jpeg; charset=binary"}),
        json!({"sha256": sha256, "size": 6.0, "from": null}),
    ] {
        patient
            .create_upload(merge_json(photo.to_upload_request(), equivalent_fields))
            .await
            .assert_json_includes(json!({"file": file}));
    }

    patient.send_file(&TestFile::new("scan.dcm", "", "An unknown extension")).await;
    let default_type = json!({"files": [{"content_type": "application/octet-stream"}]});
    patient.get_conversation().await.assert_json_includes(json!({"last_message": default_type}));
    patient
        .send_messages(json!([{"id": "m", "body": "None", "files": null}]))
        .await
        .assert_success();
    let retry = patient.send_messages(json!([{"id": "m", "body": "None", "files": []}])).await;
    retry.assert_json_includes(json!({"messages": [{"duplicate": true}]}));
}

#[tokio::test]
async fn invalid_upload_request_is_rejected_with_the_field_name() {
    let (_bucket, app, TestUsers { patient, .. }) = start_with_bucket().await;
    let keys_before = app.redis.list_keys().await;
    for (field, value) in [
        ("name", json!("")),
        ("name", json!("a\0b")),
        ("name", json!("x".repeat(256))),
        ("content_type", json!("png")),
        ("content_type", json!("image/png\r\nX: y")),
        ("size", json!(0)),
        ("size", json!(-1)),
        ("sha256", json!("47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU=")),
        ("sha256", json!(null)),
    ] {
        let upload_request =
            merge_json(TestFile::photo().to_upload_request(), json!({field: value}));
        assert_invalid_request(patient.create_upload(upload_request).await, field);
    }
    assert_invalid_request(patient.get_download_url("no%20id").await, "file id");
    assert_eq!(app.redis.list_keys().await, keys_before);
}

#[tokio::test]
async fn file_size_ranges_from_1_byte_to_25_mib() {
    let (_bucket, _app, TestUsers { patient, doctor, .. }) = start_with_bucket().await;
    for size in [1, 25 * MIB] {
        let text = "0123456789a".repeat(size / 11 + 1)[..size].to_owned();
        let file = patient.send_file(&TestFile::new("scan", "", text.clone())).await;
        assert!(
            doctor.download_file(&file).await.text == text,
            "the download of {size} bytes differs"
        );
    }
    let oversized =
        merge_json(TestFile::photo().to_upload_request(), json!({"size": 25 * MIB + 1}));
    assert!(
        patient.create_upload(oversized).await.assert_error(413, "too_large").contains("25 MiB")
    );
}

#[tokio::test]
async fn file_bytes_per_day_limits_each_sender() {
    let (_bucket, app, TestUsers { admin, patient, doctor, .. }) = start_with_bucket().await;
    let build_request_of_size =
        |size: usize| merge_json(TestFile::photo().to_upload_request(), json!({"size": size}));
    call_route(&admin, POLICY).await.assert_json_includes(json!({"file_bytes_per_day": 200 * MIB}));
    admin.update_policy(json!({"file_bytes_per_day": 1000})).await.assert_success();

    let detail =
        patient.create_upload(build_request_of_size(1001)).await.assert_error(413, "too_large");
    assert!(detail.contains("file_bytes_per_day"), "{detail}");
    let first_request = build_request_of_size(600);
    patient.create_upload(first_request.clone()).await.assert_success();
    patient.create_upload(first_request).await.assert_success();
    app.clock.advance(HOUR);
    let rejected = patient.create_upload(build_request_of_size(401)).await;
    assert_eq!(rejected.header("retry-after"), (23 * HOUR).to_string());
    rejected.assert_error(429, "rate_limited");
    patient.create_upload(build_request_of_size(400)).await.assert_success();
    patient.send_text("Text still goes").await.assert_success();
    doctor.create_upload(build_request_of_size(1000)).await.assert_success();

    app.clock.advance(23 * HOUR);
    patient.create_upload(build_request_of_size(1000)).await.assert_success();
}

#[tokio::test]
async fn upload_records_count_against_bytes_per_day() {
    let (_bucket, _app, TestUsers { admin, patient, .. }) = start_with_bucket().await;
    admin.update_policy(json!({"bytes_per_day": 5000})).await.assert_success();
    let mut statuses = Vec::new();
    for _ in 0..20 {
        statuses.push(
            patient.create_upload(TestFile::new("a", "", "a").to_upload_request()).await.status,
        );
    }
    statuses.dedup();
    assert_eq!(statuses, [200, 429]);
}
