//! Looks variables up, keeps new ones, and notes the secrets among them.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;

use rand::RngExt;
use serde_json::Value;

use super::Environment;
use super::template::{self, Token};
use crate::exchange::{MASK, Secrets, is_short, labelled_mask, split_url};
use crate::expression::Variables;
use crate::limits;
use crate::text::{did_you_mean, is_address_or_id, is_no_segment, is_plain_word, json, names_secret};

const BUILT_IN: [&str; 5] = ["$uuid", "$now", "$timestamp", "$random", "$random_int"];

#[derive(Debug, Clone)]
pub(crate) enum Variable {
    /// Captured, or from a JSON row: it has a type.
    Typed(Value),
    /// From the file itself: it has a type, and is the same on each run.
    Written(Value),
    /// Written by a person, so `| json` reads it as JSON if it can.
    Text(String),
    /// It has no value, for this reason.
    Missing(String),
}

/// The variables of one run of one file.
pub(crate) struct Scope<'a> {
    environment: &'a Environment,
    secrets: &'a Secrets,
    /// The item of a `for_each`, and what a used file is given. They outrank all else.
    pub local: RefCell<BTreeMap<String, Variable>>,
    /// Captures and the row of data, which outrank the environment's file.
    pub own: RefCell<BTreeMap<String, Variable>>,
    /// Variables that a later step failed to capture anew, each with the reason. Only teardown may still use them.
    pub outdated: RefCell<BTreeMap<String, String>>,
    /// The file's `variables`, and what its setups captured. Everything else outranks them.
    pub fallback: BTreeMap<String, Variable>,
    pub secret_names: Vec<String>,
    /// From `--url`, with the document's base path.
    pub base_url: Option<&'a str>,
    /// The built-in values drawn so far.
    pub drawn: RefCell<Vec<String>>,
    /// A secret was used that is too short to be masked by its value.
    pub used_short_secret: Cell<bool>,
    /// Puts the mask in place of such a secret.
    pub masking: Cell<bool>,
    /// The environment's variables that are being worked out, within one another.
    resolving: RefCell<Vec<String>>,
    /// The secrets that `${NAME}` has given, by that name.
    from_process: RefCell<BTreeMap<String, String>>,
}

impl<'a> Scope<'a> {
    pub fn new(environment: &'a Environment, secrets: &'a Secrets) -> Self {
        let (local, own, fallback) = Default::default();
        Self {
            environment,
            secrets,
            local,
            own,
            fallback,
            outdated: RefCell::default(),
            secret_names: vec![],
            base_url: None,
            drawn: RefCell::default(),
            used_short_secret: Cell::new(false),
            masking: Cell::new(false),
            resolving: RefCell::default(),
            from_process: RefCell::default(),
        }
    }

    /// Whether the name belongs to the environment or the command line, and so cannot be captured.
    pub fn is_taken(&self, name: &str) -> bool {
        self.environment.overrides.contains_key(name) || self.environment.variables.contains_key(name)
    }

    pub fn is_secret(&self, name: &str) -> bool {
        names_secret(name)
            || self.secret_names.iter().chain(&self.environment.secret_variables).any(|secret| secret == name)
    }

    /// Keeps a captured or computed value for the rest of the file.
    pub fn assign(&self, name: &str, value: Value) -> Result<(), String> {
        if self.is_taken(name) {
            return Err("the environment or --var defines this variable, and a file may not change it".into());
        }
        if self.is_secret(name) {
            self.secrets.add_values_of(&value);
            if json::is_scalar(&value) {
                self.secrets.add(&json::text(&value));
            }
        }
        self.outdated.borrow_mut().remove(name);
        if let Some(local) = self.local.borrow_mut().get_mut(name) {
            *local = Variable::Typed(value.clone());
        }
        self.own.borrow_mut().insert(name.to_owned(), Variable::Typed(value));
        Ok(())
    }

