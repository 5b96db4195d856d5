//! A sender with its documents and logins: all that the files of one run share.

use std::path::Path;
use std::sync::Arc;

use super::api::Api;
use super::call::Logins;
use super::documents::Documents;
use super::file_run::{FileRun, Source};
use super::flow::Flow;
use super::options::Options;
use super::sender::Sender;
use super::step_result::StepResult;
use crate::Result;
use crate::auth::{Granted, User};
use crate::http::{Client, Transport};
use crate::report::Verdict;
use crate::request::{Request, RequestFile};

pub(crate) struct Session {
    pub sender: Sender,
    documents: Documents,
}

impl Session {
    pub fn new(options: Options) -> Result<Self> {
        let client = Client::new(&options.transport())?;
        Self::with_transport(options, Box::new(client))
    }

    pub fn with_transport(options: Options, transport: Box<dyn Transport>) -> Result<Self> {
        Ok(Self { sender: Sender::new(options, transport)?, documents: Documents::default() })
    }

    /// Loads a document from a path or URL, once.
    pub fn api(&self, source: &str) -> Result<Arc<Api>> {
        self.documents.get(&self.sender, source)
    }

    /// Takes a document that is already loaded, so that logins know its base path.
    pub fn add_api(&self, api: Arc<Api>) {
        self.documents.add(api);
    }

    /// Logs every user in, so that a bad login stops a run before it starts.
    pub fn log_all_in(&self) -> Result<()> {
        for user in &self.sender.users {
            user.lease.get(|| self.log_in(user))?;
        }
        Ok(())
    }

    /// Runs every step of a generated file. Also gives the operation of each creation that it leaves behind.
    /// `after_each` is called as each step ends, with its index.
    pub fn replay(
        &self,
        file: &RequestFile,
        api: &Api,
        after_each: &mut dyn FnMut(usize, &StepResult),
    ) -> (Vec<StepResult>, Vec<String>) {
        let api_of = |_: &Request| Some(api);
        let source = Source { api_of: &api_of, ..Source::new(file, Path::new("."), Some(self)) };
        let mut run = FileRun::new(&self.sender, source);
        let mut results = Vec::new();
        for (index, request) in file.steps().enumerate() {
            for result in Flow::results(&mut run, request, index) {
                after_each(index, &result);
                results.push(result);
            }
        }
        (results, run.created.leftovers())
    }
}

impl Logins for Session {
    fn log_in(&self, user: &User) -> std::result::Result<Granted, String> {
        // A login's URL is relative to the API, with the document's base path if there is one.
        let api = self.documents.any_loaded();
        let source = Source { home: api.as_deref(), ..Source::new(&user.file, &user.folder, None) };
        let mut run = FileRun::new(&self.sender, source);
        for (index, request) in user.file.requests.iter().enumerate() {
            for StepResult { outcome, exchange, .. } in Flow::results(&mut run, request, index) {
                let cause = match exchange.and_then(|exchange| exchange.status()) {
                    Some(status @ 400..) if outcome.verdict != Verdict::Passed => {
                        Some(format!("it was answered {status}"))
                    }
                    _ => outcome.problems().into_iter().next().filter(|_| outcome.verdict != Verdict::Skipped),
                };
                if let Some(cause) = cause {
                    return Err(format!("the login `{}` failed at `{}`: {cause}", user.name, outcome.label));
                }
            }
        }
        match run.granted() {
            Ok(Some(granted)) if !granted.is_empty() => Ok(granted),
            Ok(_) => Err(format!("the login `{}` grants nothing: capture a `token`, or write `grants`", user.name)),
            Err(cause) => Err(format!("the login `{}` grants nothing: {cause}", user.name)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::exchange::{Exchange, Headers, Prepared, Response};
    use crate::openapi::Document;

    /// A server in memory, which crashes on one id.
    struct Fake;

    impl Transport for Fake {
        fn follow(&self, request: Prepared, _: &mut crate::http::Trip) -> Exchange {
            let status = if request.url.ends_with("/a/7") { 500 } else { 200 };
            Exchange::new(request, Ok(Response::new(status, Headers::default(), r#"{"id": 7}"#)))
        }
    }

    #[test]
    fn a_step_is_captured_from_and_judged_over_any_transport() {
        let options = Options { url: Some("http://localhost".into()), ..Options::default() };
        let session = Session::with_transport(options, Box::new(Fake)).unwrap();
        let document = Document::parse("{openapi: 3.0.0, paths: {'/a/{id}': {get: {}}}}").unwrap();
        let api = crate::engine::bind(&session.sender, document).unwrap();
        let file = "requests:
            - {name: a, method: GET, url: '{{base_url}}/a/1', capture: {id: $.id}}
            - {name: b, method: GET, url: '{{base_url}}/a/{{id}}'}";
        let (results, _) = session.replay(&RequestFile::parse(file).unwrap(), &api, &mut |_, _| {});
        let faults: Vec<_> = results.into_iter().map(|result| result.outcome.failing_faults).collect();
        assert_eq!(faults, [vec![], vec![100]]);
    }
}
