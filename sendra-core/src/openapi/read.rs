//! Reads the operations of any version into the model.

use std::collections::{BTreeSet, HashSet};

use serde_json::Value;
use url::Url;

use super::routes::{Piece, Routes, pieces};
use super::{Document, Effect, Issue, Location, Media, Operation, Parameter, Reply, Scheme, Style};
use crate::exchange::StatusPattern;
use crate::exchange::media::{self, Syntax};
use crate::schema::{Compiler, Dialect, Id, Node, References, Schemas, Types};

const METHODS: [&str; 9] = ["get", "put", "post", "delete", "options", "head", "patch", "trace", "query"];
/// OpenAPI says that parameters of the first three names are ignored; the others belong to the connection.
const CLIENT_HEADERS: [&str; 8] = [
    "accept",
    "content-type",
    "authorization",
    "content-length",
    "host",
    "connection",
    "transfer-encoding",
    "accept-encoding",
];

fn members(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten().filter(|(key, _)| !key.starts_with("x-") || key.contains('/'))
}

fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

fn location(name: &str) -> Option<Location> {
    let querystring = (name == "querystring").then_some(Location::QueryString);
    querystring.or([Location::Path, Location::Query, Location::Header, Location::Cookie]
        .into_iter()
        .find(|location| location.name().eq_ignore_ascii_case(name)))
}

pub(super) fn document(files: Vec<(Url, Value)>, dialect: Dialect, issues: Vec<Issue>) -> Document {
    let references = References::new(&files, dialect);
    let (url, root) = &files[0];
    let mut reader = Reader {
        root,
        is_swagger: root.get("swagger").is_some(),
        dialect,
        references: &references,
        compiler: Compiler::new(&references, dialect),
        operations: vec![],
        names: HashSet::new(),
        issues,
    };
    for (path, item) in members(&root["paths"]) {
        reader.path_item(path, item);
    }
    let schemes = reader.schemes();
    let Reader { compiler, operations, issues, is_swagger, .. } = reader;
    let (schemas, patterns) = compiler.finish();
    let base_path = base_path(if is_swagger { text(&root["basePath"]) } else { server_url(&root["servers"][0]) });
    let origin = url.scheme().starts_with("http").then(|| url.origin().ascii_serialization());
    Document {
        title: text(&root["info"]["title"]),
        base_path,
        origin,
        routes: Routes::new(&operations),
        resources: super::families::infer(&operations),
        conducts: Default::default(),
        other_base_paths: operations
            .iter()
            .filter_map(|operation| operation.base_path.clone())
            .collect::<BTreeSet<_>>()
            .into_iter()
            .collect(),
        operations,
        issues,
        schemas,
        schemes,
        patterns,
        files,
    }
}

fn server_url(server: &Value) -> String {
    let variables = server["variables"].as_object().into_iter().flatten();
    variables.fold(text(&server["url"]), |url, (name, variable)| {
        url.replace(&format!("{{{name}}}"), &crate::text::json::text(&variable["default"]))
    })
}

fn base_path(server: String) -> String {
    let path = crate::exchange::split_url(&server).1.trim_start_matches('.').trim_matches('/');
    if path.is_empty() { String::new() } else { format!("/{}", super::routes::literal_path(path)) }
}

/// What a path item gives to its operations.
struct Inherited<'a> {
    parameters: &'a Value,
    servers: &'a Value,
}

struct Reader<'a> {
    root: &'a Value,
    is_swagger: bool,
    dialect: Dialect,
    references: &'a References<'a>,
    compiler: Compiler<'a>,
    operations: Vec<Operation>,
    names: HashSet<&'a str>,
    issues: Vec<Issue>,
}

impl<'a> Reader<'a> {
    /// The base path of an operation's or its path's own `servers`. Fails if they all lie on other hosts.
    fn own_base_path(&self, servers: &Value) -> Result<Option<String>, String> {
        let origin = |url: &str| crate::exchange::split_url(url).0.to_owned();
        let usual: Vec<_> = items(&self.root["servers"]).map(server_url).collect();
        let own: Vec<_> = items(servers).map(server_url).collect();
        let is_home = |url: &&String| origin(url).is_empty() || usual.iter().any(|usual| origin(usual) == origin(url));
        // Where the document names no host, any that an operation names may be the one under test.
        let names_no_host = usual.iter().all(|url| origin(url).is_empty());
        let Some(chosen) = own.iter().find(is_home).or(own.first().filter(|_| names_no_host)) else {
            return match own.first() {
                Some(url) => Err(format!("its `servers` lie on another host than the document's: {}", origin(url))),
                None => Ok(None),
            };
        };
        let path = base_path(chosen.clone());
        Ok((path != base_path(usual.first().cloned().unwrap_or_default())).then_some(path))
    }

