//! The side channel: a TCP connection from each rank to rank 0. It starts the group, and then
//! carries the news that the cables cannot: who has died, who has failed, and who waits for whom.

mod door;
mod rendezvous;
mod watch;

use std::io::{self, ErrorKind, Read, Write};
use std::net::TcpStream;

use serde::Serialize;
use serde::de::DeserializeOwned;

pub use door::{Door, random};
pub use rendezvous::Rendezvous;
pub use watch::Watch;

const MAX_RECORD_BYTES: usize = 64 << 20;

/// A record is JSON behind its length.
fn write_record(mut stream: &TcpStream, record: &impl Serialize) -> io::Result<()> {
    let text = serde_json::to_vec(record)?;
    stream.write_all(&[&(text.len() as u32).to_le_bytes(), &text[..]].concat())
}

fn read_record<T: DeserializeOwned>(mut stream: &TcpStream) -> io::Result<T> {
    let mut length = [0; 4];
    stream.read_exact(&mut length)?;
    let length = u32::from_le_bytes(length) as usize;
    if length > MAX_RECORD_BYTES {
        return Err(ErrorKind::InvalidData.into());
    }
    let mut text = vec![0; length];
    stream.read_exact(&mut text)?;
    Ok(serde_json::from_slice(&text)?)
}
