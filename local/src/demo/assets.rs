//! Serves the files in `web/`, which are embedded in the binary.

use axum::{
    Router,
    http::header,
    response::{IntoResponse, Response},
    routing::get,
};
use include_dir::{Dir, File, include_dir};
use mime_guess::mime;

static ASSETS: Dir = include_dir!("$CARGO_MANIFEST_DIR/web");

/// The paths that serve `index.html`.
const PAGE_PATHS: [&str; 4] = ["/", "/patient", "/doctor", "/supervisor"];
/// Everything else is the client and the element, which apps load.
const DEMO_PATHS: [&str; 3] = ["index.html", "icon.svg", "demo"];

pub fn build_router(bucket_origin: &str) -> Router {
    let index = ASSETS.get_file("index.html").expect("web/index.html is embedded");
    let pages = PAGE_PATHS.map(|path| (path.to_owned(), index));
    route_files(list_assets().chain(pages), bucket_origin)
}

/// Serves only the client and the element.
pub fn build_library_router() -> Router {
    let is_demo_file =
        |file: &File<'_>| DEMO_PATHS.iter().any(|path| file.path().starts_with(path));
    route_files(list_assets().filter(|(_, file)| !is_demo_file(file)), "")
}

/// A URL path, and the file that it serves.
type Asset = (String, &'static File<'static>);

fn list_assets() -> impl Iterator<Item = Asset> {
    list_files(&ASSETS).into_iter().map(|file| (format!("/{}", file.path().display()), file))
}

fn route_files(assets: impl Iterator<Item = Asset>, bucket_origin: &str) -> Router {
    let policy = build_content_security_policy(bucket_origin);
    assets.fold(Router::new(), |router, (path, file)| {
        let policy = policy.clone();
        router.route(&path, get(async move || build_response(file, &policy)))
    })
}

/// Allows only same-origin scripts and styles. Trusted Types keeps scripts from parsing text as HTML.
fn build_content_security_policy(bucket_origin: &str) -> String {
    format!(
        "default-src 'none'; script-src 'self'; style-src 'self'; \
        img-src 'self' blob: {bucket_origin}; connect-src 'self' {bucket_origin}; \
        base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
        require-trusted-types-for 'script'; trusted-types 'none'"
    )
}

fn list_files(directory: &'static Dir<'static>) -> Vec<&'static File<'static>> {
    directory.files().chain(directory.dirs().flat_map(list_files)).collect()
}

fn build_response(file: &'static File<'static>, policy: &str) -> Response {
    let media_type = mime_guess::from_path(file.path()).first_or_octet_stream();
    let is_text = media_type.type_() == mime::TEXT || media_type == mime::APPLICATION_JSON;
    let content_type =
        if is_text { format!("{media_type}; charset=utf-8") } else { media_type.to_string() };
    let headers = [
        (header::CONTENT_TYPE, content_type.as_str()),
        (header::CONTENT_SECURITY_POLICY, policy),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::CACHE_CONTROL, "no-cache"),
        // An app on another origin loads the client and the element from here.
        (header::ACCESS_CONTROL_ALLOW_ORIGIN, "*"),
    ];
    (headers, file.contents()).into_response()
}
