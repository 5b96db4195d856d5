//! A server that answers each request after 50 ms, which nginx cannot do without a module.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::time::Duration;

use crate::rig::BODY;

/// Gives its address. It serves until the process ends.
pub fn start() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        listener.incoming().flatten().for_each(|stream| _ = std::thread::spawn(|| serve(stream)));
    });
    url
}

fn serve(stream: TcpStream) -> std::io::Result<()> {
    let reply = format!("HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n{BODY}", BODY.len());
    for line in BufReader::new(&stream).lines() {
        if line?.is_empty() {
            std::thread::sleep(Duration::from_millis(50));
            (&stream).write_all(reply.as_bytes())?;
        }
    }
    Ok(())
}
