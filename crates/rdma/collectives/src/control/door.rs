//! Lets the expected ranks in through a listening socket, and nobody else.
//!
//! Both sides prove that they know the key without showing it. A caller gets a greeting of fixed size
//! and no thread, so neither garbage nor silence holds up the others.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::time::{Duration, Instant};

use hmac_sha256::HMAC;
use zerocopy::little_endian::U32;
use zerocopy::{FromBytes, FromZeros, Immutable, IntoBytes};

const PROTOCOL: [u8; 8] = *b"russet\0\x01";
const MAX_WAITING_CALLERS: usize = 512;
const POLL_INTERVAL: Duration = Duration::from_millis(1);
const REDIAL_INTERVAL: Duration = Duration::from_millis(20);
const CONNECT_LIMIT: Duration = Duration::from_secs(2);

type Nonce = [u8; 16];

#[repr(C)]
#[derive(FromBytes, IntoBytes, Immutable)]
struct Challenge {
    protocol: [u8; 8],
    nonce: Nonce,
}

#[repr(C)]
#[derive(FromBytes, IntoBytes, Immutable)]
struct Claim {
    seat: U32,
    size: U32,
    nonce: Nonce,
}

#[repr(C)]
#[derive(FromBytes, IntoBytes, Immutable)]
struct Greeting {
    claim: Claim,
    proof: [u8; 32],
}

#[repr(C)]
#[derive(FromBytes, IntoBytes, Immutable)]
struct Verdict {
    /// Zero, or one more than an index into [`REFUSALS`].
    refusal: u8,
    proof: [u8; 32],
}

const REFUSALS: [&str; 3] = [
    "its token differs",
    "its group has another size",
    "its rank is taken",
];

pub fn random<const BYTES: usize>() -> io::Result<[u8; BYTES]> {
    let mut bytes = [0; BYTES];
    File::open("/dev/urandom")?
        .read_exact(&mut bytes)
        .map(|()| bytes)
}

struct Caller {
    stream: TcpStream,
    nonce: Nonce,
}

#[derive(Default)]
pub struct Admitted {
    pub streams: BTreeMap<usize, TcpStream>,
    pub last_refusal: Option<&'static str>,
}

pub struct Door<'a> {
    pub key: &'a [u8],
    pub size: usize,
    pub deadline: Instant,
}

