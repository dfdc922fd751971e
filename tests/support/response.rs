//! A buffered HTTP response, and assertions on responses and JSON values.

use reqwest::header::HeaderMap;
use serde_json::Value;

#[must_use = "assert the expected status"]
#[derive(Clone, Debug, Default)]
pub struct TestResponse {
    /// The user, method and path of the request, for failure messages.
    pub request: String,
    /// 0 if no response arrived, in which case `text` is the transport error.
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
    /// Null if the body is not JSON.
    pub json: Value,
}

impl TestResponse {
    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }

    /// Asserts a 2xx status and returns the body.
    #[track_caller]
    pub fn assert_success(self) -> Value {
        assert!(self.is_success(), "expected success: {self}");
        self.json
    }

    /// Asserts `status` and returns the body.
    #[track_caller]
    pub fn assert_status(self, status: u16) -> Value {
        assert_eq!(self.status, status, "{self}");
        self.json
    }

    /// Asserts a 2xx status and that the body includes `expected`, and returns the body.
    #[track_caller]
    pub fn assert_json_includes(self, expected: Value) -> Value {
        let body = self.assert_success();
        assert_json_includes(&body, expected);
        body
    }

    /// Asserts a well-formed problem response with `status` and `code`, and returns its `detail`.
    #[track_caller]
    pub fn assert_error(self, status: u16, code: &str) -> String {
        assert_eq!((self.status, self.code()), (status, code), "{self}");
        assert_eq!(
            self.header("content-type"),
            "application/problem+json; charset=utf-8",
            "{self}"
        );
        assert_eq!(self.json["status"], status, "{self}");
        for field in ["title", "detail"] {
            assert!(self.json[field].as_str().is_some_and(|text| !text.is_empty()), "{self}");
        }
        if matches!(status, 429 | 503) {
            let retry_after = self.header("retry-after").parse::<u32>();
            assert!(retry_after.is_ok_and(|seconds| seconds > 0), "{self:?}");
        }
        self.json["detail"].as_str().unwrap().to_owned()
    }

    /// Returns the problem's `code`, or an empty string.
    pub fn code(&self) -> &str {
        self.json["code"].as_str().unwrap_or_default()
    }

    /// Returns the value of the header `name`, or an empty string.
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }
}

impl std::fmt::Display for TestResponse {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "{:.300} returned {} {:.2000}", self.request, self.status, self.text)
    }
}

/// Asserts that `actual` includes `expected`. Objects may have additional fields at any depth;
/// arrays must have the same length.
#[track_caller]
pub fn assert_json_includes(actual: impl serde::Serialize, expected: Value) {
    fn includes(actual: &Value, expected: &Value) -> bool {
        match (actual, expected) {
            (Value::Object(actual), Value::Object(expected)) => expected
                .iter()
                .all(|(name, value)| actual.get(name).is_some_and(|found| includes(found, value))),
            (Value::Array(actual), Value::Array(expected)) => {
                actual.len() == expected.len()
                    && actual
                        .iter()
                        .zip(expected)
                        .all(|(actual, expected)| includes(actual, expected))
            }
            _ => actual == expected,
        }
    }
    let actual = serde_json::to_value(actual).unwrap();
    assert!(includes(&actual, &expected), "\nexpected {expected}\n      in {actual}");
}

/// Returns a JSON array with the value of `field` from each of `objects`.
pub fn pluck_field(objects: impl serde::Serialize, field: &str) -> Value {
    let objects = serde_json::to_value(objects).unwrap();
    objects.as_array().unwrap().iter().map(|object| object[field].clone()).collect()
}
