//! A name server on one UDP and one TCP socket.

use std::{convert::Infallible, io, net::SocketAddr, sync::Arc, time::Duration};

use hickory_proto::{
    op::{Message, MessageType, OpCode, Query, ResponseCode},
    rr::{DNSClass, RData, Record},
};
use rand::seq::SliceRandom;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpSocket, TcpStream, UdpSocket},
    task::JoinSet,
    time::{sleep, timeout},
};

use crate::{
    Directory,
    answer::{MAX_UDP_BYTES, answer, bare, encode},
    forward,
    name::{Ours, Subject},
};

const MAX_OPEN_QUESTIONS: usize = 256;
const MAX_CONNECTIONS: usize = 64;
/// For one question and its reply over TCP, with the wait before it.
const TURN_LIMIT: Duration = Duration::from_secs(10);
/// After a socket has failed, most likely for want of file descriptors.
const PAUSE: Duration = Duration::from_millis(100);
/// How often a port that was free for UDP may prove taken for TCP.
const MAX_COLLISIONS: usize = 16;

#[derive(Clone, Copy)]
pub(crate) enum Transport {
    Udp,
    Tcp,
}

pub struct Sockets {
    udp: Arc<UdpSocket>,
    tcp: TcpListener,
    address: SocketAddr,
}

impl Sockets {
    /// Port 0 takes any that is free for both. With a `device`, only what arrives on that is heard.
    pub fn bind(address: SocketAddr, device: Option<&str>) -> io::Result<Self> {
        let mut tries = (0..MAX_COLLISIONS).map(|_| Self::bind_once(address, device));
        tries.find(Result::is_ok).unwrap_or_else(|| Self::bind_once(address, device))
    }

    fn bind_once(address: SocketAddr, device: Option<&str>) -> io::Result<Self> {
        let udp = std::net::UdpSocket::bind(address)?;
        udp.set_nonblocking(true)?;
        let (address, udp) = (udp.local_addr()?, UdpSocket::from_std(udp)?);
        let tcp = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        tcp.set_reuseaddr(true)?;
        if let Some(device) = device.map(str::as_bytes) {
            udp.bind_device(Some(device))?;
            tcp.bind_device(Some(device))?;
        }
        tcp.bind(address)?;
        Ok(Self { udp: Arc::new(udp), tcp: tcp.listen(128)?, address })
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Dropping it ends all that it has begun.
    pub async fn serve(self, directory: impl Directory) -> Infallible {
        let directory = Arc::new(directory);
        tokio::select! {
            never = datagrams(self.udp, &directory) => never,
            never = connections(self.tcp, &directory) => never,
        }
    }
}

async fn datagrams(socket: Arc<UdpSocket>, directory: &Arc<impl Directory>) -> Infallible {
    let (mut open, mut buffer) = (JoinSet::new(), vec![0; MAX_UDP_BYTES.into()]);
    loop {
        make_room(&mut open, MAX_OPEN_QUESTIONS).await;
        let Ok((length, asker)) = socket.recv_from(&mut buffer).await else {
            sleep(PAUSE).await;
            continue;
        };
        let (socket, directory, question) =
            (Arc::clone(&socket), Arc::clone(directory), buffer[..length].to_vec());
        open.spawn(async move {
            if let Some(reply) = respond(&*directory, &question, Transport::Udp).await {
                // If it is lost, the question comes again.
                let _ = socket.send_to(&reply, asker).await;
            }
        });
    }
}

async fn connections(listener: TcpListener, directory: &Arc<impl Directory>) -> Infallible {
    let mut open = JoinSet::new();
    loop {
        make_room(&mut open, MAX_CONNECTIONS).await;
        let Ok((mut stream, _)) = listener.accept().await else {
            sleep(PAUSE).await;
            continue;
        };
        let directory = Arc::clone(directory);
        open.spawn(async move {
            while let Ok(Ok(())) = timeout(TURN_LIMIT, turn(&mut stream, &*directory)).await {}
        });
    }
}

async fn make_room(open: &mut JoinSet<()>, most: usize) {
    while open.try_join_next().is_some() {}
    if open.len() >= most {
        open.join_next().await;
    }
}

async fn turn(stream: &mut TcpStream, directory: &impl Directory) -> io::Result<()> {
    let question = read_message(stream).await?;
    let reply = respond(directory, &question, Transport::Tcp).await.ok_or(io::ErrorKind::InvalidData)?;
    write_message(stream, &reply).await
}

pub(crate) async fn read_message(stream: &mut TcpStream) -> io::Result<Vec<u8>> {
    let mut message = vec![0; stream.read_u16().await?.into()];
    stream.read_exact(&mut message).await.map(|_| message)
}

pub(crate) async fn write_message(stream: &mut TcpStream, message: &[u8]) -> io::Result<()> {
    let length = u16::try_from(message.len()).map_err(io::Error::other)?;
    stream.write_all(&[&length.to_be_bytes(), message].concat()).await
}

/// `None` for what is no question.
async fn respond(directory: &impl Directory, question: &[u8], transport: Transport) -> Option<Vec<u8>> {
    let request =
        Message::from_vec(question).ok().filter(|it| it.metadata.message_type == MessageType::Query)?;
    let forwarders = directory.forwarders();
    let mut reply = match request.queries.as_slice() {
        _ if request.metadata.op_code != OpCode::Query => bare(&request, ResponseCode::NotImp),
        [query] => match Ours::read(&query.name) {
            Some(_) if query.query_class != DNSClass::IN => bare(&request, ResponseCode::Refused),
            Some(ours) => look_up(directory, &request, query, &ours).await,
            None if forwarders.is_empty() => bare(&request, ResponseCode::Refused),
            None => match forward::ask(&forwarders, question, transport).await {
                Some(reply) => return Some(reply),
                None => bare(&request, ResponseCode::ServFail),
            },
        },
        _ => bare(&request, ResponseCode::FormErr),
    };
    reply.metadata.recursion_available = !forwarders.is_empty();
    let followed = follow_alias(&reply, &forwarders).await;
    reply.answers.extend(followed.unwrap_or_default());
    match transport {
        Transport::Udp => encode(reply, request.max_payload().min(MAX_UDP_BYTES)),
        Transport::Tcp => encode(reply, u16::MAX),
    }
}

async fn look_up(directory: &impl Directory, request: &Message, query: &Query, ours: &Ours) -> Message {
    let Subject::Service(selection) = &ours.subject else { return answer(request, query, ours, &[]) };
    let Some(all) = directory.find(&selection.service).await else {
        return bare(request, ResponseCode::ServFail);
    };
    let mut chosen: Vec<_> = all.iter().filter(|instance| selection.covers(instance)).collect();
    // Most clients take the first.
    chosen.shuffle(&mut rand::rng());
    answer(request, query, ours, &chosen)
}

/// A program's resolver expects an alias to come with the records that it leads to.
async fn follow_alias(reply: &Message, forwarders: &[SocketAddr]) -> Option<Vec<Record>> {
    let RData::CNAME(alias) = &reply.answers.first()?.data else { return None };
    let mut question = Message::new(rand::random(), MessageType::Query, OpCode::Query);
    question.metadata.recursion_desired = true;
    question.add_query(Query::query(alias.0.clone(), reply.queries.first()?.query_type));
    let followed = forward::ask(forwarders, &question.to_vec().ok()?, Transport::Udp).await?;
    Some(Message::from_vec(&followed).ok()?.answers)
}