    fn path_item(&mut self, path: &str, written: &'a Value) {
        let pointer = format!("#/paths/{}", path.replace('~', "~0").replace('/', "~1"));
        let item = match self.references.follow(written) {
            Ok(item) => item,
            Err(message) => {
                return self.issues.push(Issue {
                    location: pointer,
                    message,
                    operation: Some(path.into()),
                    effect: Effect::OperationSkipped,
                });
            }
        };
        // A path item may have fields of its own beside a `$ref`.
        let beside = members(written).filter(|(key, _)| item.get(key).is_none());
        let fields: Vec<_> = members(item).chain(beside).collect();
        let field = |name: &str| fields.iter().find(|(key, _)| *key == name).map_or(&Value::Null, |(_, value)| *value);
        let usual =
            fields.iter().copied().filter(|(method, _)| METHODS.contains(&method.to_ascii_lowercase().as_str()));
        for (method, source) in usual.chain(members(field("additionalOperations"))) {
            let followed = self.references.follow(source);
            let source = *followed.as_ref().unwrap_or(&source);
            let id = source["operationId"].as_str().filter(|id| !id.trim().is_empty());
            let unique = id.filter(|id| self.names.insert(id));
            let name = unique.map_or_else(|| format!("{} {path}", method.to_uppercase()), str::to_owned);
            let mut found: Vec<_> = id
                .filter(|_| unique.is_none())
                .map(|id| (Effect::Renamed, format!("another operation is called `{id}` too")))
                .into_iter()
                .collect();
            let mut unread = Vec::new();
            let inherited = Inherited { parameters: field("parameters"), servers: field("servers") };
            match followed.and_then(|source| self.operation(&name, (method, path), source, inherited, &mut unread)) {
                Ok(operation) => self.operations.push(operation),
                Err(message) => found.push((Effect::OperationSkipped, message)),
            }
            found.extend(
                unread.into_iter().chain(self.compiler.take_flaws()).map(|message| (Effect::Degraded, message)),
            );
            self.issues.extend(found.into_iter().map(|(effect, message)| Issue {
                location: format!("{pointer}/{method}"),
                message,
                operation: Some(name.clone()),
                effect,
            }));
        }
    }

    fn operation(
        &mut self,
        name: &str,
        (method, path): (&str, &str),
        source: &'a Value,
        inherited: Inherited<'a>,
        unread: &mut Vec<String>,
    ) -> Result<Operation, String> {
        if !source.is_object() {
            return Err("the operation is not an object".into());
        }
        // The operation's own parameters come first, and override the path's.
        let mut declared: Vec<&Value> = Vec::new();
        for parameter in items(&source["parameters"]).chain(items(inherited.parameters)) {
            let parameter = self.references.follow(parameter)?;
            if !declared.iter().any(|known| known["name"] == parameter["name"] && known["in"] == parameter["in"]) {
                declared.push(parameter);
            }
        }
        let (bodies, body_required) =
            if self.is_swagger { self.swagger_body(source, &declared) } else { self.body(&source["requestBody"])? };
        let mut replies = Vec::new();
        for (key, reply) in members(&source["responses"]) {
            match self.reply(source, key, reply) {
                Ok(reply) => replies.push(reply),
                Err(cause) => unread.push(format!("the reply `{key}` cannot be read: {cause}")),
            }
        }
        let security = source.get("security").or(self.root.get("security"));
        Ok(Operation {
            index: self.operations.len(),
            name: name.to_owned(),
            method: method.to_uppercase(),
            path: if path.starts_with('/') { path.to_owned() } else { format!("/{path}") },
            summary: text(&source["summary"]),
            read_in_part: !unread.is_empty(),
            parameters: self.parameters(path, &declared)?,
            body_is_ignored: self.dialect == Dialect::OpenApi30
                && !self.is_swagger
                && matches!(method.to_uppercase().as_str(), "GET" | "HEAD" | "DELETE"),
            base_path: self.own_base_path(if items(&source["servers"]).next().is_some() {
                &source["servers"]
            } else {
                inherited.servers
            })?,
            bodies,
            body_required,
            replies,
            security: security.map(|list| {
                items(list)
                    .map(|needs| needs.as_object().into_iter().flatten().map(|(scheme, _)| scheme.clone()).collect())
                    .collect()
            }),
        })
    }

