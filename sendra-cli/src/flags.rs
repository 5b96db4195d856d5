//! Flags that several commands share, and what they resolve to. A flag means the same wherever it stands.
//! A doc comment on one of these groups would become the first line of each command's help.

use std::path::PathBuf;
use std::sync::Arc;

use clap::Args;
use sendra_core::coverage::Report;
use sendra_core::exchange::Secret;
use sendra_core::faults::Baseline;
use sendra_core::generate::{Dictionaries, Generator, GeneratorConfig, Plan};
use sendra_core::request::{ClientCert, Config, Environment};
use sendra_core::run::{Api, Options, Runner, Selection};
use sendra_core::settings::{Settings, Span};
use sendra_core::text::{did_you_mean, stored};
use sendra_core::{Error, Result};

use crate::terminal::{Out, say, warn};

// Where requests go, and with what.
#[derive(Args, Default)]
#[command(next_help_heading = "Sending")]
pub struct Sending {
    /// The API's address, which becomes {{base_url}}. With no path, the document's base path is kept
    #[arg(long, value_name = "URL")]
    pub url: Option<String>,
    /// Load .sendra/environments/NAME.yaml
    #[arg(long, value_name = "NAME")]
    env: Option<String>,
    /// Set a variable
    #[arg(long = "var", value_name = "NAME=VALUE")]
    variables: Vec<String>,
    /// Set a variable whose value is masked in all output
    #[arg(long = "secret", value_name = "NAME=VALUE")]
    secrets: Vec<String>,
    /// Read a .env file, for ${NAME}s that the process lacks
    #[arg(long, value_name = "FILE")]
    env_file: Option<PathBuf>,
    /// Send this header with every request, in place of any of its name
    #[arg(short = 'H', long = "header", value_name = "NAME: VALUE")]
    headers: Vec<String>,
    /// An API key: VALUE, SCHEME=VALUE, or header:NAME=VALUE (also query: and cookie:). Also read from $SENDRA_AUTH
    #[arg(long = "auth", value_name = "KEY")]
    keys: Vec<String>,
    /// Log in with a request file, an `auth:` block or a Web Fuzzing Commons auth file. Repeat for a second user
    #[arg(long = "login", value_name = "FILE")]
    logins: Vec<PathBuf>,
    /// Let generated requests change data on a host other than this machine
    #[arg(long)]
    allow_writes: bool,
    /// Before starting, wait until this URL answers
    #[arg(long, value_name = "URL")]
    wait_for: Option<String>,
    /// How long --wait-for waits [default: 60s]
    #[arg(long, value_name = "TIME", requires = "wait_for")]
    wait_timeout: Option<Span>,
    /// The time for one request, through the end of its body
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u64).range(1..))]
    timeout: Option<u64>,
    /// Send through this proxy
    #[arg(long, value_name = "URL")]
    proxy: Option<String>,
    /// Connect to this address for that host and port, whatever DNS says
    #[arg(long, value_name = "HOST:PORT:ADDRESS")]
    resolve: Vec<String>,
    /// Connect to this Unix socket, whatever host a URL names
    #[arg(long, value_name = "FILE")]
    unix_socket: Option<PathBuf>,
    /// Take logins from ~/.netrc, for requests that have no credentials
    #[arg(long)]
    netrc: bool,
    /// Take them from this file
    #[arg(long, value_name = "FILE")]
    netrc_file: Option<PathBuf>,
    /// Skip certificate checks
    #[arg(long)]
    insecure: bool,
    /// Trust the certificates in this PEM file, in place of the system's
    #[arg(long, value_name = "FILE", alias = "cacert")]
    ca_cert: Option<PathBuf>,
    /// Present this PEM certificate
    #[arg(long, value_name = "FILE")]
    client_cert: Option<PathBuf>,
    /// The PEM key of --client-cert
    #[arg(long, value_name = "FILE")]
    client_key: Option<PathBuf>,
    /// Keep cookies from one request of a file to the next
    #[arg(long)]
    cookie_jar: bool,
    /// Leave secrets unmasked
    #[arg(long)]
    show_secrets: bool,
    /// Show each whole exchange with its times, and the config and environment files used. In a campaign, log why it does what it does
    #[arg(short, long)]
    pub verbose: bool,
}