impl Door<'_> {
    /// Returns once every seat is taken, or at the deadline.
    pub fn admit(&self, listener: TcpListener, seats: &BTreeSet<usize>) -> io::Result<Admitted> {
        listener.set_nonblocking(true)?;
        let (mut admitted, mut callers) = (Admitted::default(), VecDeque::new());
        while admitted.streams.len() < seats.len() && Instant::now() < self.deadline {
            match listener.accept() {
                Ok((stream, _)) => callers.extend(challenge(stream).ok()),
                Err(error) if error.kind() == ErrorKind::WouldBlock => {
                    std::thread::sleep(POLL_INTERVAL)
                }
                // Out of descriptors, most likely.
                Err(_) => drop(callers.pop_front()),
            }
            callers.drain(..callers.len().saturating_sub(MAX_WAITING_CALLERS));
            for caller in std::mem::take(&mut callers) {
                match caller.stream.peek(&mut [0; size_of::<Greeting>()]) {
                    Ok(bytes) if bytes == size_of::<Greeting>() => {
                        _ = self.judge(caller, seats, &mut admitted)
                    }
                    Ok(1..) => callers.push_back(caller),
                    Err(error) if error.kind() == ErrorKind::WouldBlock => {
                        callers.push_back(caller)
                    }
                    Ok(0) | Err(_) => {}
                }
            }
        }
        Ok(admitted)
    }

    fn judge(
        &self,
        mut caller: Caller,
        seats: &BTreeSet<usize>,
        admitted: &mut Admitted,
    ) -> io::Result<()> {
        let Greeting { claim, proof } = read(&caller.stream)?;
        let seat = claim.seat.get() as usize;
        let failed = [
            !HMAC::verify(
                transcript(b"caller", &caller.nonce, &claim),
                self.key,
                &proof,
            ),
            claim.size.get() as usize != self.size,
            !seats.contains(&seat) || admitted.streams.contains_key(&seat),
        ];
        if let Some(index) = failed.iter().position(|&failed| failed) {
            admitted.last_refusal = Some(REFUSALS[index]);
            return caller.stream.write_all(
                Verdict {
                    refusal: index as u8 + 1,
                    proof: [0; 32],
                }
                .as_bytes(),
            );
        }
        let proof = HMAC::mac(transcript(b"door", &caller.nonce, &claim), self.key);
        caller.stream.set_nonblocking(false)?;
        caller
            .stream
            .write_all(Verdict { refusal: 0, proof }.as_bytes())?;
        admitted.streams.insert(seat, caller.stream);
        Ok(())
    }

    /// Dials until the deadline, since the other side may not be listening yet.
    pub fn enter(&self, addresses: &[SocketAddr], seat: usize) -> io::Result<TcpStream> {
        let mut failure = io::Error::from(ErrorKind::TimedOut);
        for address in addresses
            .iter()
            .cycle()
            .take_while(|_| Instant::now() < self.deadline)
        {
            match self.knock(address, seat) {
                Err(error) if error.kind() != ErrorKind::InvalidData => failure = error,
                settled => return settled,
            }
            std::thread::sleep(REDIAL_INTERVAL);
        }
        Err(failure)
    }

    fn knock(&self, address: &SocketAddr, seat: usize) -> io::Result<TcpStream> {
        let refused = |reason: String| Err(io::Error::new(ErrorKind::InvalidData, reason));
        let remaining = self
            .deadline
            .saturating_duration_since(Instant::now())
            .max(POLL_INTERVAL);
        let mut stream = TcpStream::connect_timeout(address, remaining.min(CONNECT_LIMIT))?;
        // Dialling a local port that nobody holds can connect the socket to itself.
        if stream.local_addr()? == stream.peer_addr()? {
            return Err(ErrorKind::ConnectionRefused.into());
        }
        stream.set_nodelay(true)?;
        stream.set_read_timeout(Some(remaining))?;
        let Challenge { protocol, nonce } = read(&stream)?;
        if protocol != PROTOCOL {
            return refused("what listens there is not this version of Russet".into());
        }
        let claim = Claim {
            seat: (seat as u32).into(),
            size: (self.size as u32).into(),
            nonce: random()?,
        };
        let expected = transcript(b"door", &nonce, &claim);
        stream.write_all(
            Greeting {
                proof: HMAC::mac(transcript(b"caller", &nonce, &claim), self.key),
                claim,
            }
            .as_bytes(),
        )?;
        let verdict: Verdict = read(&stream)?;
        match usize::from(verdict.refusal)
            .checked_sub(1)
            .and_then(|index| REFUSALS.get(index))
        {
            Some(reason) => refused(format!("it refuses this process, because {reason}")),
            None if HMAC::verify(expected, self.key, &verdict.proof) => Ok(stream),
            None => refused("it does not know the token".into()),
        }
    }
}

fn challenge(mut stream: TcpStream) -> io::Result<Caller> {
    let nonce = random()?;
    stream.set_nonblocking(true)?;
    stream.set_nodelay(true)?;
    stream.write_all(
        Challenge {
            protocol: PROTOCOL,
            nonce,
        }
        .as_bytes(),
    )?;
    Ok(Caller { stream, nonce })
}

fn transcript(speaker: &[u8], challenge: &Nonce, claim: &Claim) -> Vec<u8> {
    [&PROTOCOL, speaker, challenge, claim.as_bytes()].concat()
}

fn read<T: FromBytes + IntoBytes>(mut stream: &TcpStream) -> io::Result<T> {
    let mut value = <T as FromZeros>::new_zeroed();
    stream.read_exact(value.as_mut_bytes()).map(|()| value)
}
