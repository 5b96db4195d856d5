//! The one sender: a [`Client`] turns a [`Prepared`] into an [`Exchange`]. Only this module names ureq.

mod body;
mod client;
mod connection;
mod head;
mod progress;
mod proxy;
mod redirect;
mod resolver;
mod rotation;
mod socket;
mod tls;
mod trust;

pub(crate) use body::Streams;
use client::timed;
pub use client::{Client, Options};
use progress::INTERRUPTED;
pub use proxy::is_loopback;
pub(crate) use redirect::{Jar, Transport, Trip};