impl Sending {
    pub fn at(url: Option<String>) -> Self {
        Self { url, ..Self::default() }
    }

    /// No message quotes a value, which may be a secret.
    pub fn options(&self, settings: Settings) -> Result<Options> {
        let here = std::env::current_dir().map_err(Error::new)?;
        let mut environment = Environment::discover(&here, self.env.as_deref())?;
        for (index, assignment) in self.secrets.iter().chain(&self.variables).enumerate() {
            let (name, value) = assignment.split_once('=').ok_or("--var and --secret take NAME=VALUE")?;
            environment.secret_variables.extend((index < self.secrets.len()).then(|| name.to_owned()));
            environment.overrides.insert(name.to_owned(), value.to_owned());
        }
        self.env_file.iter().try_for_each(|path| environment.read_dotenv(path))?;
        let mut options = Options {
            config: self.config(Config::discover(&here)?)?,
            environment,
            settings,
            url: self.url.clone(),
            logins: self.logins.clone(),
            allow_writes: self.allow_writes,
            show_secrets: self.show_secrets,
            // The default would work out all the settings a second time, which one request is quick enough to feel.
            headers: Default::default(),
            keys: vec![],
            jobs: None,
            baseline: Baseline::default(),
            dry_run: false,
            sign_in: crate::browser::for_signing_in(),
            uses_engine_limits: false,
            ignores_base_url_variable: false,
        };
        for header in &self.headers {
            let (name, value) = header
                .split_once(':')
                .filter(|(name, _)| !name.trim().is_empty() && !name.trim().contains(' '))
                .ok_or("-H takes 'Name: value'")?;
            options.headers.set(name.trim(), value.trim());
        }
        options.keys = self
            .keys
            .iter()
            .cloned()
            .chain(std::env::var("SENDRA_AUTH").ok().filter(|key| !key.is_empty() && self.keys.is_empty()))
            .map(Secret)
            .collect();
        Ok(options)
    }

    /// Whether a flag's own shape is wrong, which is a bad command line and not a failed run.
    pub fn check(&self) -> Result<()> {
        let shapes = [
            (
                self.variables.iter().chain(&self.secrets).all(|text| text.contains('=')),
                "--var and --secret take NAME=VALUE",
            ),
            (self.headers.iter().all(|text| text.contains(':')), "-H takes 'Name: value'"),
        ];
        shapes.into_iter().find(|(holds, _)| !holds).map_or(Ok(()), |(_, cause)| Err(cause.into()))
    }

    fn config(&self, mut config: Config) -> Result<Config> {
        let (cert, key) = config.client_cert.take().map(|pair| (pair.cert, pair.key)).unzip();
        config.client_cert = match (self.client_cert.clone().or(cert), self.client_key.clone().or(key)) {
            (Some(cert), Some(key)) => Some(ClientCert { cert, key }),
            (None, None) => None,
            _ => return Err("a client certificate needs both --client-cert and --client-key".into()),
        };
        let usual_netrc = || std::env::home_dir().unwrap_or_default().join(".netrc");
        config.netrc = self.netrc_file.clone().or(self.netrc.then(usual_netrc)).or(config.netrc);
        config.unix_socket = self.unix_socket.clone().or(config.unix_socket);
        config.resolve.extend_from_slice(&self.resolve);
        config.timeout_seconds = self.timeout.or(config.timeout_seconds);
        config.proxy = self.proxy.clone().map(Secret).or(config.proxy);
        config.ca_cert = self.ca_cert.clone().or(config.ca_cert);
        config.insecure = Some(self.insecure || config.insecure == Some(true));
        config.cookie_jar = Some(self.cookie_jar || config.cookie_jar == Some(true));
        Ok(config)
    }

