//! Request files from curl commands, HAR files and Postman collections. Secrets become variables.

mod curl;
mod har;
mod postman;
mod postman_scripts;
mod secrets;

use crate::request::{Environment, Pairs, Request, RequestFile};
use crate::text::{Names, slug};
pub use curl::curl;
pub use har::har;
pub use postman::postman;

/// What an import made.
pub enum Product {
    /// A request or a collection.
    Requests(Box<RequestFile>),
    /// An environment.
    Environment(Box<Environment>),
}

/// The result of an import.
pub struct Imported {
    /// The file to write.
    pub product: Product,
    /// What could not be carried over.
    pub left_out: Vec<String>,
    /// The variables that stand where secrets stood. Their values are not written anywhere.
    pub secrets: Vec<String>,
}

impl Imported {
    /// The file as YAML.
    pub fn to_yaml(&self) -> crate::Result<String> {
        match &self.product {
            Product::Requests(file) => file.to_yaml(),
            Product::Environment(environment) => crate::text::yaml::to_string(environment),
        }
    }
}

/// `${NAME}` for a variable.
fn from_process(name: &str) -> String {
    format!("${{{}}}", slug(name).replace('-', "_").to_uppercase())
}

/// Gathers the requests of an import.
#[derive(Default)]
struct Importer {
    file: RequestFile,
    names: Names,
    hider: secrets::Hider,
    left_out: Vec<String>,
}

impl Importer {
    fn add(&mut self, mut request: Request) {
        self.hider.hide_in(&mut request);
        request.name = request.name.take().map(|name| self.names.title(&name));
        self.file.requests.push(request);
    }

    fn finish(mut self) -> crate::Result<Imported> {
        if self.file.requests.is_empty() {
            return Err("holds no request".into());
        }
        self.hider.hide_repeats(&mut self.file.requests)?;
        let secrets: Vec<_> = self.hider.variables.into_values().collect();
        self.file.variables.extend(secrets.iter().map(|variable| (variable.clone(), from_process(variable).into())));
        self.file.secret_variables.extend(secrets.iter().cloned());
        self.file.is_single = self.file.is_single && secrets.is_empty();
        if !self.file.is_single {
            for request in &mut self.file.requests {
                request.name.get_or_insert_with(|| format!("{} request", request.method));
            }
        }
        Ok(Imported { product: Product::Requests(self.file.into()), left_out: self.left_out, secrets })
    }
}

/// Gives a request a body of text, as `json` or `form` where that sends the same data and reads better.
fn set_body(request: &mut Request, text: String) {
    use crate::exchange::media::{Syntax, syntax};
    let content_type = request.headers.header("content-type").map(syntax);
    let pairs = || url::form_urlencoded::parse(text.as_bytes()).collect::<Pairs>();
    let is_exact = crate::text::long::survives_parsing(&text);
    match (content_type, serde_json::from_str::<serde_json::Value>(&text)) {
        (Some(Syntax::Form), _)
            if text.split('&').all(|pair| pair.contains('='))
                && !text.contains(['"', '\n', '<'])
                && !text.to_uppercase().contains("%7B%7B") =>
        {
            request.form = pairs();
        }
        (Some(_), Ok(json)) if is_exact && (json.is_object() || json.is_array()) => request.json = Some(json),
        _ => request.body = Some(text),
    }
}

/// Headers that the client works out for itself.
fn is_automatic(name: &str) -> bool {
    name.starts_with(':')
        || ["host", "content-length", "connection", "accept-encoding", "transfer-encoding"]
            .iter()
            .any(|own| name.eq_ignore_ascii_case(own))
}
