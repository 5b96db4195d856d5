//! The one sender: a [`Client`] turns a [`Prepared`] into an [`Exchange`]. Only this module names ureq.

mod body;
mod client;
mod connection;
mod head;
mod live;
mod progress;
mod proxy;
mod redirect;
mod resolver;
mod rotation;
mod socket;
mod tls;
mod trust;
mod websocket;

pub(crate) use body::Streams;
pub(crate) use client::Live;
use client::timed;
pub use client::{Client, Options};
pub(crate) use live::{Arrival, OpenBody};
use progress::INTERRUPTED;
pub use proxy::is_loopback;
pub(crate) use redirect::{Jar, Transport, Trip};
pub use resolver::Pins;
pub(crate) use websocket::WebSocket;
