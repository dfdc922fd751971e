//! Merges the routes and the OpenAPI documents of the Lambda functions that serve HTTP.

mod variant_schemas;

use axum::{Json, Router, routing::get};
use chat_rounds_shared::{App, http};
use utoipa::{OpenApi as _, openapi::OpenApi};

struct Function {
    name: &'static str,
    routes: fn() -> Router<App>,
    openapi: fn() -> OpenApi,
}

const FUNCTIONS: [Function; 4] = [
    Function { name: "init", routes: chat_rounds_init::routes, openapi: chat_rounds_init::openapi },
    Function { name: "send", routes: chat_rounds_send::routes, openapi: chat_rounds_send::openapi },
    Function { name: "poll", routes: chat_rounds_poll::routes, openapi: chat_rounds_poll::openapi },
    Function {
        name: "records",
        routes: chat_rounds_records::routes,
        openapi: chat_rounds_records::openapi,
    },
];

/// Returns a router with every function's routes, and with `GET /openapi.json`.
pub fn api(app: App) -> Router {
    let mut router = Router::new().route("/openapi.json", get(async || Json(openapi())));
    for function in &FUNCTIONS {
        router = router.merge((function.routes)());
    }
    http::build_router(router, app)
}

/// Returns the OpenAPI document of [`api`]. It is also the routing table: each operation's
/// `x-function` names the Lambda function that serves it.
pub fn openapi() -> OpenApi {
    let mut webhook_document = chat_rounds_webhooks::openapi();
    let webhooks = webhook_document.webhooks.take();
    let documents = FUNCTIONS.iter().map(Function::build_document).chain([webhook_document]);
    let mut merged = documents.fold(http::ApiDoc::openapi(), OpenApi::merge_from);
    merged.webhooks = webhooks;
    variant_schemas::extract_variant_schemas(&mut merged);
    merged
}

impl Function {
    /// Returns the function's OpenAPI document, with `x-function` set on each operation.
    fn build_document(&self) -> OpenApi {
        let mut document = (self.openapi)();
        let operations = document.paths.paths.values_mut().flat_map(|path| {
            [&mut path.get, &mut path.put, &mut path.post, &mut path.patch, &mut path.delete]
        });
        for operation in operations.flatten() {
            let extensions = operation.extensions.get_or_insert_default();
            extensions.insert("x-function".into(), self.name.into());
        }
        document
    }
}