    pub fn runner(&self, options: Options) -> Result<Runner> {
        if options.config.insecure == Some(true) {
            warn("certificates are not checked (insecure)");
        }
        if self.verbose {
            let mut chatter = Out::stderr();
            for path in &options.config.files {
                say!(chatter, "config: {}", path.display());
            }
            if let Some(path) = &options.environment.file {
                say!(chatter, "environment: {}", path.display());
            }
            for name in options.environment.overrides.keys() {
                say!(chatter, "variable from the command line: {name}");
            }
            for (name, _) in options.headers.iter() {
                say!(chatter, "header from the command line: {name}");
            }
        }
        Runner::new(options)
    }

    pub fn wait(&self, runner: &Runner) -> Result<()> {
        self.wait_for.iter().try_for_each(|url| {
            let patience = self.wait_timeout.map_or(std::time::Duration::from_secs(60), |span| span.0);
            runner.wait_for(url, patience, &crate::interrupt::flag())
        })
    }
}

// How the tool behaves.
#[derive(Args)]
#[command(next_help_heading = "Settings")]
pub struct Tuning {
    /// Change a setting, such as checks.failOnWarnings=true
    #[arg(long = "set", value_name = "KEY=VALUE")]
    assignments: Vec<String>,
    /// Read settings from a file
    #[arg(long, value_name = "FILE")]
    pub settings: Option<PathBuf>,
}

impl Tuning {
    pub fn resolve(&self) -> Result<Settings> {
        let variables =
            std::env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        Settings::resolve(self.settings.as_deref(), variables, &self.assignments)
    }
}

// How requests are generated.
#[derive(Args)]
#[command(next_help_heading = "Planning")]
pub struct Planning {
    /// Follow this plan, in place of the built-in one
    #[arg(long, value_name = "FILE")]
    pub campaign: Option<PathBuf>,
    /// Print the built-in plan
    #[arg(long, conflicts_with = "campaign")]
    pub print_campaign: bool,
    /// Take values from this dictionary, or from all in this folder
    #[arg(long = "dictionary", value_name = "PATH")]
    dictionaries: Vec<PathBuf>,
    /// The number that every choice by chance follows from
    #[arg(long, allow_negative_numbers = true, value_parser = |text: &str| text.parse::<u64>().or_else(|_| text.parse::<i64>().map(i64::cast_unsigned)))]
    pub seed: Option<u64>,
}

impl Planning {
    pub fn plan(&self) -> Result<Plan> {
        self.campaign.as_deref().map_or_else(|| Ok(Plan::default()), Plan::load)
    }

    /// Also tells what is wrong with the document, the plan and the dictionaries.
    pub fn generator(&self, plan: Plan, seed: u64, runner: &Runner, api: &Arc<Api>) -> Result<Generator> {
        const MAX_ISSUES: usize = 20;
        let brief = GeneratorConfig {
            plan,
            dictionaries: Dictionaries::load(&self.dictionaries),
            settings: runner.settings().clone(),
            reserved: runner.reserved_inputs(api),
            seed,
        };
        let generator = Generator::new(api.document.clone(), brief)?;
        let (skipped, others): (Vec<_>, Vec<_>) = api
            .document
            .issues
            .iter()
            .partition(|issue| issue.effect == sendra_core::openapi::Effect::OperationSkipped);
        for issue in &skipped {
            warn(format!(
                "{} is skipped: {} (at {})",
                issue.operation.as_deref().unwrap_or_default(),
                issue.message,
                issue.location
            ));
        }
        for issue in others.iter().take(MAX_ISSUES) {
            warn(format!("{}: {}", issue.location, issue.message));
        }
        if others.len() > MAX_ISSUES {
            warn(format!("the document has {} more flaws", others.len() - MAX_ISSUES));
        }
        for note in &generator.warnings {
            warn(note);
        }
        Ok(generator)
    }
}

