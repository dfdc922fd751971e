//! The API's routing table, read from its OpenAPI document.

use std::sync::LazyLock;

use serde_json::Value;

#[derive(Debug, PartialEq)]
pub struct Operation {
    pub method: String,
    /// The path template, with parameters in braces.
    pub path: String,
    /// The Lambda function that serves it.
    pub function: String,
    pub requires_token: bool,
}

pub static ROUTING_TABLE: LazyLock<Vec<Operation>> = LazyLock::new(|| {
    let document = serde_json::to_value(chat_rounds::openapi()).unwrap();
    let get_entries = |object: &Value| object.as_object().unwrap().clone().into_iter();
    let operations = get_entries(&document["paths"]).flat_map(|(path, methods)| {
        get_entries(&methods).map(move |(method, operation)| Operation {
            method: method.to_uppercase(),
            path: path.clone(),
            function: operation["x-function"].as_str().unwrap().into(),
            requires_token: operation.get("security").is_none(),
        })
    });
    operations.collect()
});

impl Operation {
    /// Finds the operation for `method` and `target`, which may include a query string.
    pub fn find(method: &str, target: &str) -> Option<&'static Self> {
        let requested: Vec<_> = target.split('?').next()?.split('/').collect();
        ROUTING_TABLE.iter().find(|operation| {
            let declared: Vec<_> = operation.path.split('/').collect();
            let matches = |(declared, requested): (&&str, &&str)| {
                declared == requested || declared.starts_with('{')
            };
            operation.method == method
                && declared.len() == requested.len()
                && declared.iter().zip(&requested).all(matches)
        })
    }
}

/// Returns the name of the Lambda function that serves a request, if there is one.
pub fn find_function(method: &str, target: &str) -> Option<&'static str> {
    Operation::find(method, target).map(|operation| operation.function.as_str())
}
