//! Route registration. A route's path and method are declared once, in its handler's
//! `#[utoipa::path]`.

use axum::{Router, handler::Handler, routing::on};
use utoipa_axum::PathItemExt;

use super::app::App;

/// Takes a function's handlers, each as `module::handler`, and defines `routes()` and `openapi()`.
/// They are separate functions, so that a cold start does not build the OpenAPI schemas.
#[macro_export]
macro_rules! routes {
    ($($module:ident::$handler:ident),+ $(,)?) => {
        /// Returns this function's router.
        pub fn routes() -> axum::Router<$crate::App> {
            let router = axum::Router::new();
            $(let router = $crate::http::routes::paste! {
                $crate::http::routes::add_route(router, $module::[<__path_ $handler>], $module::$handler)
            };)+
            router
        }

        /// Returns the OpenAPI description of [`routes`].
        pub fn openapi() -> utoipa::openapi::OpenApi {
            $crate::http::routes::OpenApiRouter::<$crate::App>::default()
                $(.routes($crate::http::routes::describe_route!($module::$handler)))+
                .into_openapi()
        }
    };
}

pub use utoipa_axum::{paste, router::OpenApiRouter, routes as describe_route};

/// Registers `handler` for the path and methods that `#[utoipa::path]` generated as `Declaration`.
pub fn add_route<Declaration: utoipa::Path, Extractors: 'static>(
    router: Router<App>,
    _: Declaration,
    handler: impl Handler<Extractors, App>,
) -> Router<App> {
    Declaration::methods().iter().fold(router, |router, method| {
        router.route(&Declaration::path(), on(method.to_method_filter(), handler.clone()))
    })
}