    /// A captured variable that a URL needs as a path segment, and that can be none.
    pub fn unusable_capture<'t>(&self, url: &'t str) -> Option<&'t str> {
        template::tokens(url).find_map(|token| {
            let Token::Hole(hole) = token else { return None };
            let (name, Some("url")) = template::split(hole) else { return None };
            matches!(self.own.borrow().get(name)?, Variable::Typed(value) if is_no_segment(&json::text(value)))
                .then_some(name)
        })
    }

    fn all_names(&self) -> Vec<String> {
        let (local, own) = (self.local.borrow(), self.own.borrow());
        let environment = self.environment.overrides.keys().chain(self.environment.variables.keys());
        environment.chain(local.keys()).chain(own.keys()).chain(self.fallback.keys()).cloned().collect()
    }

    /// Notes each secret that the environment and the command line declare, since a reply may show one that no request
    /// has used.
    pub fn note_secrets_of_environment(&self) {
        for name in self.all_names() {
            // One that has no value is reported when it is used.
            let _ = self.value(&name);
        }
        for (_, value) in self.environment.dotenv.iter().filter(|(name, _)| names_secret(name)) {
            self.secrets.add(value);
        }
        if let Some(mut auth) = self.environment.auth.clone()
            && self.render_auth(&mut auth).is_ok()
        {
            auth.note_secrets(self.secrets);
        }
    }

    /// The same for a file's variables and its row of data.
    pub fn note_secrets_of_file(&self) {
        let (local, own) = (self.local.borrow(), self.own.borrow());
        let secret = local.keys().chain(own.keys()).chain(self.fallback.keys()).filter(|name| self.is_secret(name));
        for name in self.secret_names.iter().chain(secret) {
            let _ = self.value(name);
        }
    }

    /// The value of each secret variable, with its name. What `${NAME}` put into a longer value is called `$NAME`.
    pub fn secrets_by_value(&self) -> BTreeMap<String, String> {
        let values: Vec<_> =
            self.all_names().into_iter().filter_map(|name| Some((self.text_of(&name)?, name))).collect();
        let mut named: BTreeMap<_, _> =
            self.from_process.borrow().iter().map(|(name, value)| (value.clone(), format!("${name}"))).collect();
        for (value, name) in values {
            let known_as = named.get(&value);
            if known_as.map_or(self.is_secret(&name), |known_as| known_as.starts_with('$')) {
                named.insert(value, name);
            }
        }
        named
    }

    /// The value of a variable as text, by a name that [`Self::secrets_by_value`] gives.
    pub fn text_of(&self, name: &str) -> Option<String> {
        match name.strip_prefix('$') {
            Some(of_process) => self.expand(&format!("${{{of_process}}}")).ok(),
            None => self.value(name).ok().map(|value| json::text(&value).into_owned()),
        }
    }

    /// Notes what `${NAME}` gave. Of an address, only what could be a key is hidden.
    fn note_from_process(&self, name: &str, value: &str) -> Option<String> {
        if !is_address_or_id(name, value) {
            self.secrets.add_as(value, &labelled_mask(name));
            self.from_process.borrow_mut().insert(name.to_owned(), value.to_owned());
            return self.secret(value);
        }
        if value.contains("://") {
            self.secrets.add_url(value);
            let (origin, path, query) = split_url(value);
            let user = origin.rsplit_once('@').and_then(|(login, _)| login.rsplit('/').next());
            let pieces = path.split('/').chain(query.split(['&', '='])).chain(user);
            for key in pieces.filter(|piece| piece.len() >= 12 && !piece.split(['-', '_', '.']).all(is_plain_word)) {
                self.secrets.add(key);
            }
        }
        None
    }

    fn secret(&self, value: &str) -> Option<String> {
        self.secrets.add(value);
        let is_short = is_short(value) && !value.is_empty();
        self.used_short_secret.set(self.used_short_secret.get() || is_short);
        (is_short && self.masking.get()).then(|| MASK.to_owned())
    }

    /// Replaces each `${NAME}` by the process's variable, which is a secret unless it is an address or an id.
    pub fn expand(&self, text: &str) -> Result<String, String> {
        let (mut expanded, mut rest) = (String::new(), text);
        while let Some((before, (name, after))) =
            rest.split_once("${").and_then(|(before, inside)| Some((before, inside.split_once('}')?)))
        {
            let value = std::env::var(name)
                .ok()
                .or_else(|| self.environment.dotenv.get(name).cloned())
                .ok_or_else(|| format!("${{{name}}} is not set in the process's environment"))?;
            expanded.extend([before, &self.note_from_process(name, &value).unwrap_or(value)]);
            rest = after;
        }
        Ok(expanded + rest)
    }

    /// A variable of the environment's file, which may use others.
    fn resolve(&self, name: &str, text: &str) -> Variable {
        let outer = self.resolving.borrow();
        if outer.iter().any(|outer| outer == name) || outer.len() >= limits::REFERENCE_DEPTH {
            return Variable::Missing("the environment's variables use one another in a circle".into());
        }
        drop(outer);
        self.resolving.borrow_mut().push(name.to_owned());
        let value = self.expand_and_render(text);
        self.resolving.borrow_mut().pop();
        match value {
            Ok(text) if text.len() > limits::VARIABLE_BYTES => {
                Variable::Missing(format!("it is longer than the limit of {} MiB", limits::VARIABLE_BYTES >> 20))
            }
            Ok(text) => Variable::Text(text),
            Err(reason) => Variable::Missing(reason),
        }
    }

    /// Fails on a script that looks as if a variable were replaced in it, and would compare with the braces.
    pub fn check_script(&self, key: &str, source: &str) -> Result<(), String> {
        match template::names(source).find(|name| self.has(name)) {
            None => Ok(()),
            Some(name) => Err(format!(
                "{key}: variables are not replaced in scripts, so `{{{{{name}}}}}` would be those very letters; write \
             vars[\"{name}\"] for its value, or \"{{\" + \"{{{name}}}}}\" for the letters"
            )),
        }
    }

    pub fn find(&self, name: &str) -> Option<Variable> {
        let written = |text: &String| self.expand(text).map_or_else(Variable::Missing, Variable::Text);
        let base_url = self.base_url.filter(|_| name == "base_url").map(|url| Variable::Text(url.to_owned()));
        let given = || base_url.or_else(|| self.environment.overrides.get(name).map(written));
        let local = self.local.borrow().get(name).cloned();
        local
            .or_else(given)
            .or_else(|| self.outdated.borrow().get(name).cloned().map(Variable::Missing))
            .or_else(|| self.own.borrow().get(name).cloned())
            .or_else(|| self.environment.variables.get(name).map(|text| self.resolve(name, text)))
            .or_else(|| self.fallback.get(name).cloned())
            .or_else(|| self.built_in(name))
    }

    fn built_in(&self, name: &str) -> Option<Variable> {
        let value: Value = match name {
            "$uuid" => uuid::Uuid::new_v4().to_string().into(),
            "$now" => jiff::Timestamp::now().strftime("%Y-%m-%dT%H:%M:%SZ").to_string().into(),
            "$timestamp" => jiff::Timestamp::now().as_second().into(),
            "$random" => crate::schema::word(&mut rand::rng()).into(),
            "$random_int" => rand::rng().random_range(1..1_000_000_000).into(),
            _ => return None,
        };
        self.drawn.borrow_mut().push(json::text(&value).into_owned());
        Some(Variable::Typed(value))
    }

    /// With `reads_json`, text that a person wrote is read as JSON if it can be.
    pub(super) fn value_of(&self, name: &str, reads_json: bool) -> Result<Value, String> {
        let value = match self.find(name).ok_or_else(|| self.undefined(name))? {
            Variable::Typed(value) | Variable::Written(value) => value,
            Variable::Text(text) if reads_json => json::parse_or_text(&text),
            Variable::Text(text) => text.into(),
            Variable::Missing(reason) => return Err(format!("the variable `{name}` has no value: {reason}")),
        };
        if !self.is_secret(name) || value.is_null() {
            return Ok(value);
        }
        self.secrets.add_values_of(&value);
        Ok(self.secret(&json::text(&value)).map_or(value, Value::from))
    }

    fn undefined(&self, name: &str) -> String {
        let known = self.all_names();
        let suggestion = did_you_mean(name, known.iter().map(String::as_str).chain(BUILT_IN));
        let advice = match name {
            _ if !suggestion.is_empty() => suggestion,
            "base_url" => "; give the API's address with --url".into(),
            _ => format!("; set it with --var {name}=VALUE or in an environment"),
        };
        format!("the variable `{name}` is not defined{advice}")
    }
}

impl Variables for Scope<'_> {
    fn value(&self, name: &str) -> Result<Value, String> {
        self.value_of(name, false)
    }

    fn has(&self, name: &str) -> bool {
        self.is_taken(name)
            || self.own.borrow().contains_key(name)
            || self.local.borrow().contains_key(name)
            || self.fallback.contains_key(name)
            || (name == "base_url" && self.base_url.is_some())
            || BUILT_IN.contains(&name)
    }

    fn is_secret(&self, name: &str) -> bool {
        Scope::is_secret(self, name)
    }

    fn names(&self) -> Vec<String> {
        self.all_names().into_iter().chain(self.base_url.map(|_| "base_url".into())).collect()
    }
}
