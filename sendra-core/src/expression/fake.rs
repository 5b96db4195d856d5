//! Made-up people and addresses. One seed gives one person, in every function and every release.

use rhai::{Dynamic, Engine, Map};

use super::convert::{Thrown, bytes_of};
use crate::text::hashes::{Algorithm, hash};

const FIRST_NAMES: &str = "Ada Bruno Chen Dara Elif Farid Greta Hugo Imani Jonas Kira Luca Mei Noor Omar Priya \
    Quinn Rosa Sami Tomas Uma Viktor Wren Ximena Yara Zane";
const LAST_NAMES: &str = "Abara Berg Costa Dunn Eze Fischer Garcia Haddad Ito Jensen Kowalski Lund Moreau Novak \
    Okafor Patel Quist Rossi Silva Tanaka Ueda Varga Weber Xu Young Zeller";
const STREETS: &str = "Alder Birch Cedar Chestnut Elm Hazel Juniper Larch Linden Maple Oak Poplar Rowan Willow";
const CITIES: &str = "Ashford Brookvale Clearwater Eastmere Fairhaven Glenwood Highmoor Lakeside Northgate Westbury";

struct Person(Vec<u8>);

impl Person {
    fn number(&self, field: usize, below: usize) -> usize {
        self.0[field * 3..][..3].iter().fold(0, |sum, byte| sum * 256 + usize::from(*byte)) % below
    }

    fn pick(&self, field: usize, list: &'static str) -> &'static str {
        list.split(' ').nth(self.number(field, list.split(' ').count())).unwrap_or_default()
    }

    fn first_name(&self) -> &'static str {
        self.pick(0, FIRST_NAMES)
    }

    fn last_name(&self) -> &'static str {
        self.pick(1, LAST_NAMES)
    }

    /// The domain is reserved for examples.
    fn email(&self) -> String {
        format!("{}.{}.{}@example.com", self.first_name(), self.last_name(), self.number(2, 1_000_000)).to_lowercase()
    }

    fn address(&self) -> Map {
        let parts = [
            ("street", format!("{} {} Street", 1 + self.number(3, 199), self.pick(4, STREETS))),
            ("city", self.pick(5, CITIES).into()),
            ("postcode", (10_000 + self.number(6, 90_000)).to_string()),
        ];
        parts.into_iter().map(|(name, value)| (name.into(), value.into())).collect()
    }
}

pub(super) fn register(engine: &mut Engine) {
    type Detail = fn(&Person) -> Dynamic;
    let details: [(&str, Detail); 6] = [
        ("fake_first_name", |person| person.first_name().into()),
        ("fake_last_name", |person| person.last_name().into()),
        ("fake_name", |person| format!("{} {}", person.first_name(), person.last_name()).into()),
        ("fake_email", |person| person.email().into()),
        // 555-0100 to 555-0199 are kept free for fiction.
        ("fake_phone", |person| format!("+1-202-555-01{:02}", person.number(7, 100)).into()),
        ("fake_address", |person| person.address().into()),
    ];
    for (name, detail) in details {
        let of = move |seed: &[u8]| detail(&Person(hash(Algorithm::Sha256, seed)));
        engine.register_fn(name, move |seed: Dynamic| Ok::<_, Thrown>(of(&bytes_of(&seed)?)));
        engine.register_fn(name, move || of(&rand::random::<[u8; 16]>()));
    }
}