// Which requests run.
#[derive(Args)]
#[command(next_help_heading = "Selecting")]
pub struct Selecting {
    /// Run the requests of this name, and those that they depend on
    #[arg(long = "name", value_name = "NAME")]
    names: Vec<String>,
    /// Run the requests with this tag, and those that they depend on
    #[arg(long = "tag", value_name = "TAG", value_delimiter = ',')]
    tags: Vec<String>,
    /// Run no request with this tag
    #[arg(long = "exclude-tag", value_name = "TAG", value_delimiter = ',')]
    excluded_tags: Vec<String>,
}

impl Selecting {
    pub fn selection(&self, name: Option<String>) -> Selection {
        Selection {
            names: self.names.iter().cloned().chain(name).collect(),
            tags: self.tags.clone(),
            excluded_tags: self.excluded_tags.clone(),
        }
    }
}

// Reports for other programs and for people.
#[derive(Args)]
#[command(next_help_heading = "Reports")]
pub struct Exports {
    /// Write JUnit XML
    #[arg(long, value_name = "FILE")]
    pub junit: Option<PathBuf>,
    /// Write a summary in Markdown, for a pull request
    #[arg(long, value_name = "FILE")]
    pub markdown: Option<PathBuf>,
    /// Write a one-page HTML report
    #[arg(long, value_name = "FILE")]
    pub html: Option<PathBuf>,
    /// Print GitHub Actions annotations on stderr
    #[arg(long, alias = "github")]
    pub annotations: bool,
}

// The least coverage that passes.
#[derive(Args)]
pub struct Floors {
    /// Fail if a coverage figure is lower: level=4, or a percentage such as keywords=80
    #[arg(long = "fail-under", value_name = "FIGURE=N", value_delimiter = ',', value_parser = floor)]
    floors: Vec<(String, f64)>,
}

fn floor(text: &str) -> std::result::Result<(String, f64), String> {
    let names = Report::default().summary.figures().map(|(name, _)| name);
    let (name, number) = text
        .split_once('=')
        .ok_or_else(|| format!("expected FIGURE=N, where FIGURE is level, {}", names.join(", ")))?;
    let name = name.replace('-', "_");
    if name != "level" && !names.contains(&name.as_str()) {
        return Err(format!("there is no figure `{name}`{}", did_you_mean(&name, names.into_iter().chain(["level"]))));
    }
    let most = if name == "level" { 7.0 } else { 100.0 };
    number
        .trim_end_matches('%')
        .parse()
        .ok()
        .filter(|least| (0.0..=most).contains(least))
        .map(|least| (name, least))
        .ok_or(format!("expected a number from 0 to {most}"))
}

impl Floors {
    /// Tells of each floor that is not met, and whether there was one. Without coverage, none is met.
    pub fn are_missed(&self, coverage: Option<&Report>) -> bool {
        let value = |name: &str| {
            coverage.map(|report| {
                report
                    .summary
                    .figures()
                    .iter()
                    .find(|(own, _)| *own == name)
                    .map_or(report.level.into(), |(_, figure)| figure.percent)
            })
        };
        let missed = self.floors.iter().filter(|(name, least)| value(name).is_none_or(|value| value < *least));
        missed
            .map(|(name, least)| {
                warn(value(name).map_or("--fail-under needs a run with exactly one document".into(), |value| {
                    format!("coverage is too low: {name} is {value}, under {least}")
                }));
            })
            .count()
            > 0
    }
}

pub fn read_baseline(path: Option<&PathBuf>) -> Result<Baseline> {
    path.map_or_else(|| Ok(Baseline::empty()), |path| stored::read_stored(path, "baseline", Baseline::VERSION))
}
