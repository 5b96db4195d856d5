//! What the demo API answers. Each planted bug is marked with the code of the fault that it shows.

use std::collections::{BTreeMap, HashMap};

use serde_json::{Value, json};

use super::{DOCUMENT, Edition};

const GENRES: [&str; 3] = ["fiction", "history", "poetry"];
const EVENTS: &str = "data: {\"state\": \"queued\"}\n\nevent: ping\ndata: \n\ndata: {\"state\": \"done\"}\n\n";
const TOKEN: &str = "demo-token-7f3a9c";
const JSON: &str = "application/json";

pub struct Call<'a> {
    pub method: &'a str,
    pub path: &'a str,
    pub query: HashMap<String, String>,
    pub authorization: &'a str,
    /// Nothing, unless it is JSON and says so.
    pub body: Option<Value>,
}

/// The status, the content type and the body.
type Reply = (u16, &'static str, String);

fn reply(status: u16, body: &Value) -> Reply {
    (status, JSON, body.to_string())
}

fn error(status: u16, message: &str) -> Reply {
    reply(status, &json!({"error": message}))
}

fn is_text(value: &Value, least: usize, most: usize) -> bool {
    value.as_str().is_some_and(|text| (least..=most).contains(&text.chars().count()))
}

fn is_between(value: &Value, least: i64, most: i64) -> bool {
    value.as_i64().is_some_and(|number| (least..=most).contains(&number))
}

pub struct Library {
    edition: Edition,
    books: BTreeMap<u64, Value>,
    /// By book and review.
    reviews: BTreeMap<(u64, u64), Value>,
    last_deleted: Vec<u64>,
    last_id: u64,
}

impl Library {
    pub fn new(edition: Edition) -> Self {
        let books =
            [("Middlemarch", "fiction", 1871), ("The Histories", "history", 1584), ("Leaves of Grass", "poetry", 1855)];
        let books = (1..)
            .zip(books)
            .map(|(id, (title, genre, year))| (id, json!({"id": id, "title": title, "genre": genre, "year": year})))
            .collect();
        Self { edition, books, reviews: BTreeMap::new(), last_deleted: vec![], last_id: 100 }
    }

    fn is_buggy(&self) -> bool {
        self.edition != Edition::Fixed
    }

    pub fn answer(&mut self, call: &Call) -> Reply {
        let is_next = self.edition == Edition::Next;
        let segments: Vec<_> = call.path.split('/').skip(1).collect();
        let body = call.body.as_ref().unwrap_or(&Value::Null);
        match (call.method, &segments[..]) {
            ("GET", ["openapi.yaml"]) => (200, "application/yaml", DOCUMENT.into()),
            ("GET", ["events"]) => (200, "text/event-stream", EVENTS.into()),
            ("GET", ["health"]) => {
                reply(200, &if is_next { json!({"status": "ok", "region": "eu"}) } else { json!({"status": "ok"}) })
            }
            ("GET", ["about"]) => {
                reply(200, &json!({"name": "The demo library", "opens": if is_next { "10:00" } else { "09:00" }}))
            }
            ("POST", ["sessions"]) if !is_text(&body["user"], 1, 40) || !is_text(&body["password"], 1, 40) => {
                error(400, "user and password are needed")
            }
            ("POST", ["sessions"]) if body["password"] == "open sesame" => reply(200, &json!({"token": TOKEN})),
            ("GET", ["profile"]) if call.authorization.strip_prefix("Bearer ") == Some(TOKEN) => {
                reply(200, &json!({"user": "ada"}))
            }
            ("POST", ["sessions"]) | ("GET", ["profile"]) => error(401, "unknown user"),
            ("GET", ["statistics"]) => self.statistics(),
            ("GET", ["export"]) => self.export(call.query.get("format").map_or("json", String::as_str)),
            ("GET", ["books"]) => self.list_books(&call.query),
            ("POST", ["books"]) => self.store_book(None, body),
            (method, ["books", id, rest @ ..]) => id.parse().map_or_else(
                |_| error(400, "bookId must be a whole number"),
                |id| self.on_book(method, id, rest, body),
            ),
            _ => error(404, "no such path"),
        }
    }

    fn statistics(&self) -> Reply {
        // F200: the count goes out as text.
        reply(
            200,
            &json!({"books": if self.is_buggy() { json!(self.books.len().to_string()) } else { json!(self.books.len()) }}),
        )
    }

    fn export(&self, format: &str) -> Reply {
        match format {
            // F205 and F121: one format was never built, and one needs a service that is down.
            "csv" if self.is_buggy() => error(501, "not built yet"),
            "pdf" if self.is_buggy() => error(503, "the printer is down"),
            "json" | "csv" | "pdf" => reply(200, &json!({"format": format})),
            _ => error(400, "format must be one of `json`, `csv`, `pdf`"),
        }
    }

    fn list_books(&self, query: &HashMap<String, String>) -> Reply {
        let (limit, genre) = (query.get("limit").map_or(Some(20), |limit| limit.parse().ok()), query.get("genre"));
        match limit.filter(|limit| *limit <= 50) {
            _ if genre.is_some_and(|genre| !GENRES.contains(&genre.as_str())) => error(400, "unknown genre"),
            None => error(400, "limit must be from 0 to 50"),
            // F100: the number of pages is worked out by dividing by the limit.
            Some(0) if self.is_buggy() => error(500, "division by zero"),
            Some(limit) => reply(
                200,
                &self
                    .books
                    .values()
                    .filter(|book| genre.is_none_or(|genre| book["genre"] == **genre))
                    .take(limit)
                    .cloned()
                    .collect(),
            ),
        }
    }

    fn store_book(&mut self, id: Option<u64>, body: &Value) -> Reply {
        // F206: on creation, nothing checks the title's length.
        let longest = if self.is_buggy() && id.is_none() { usize::MAX } else { 40 };
        let is_valid = is_text(&body["title"], 1, longest)
            && body["genre"].as_str().is_some_and(|genre| GENRES.contains(&genre))
            && body.get("year").is_none_or(|year| is_between(year, 1450, 2100));
        if !is_valid {
            return error(400, "a book needs a title, a known genre and a plausible year");
        }
        self.last_id += 1;
        let own = id.unwrap_or(self.last_id);
        let mut book = json!({"id": own, "title": body["title"], "genre": body["genre"]});
        if let Some(year) = body.get("year") {
            book["year"] = year.clone();
        }
        reply(if id.is_some() { 200 } else { 201 }, self.books.entry(own).insert_entry(book).get())
    }

    fn on_book(&mut self, method: &str, id: u64, rest: &[&str], body: &Value) -> Reply {
        match (method, rest, self.books.get(&id)) {
            // F100, and only after a deletion: the book's row is gone, and its key is not.
            ("POST", ["reviews"], None) if self.is_buggy() && self.last_deleted.contains(&id) => {
                error(500, "foreign key violation")
            }
            // F921: this one refusal comes from the web framework, as a page.
            ("GET", [], None) if self.is_buggy() => (404, "text/html", "<h1>Not Found</h1>".into()),
            (_, _, None) => error(404, "no such book"),
            ("GET", [], Some(book)) => {
                let mut book = book.clone();
                book.as_object_mut()
                    .filter(|_| self.edition == Edition::Next)
                    .map(|members| members.shift_remove("genre"));
                reply(200, &book)
            }
            ("PUT", [], _) => self.store_book(Some(id), body),
            ("DELETE", [], _) => {
                self.books.remove(&id);
                for item in self.reviews.extract_if((id, 0)..=(id, u64::MAX), |_, _| true) {
                    drop(item);
                }
                self.last_deleted.insert(0, id);
                self.last_deleted.truncate(256);
                (204, JSON, String::new())
            }
            ("GET", ["reviews"], _) => reply(
                200,
                &self.reviews.range((id, 0)..=(id, u64::MAX)).take(20).map(|(_, review)| review.clone()).collect(),
            ),
            ("POST", ["reviews"], _) if !is_between(&body["stars"], 1, 5) => error(400, "stars must be from 1 to 5"),
            ("POST", ["reviews"], _) => {
                self.last_id += 1;
                reply(
                    201,
                    self.reviews
                        .entry((id, self.last_id))
                        .or_insert(json!({"id": self.last_id, "stars": body["stars"]})),
                )
            }
            (_, ["reviews", review], _) => review.parse().map_or_else(
                |_| error(400, "reviewId must be a whole number"),
                |review| self.on_review(method, (id, review)),
            ),
            _ => error(404, "no such path"),
        }
    }

    fn on_review(&mut self, method: &str, key: (u64, u64)) -> Reply {
        match (method, self.reviews.get(&key)) {
            ("GET", Some(review)) => reply(200, review),
            // F113 and F920: it answers with a status that is not declared, and deletes nothing.
            ("DELETE", Some(_)) if self.is_buggy() => reply(200, &json!({})),
            ("DELETE", Some(_)) => (self.reviews.remove(&key).map_or(404, |_| 204), JSON, String::new()),
            _ => error(404, "no such review"),
        }
    }
}