    fn parameters(&mut self, path: &str, declared: &[&'a Value]) -> Result<Vec<Parameter>, String> {
        let mut others = Vec::new();
        for source in declared.iter().filter(|source| !matches!(source["in"].as_str(), Some("body" | "formData"))) {
            let name = source["name"].as_str().ok_or("a parameter has no name")?;
            let location =
                location(&text(&source["in"])).ok_or_else(|| format!("the parameter `{name}` has no valid `in`"))?;
            let is_unsendable = location == Location::Header
                && (CLIENT_HEADERS.contains(&name.to_ascii_lowercase().as_str())
                    || http::HeaderName::try_from(name).is_err());
            if !is_unsendable {
                others.push(self.parameter(name, location, source));
            }
        }
        let mut parameters: Vec<Parameter> = Vec::new();
        for piece in pieces(path) {
            let Piece::Parameter(name) = piece else { continue };
            if parameters.iter().all(|known| known.name != name) {
                let declared = others
                    .iter()
                    .find(|parameter| parameter.location == Location::Path && parameter.name == name)
                    .cloned();
                parameters.push(declared.unwrap_or_else(|| self.parameter(name, Location::Path, &Value::Null)));
            }
        }
        parameters.extend(others.into_iter().filter(|parameter| parameter.location != Location::Path));
        Ok(parameters)
    }

    fn parameter(&mut self, name: &str, location: Location, source: &'a Value) -> Parameter {
        let content = members(&source["content"]).next();
        let holder = content.map_or(source, |(_, media)| media);
        // Swagger 2.0 writes the keywords on the parameter itself.
        let schema = holder
            .get("schema")
            .or(self.is_swagger.then_some(source))
            .map_or(Schemas::ANY, |schema| self.compiler.schema(schema));
        let named = source["style"].as_str().or(source["collectionFormat"].as_str());
        let mark = |style| match style {
            Some("spaceDelimited" | "ssv") => ' ',
            Some("pipeDelimited" | "pipes") => '|',
            Some("tsv") => '\t',
            _ => ',',
        };
        let style = match named {
            _ if content.is_some_and(|(media_type, _)| media::syntax(media_type) == Syntax::Json) => Style::Json,
            Some("label") => Style::Label,
            Some("matrix") => Style::Matrix,
            Some("deepObject") => Style::DeepObject,
            _ => Style::Delimited(mark(named)),
        };
        let is_form =
            !matches!(location, Location::Path | Location::Header) && matches!(named, None | Some("form" | "cookie"));
        Parameter {
            name: name.to_owned(),
            location,
            required: location == Location::Path || source["required"] == true,
            schema,
            style,
            inner_mark: (self.is_swagger && source["items"]["type"] == "array")
                .then(|| mark(source["items"]["collectionFormat"].as_str())),
            explode: if self.is_swagger {
                named == Some("multi")
            } else {
                source["explode"].as_bool().unwrap_or(is_form)
            },
            allows_empty: source["allowEmptyValue"] == true,
            allows_reserved: location == Location::Query && source["allowReserved"] == true,
            examples: self.examples(holder),
            description: text(&source["description"]),
        }
    }

    fn examples(&self, holder: &'a Value) -> Vec<Value> {
        let listed = members(&holder["examples"])
            .filter_map(|(_, example)| self.references.follow(example).ok())
            .filter_map(|example| example.get("dataValue").or(example.get("value")));
        holder.get("example").into_iter().chain(listed).cloned().collect()
    }

    fn content(&mut self, content: &'a Value) -> Vec<Media> {
        let mut list = Vec::new();
        for (media_type, source) in members(content) {
            let source = self.references.follow(source).unwrap_or(source);
            let schema = source.get("schema").map(|schema| self.compiler.schema(schema));
            let mut media = plain_media(media_type, schema);
            if let Some(item) = source.get("itemSchema") {
                let data = self.references.follow(item).unwrap_or(item).pointer("/properties/data/contentSchema");
                media.item_schema = Some(self.compiler.schema(item));
                media.data_schema = data.map(|data| self.compiler.schema(data));
            }
            if media_type.contains('*') && schema.is_some_and(|schema| self.compiler.is_file(schema)) {
                media.syntax = Syntax::Plain;
            }
            for (name, encoding) in members(&source["encoding"]) {
                let mut field = self.parameter(name, Location::Query, encoding);
                if let Some(part_type) = encoding["contentType"]
                    .as_str()
                    .and_then(|types| types.split(',').next())
                    .filter(|part_type| !part_type.contains('*'))
                {
                    media.part_types.push((name.clone(), part_type.trim().to_owned()));
                    field.style = if media::syntax(part_type) == Syntax::Json { Style::Json } else { field.style };
                }
                media.styled.push(field);
            }
            list.push(media);
        }
        list
    }

    fn body(&mut self, source: &'a Value) -> Result<(Vec<Media>, bool), String> {
        let source = self.references.follow(source)?;
        let mut bodies = self.content(&source["content"]);
        for (media, (_, source)) in bodies.iter_mut().zip(members(&source["content"])) {
            media.examples = self.examples(source);
        }
        Ok((easiest_first(bodies), source["required"] == true))
    }

    /// What the operation, or else the document, `consumes` or `produces`.
    fn media_types(&self, operation: &Value, key: &str) -> Vec<String> {
        items(operation.get(key).unwrap_or(&self.root[key])).filter_map(Value::as_str).map(str::to_owned).collect()
    }

    fn swagger_body(&mut self, operation: &Value, declared: &[&'a Value]) -> (Vec<Media>, bool) {
        let mut consumes = self.media_types(operation, "consumes");
        if let Some(body) = declared.iter().find(|parameter| parameter["in"] == "body") {
            let schema = body.get("schema").map(|schema| self.compiler.schema(schema));
            consumes.extend(consumes.is_empty().then(|| media::JSON.into()));
            return (
                easiest_first(consumes.iter().map(|media_type| plain_media(media_type, schema)).collect()),
                body["required"] == true,
            );
        }
        let sources = || declared.iter().filter(|parameter| parameter["in"] == "formData");
        let fields: Vec<_> =
            sources().map(|source| self.parameter(&text(&source["name"]), Location::Query, source)).collect();
        if fields.is_empty() {
            return (vec![], false);
        }
        let required: Vec<_> = fields.iter().filter(|field| field.required).map(|field| field.name.clone()).collect();
        let is_required = !required.is_empty();
        let schema = self.compiler.add(Node {
            types: Some(Types::OBJECT),
            properties: fields.iter().map(|field| (field.name.clone(), field.schema)).collect(),
            required,
            ..Node::default()
        });
        let has_file = sources().any(|source| source["type"] == "file");
        consumes.retain(|media_type| {
            media::syntax(media_type) == Syntax::Multipart || (media::syntax(media_type) == Syntax::Form && !has_file)
        });
        consumes.extend(consumes.is_empty().then(|| if has_file { "multipart/form-data" } else { media::FORM }.into()));
        (
            easiest_first(
                consumes
                    .iter()
                    .map(|media_type| Media { styled: fields.clone(), ..plain_media(media_type, Some(schema)) })
                    .collect(),
            ),
            is_required,
        )
    }

    fn reply(&mut self, operation: &Value, key: &str, source: &'a Value) -> Result<Reply, String> {
        let code = key.parse().ok().filter(|code| (100..1000).contains(code)).map(StatusPattern::Code);
        let status = if key == "default" {
            None
        } else {
            Some(code.or(StatusPattern::class(key)).ok_or("that is not a status code")?)
        };
        let source =
            Some(self.references.follow(source)?).filter(|source| source.is_object()).ok_or("it is not an object")?;
        let content = match source.get("schema").filter(|_| self.is_swagger) {
            Some(schema) => {
                let (schema, mut produces) = (self.compiler.schema(schema), self.media_types(operation, "produces"));
                produces.extend(produces.is_empty().then(|| "*/*".into()));
                produces.iter().map(|media_type| plain_media(media_type, Some(schema))).collect()
            }
            None => self.content(&source["content"]),
        };
        let references = self.references;
        let named = |key| {
            source[key]
                .as_object()
                .into_iter()
                .flatten()
                .filter_map(|(name, value)| Some((name, references.follow(value).ok()?)))
        };
        let headers = named("headers")
            .filter(|(name, _)| !name.eq_ignore_ascii_case("content-type"))
            .map(|(name, header)| self.parameter(name, Location::Header, header))
            .collect();
        let links = named("links").chain(named("x-links")).flat_map(|(_, link)| super::links::read(link));
        Ok(Reply { key: key.to_owned(), status, content, headers, links: links.collect() })
    }

    fn schemes(&self) -> Vec<Scheme> {
        let declared = if self.is_swagger {
            &self.root["securityDefinitions"]
        } else {
            &self.root["components"]["securitySchemes"]
        };
        let scheme = |(name, source): (&String, &'a Value)| {
            let source = self.references.follow(source).ok()?;
            let key = location(&text(&source["in"]))
                .filter(|_| source["type"] == "apiKey")
                .map(|location| (location, text(&source["name"])));
            Some(Scheme { name: name.clone(), key, is_mutual_tls: source["type"] == "mutualTLS" })
        };
        declared.as_object().into_iter().flatten().filter_map(scheme).collect()
    }
}

fn plain_media(media_type: &str, schema: Option<Id>) -> Media {
    let syntax = if matches!(media::essence(media_type), "*/*" | "application/*") {
        Syntax::Json
    } else {
        media::syntax(media_type)
    };
    Media {
        media_type: media_type.to_owned(),
        syntax,
        schema,
        item_schema: None,
        data_schema: None,
        examples: vec![],
        styled: vec![],
        part_types: vec![],
    }
}

fn easiest_first(mut bodies: Vec<Media>) -> Vec<Media> {
    bodies.sort_by_key(|media| (media.syntax, media::essence(&media.media_type) != media::JSON));
    bodies
}
