//! Passing a question on as it came, by the transport that it came by.

use std::{
    io,
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr},
    time::Duration,
};

use hickory_proto::op::ResponseCode;
use tokio::{
    net::{TcpStream, UdpSocket},
    time::timeout,
};

use crate::serve::{Transport, read_message, write_message};

/// For each server. Two fit in the five seconds that a resolver usually waits.
const PATIENCE: Duration = Duration::from_secs(2);

/// Asks each server in turn, as a host's own resolver does, until one has more to say than that it can't.
pub(crate) async fn ask(servers: &[SocketAddr], question: &[u8], transport: Transport) -> Option<Vec<u8>> {
    let mut last = None;
    for &server in servers {
        let reply = match transport {
            Transport::Udp => timeout(PATIENCE, by_udp(server, question)).await,
            Transport::Tcp => timeout(PATIENCE, by_tcp(server, question)).await,
        };
        match reply {
            Ok(Ok(reply)) if is_excuse(&reply) => last = Some(reply),
            Ok(Ok(reply)) => return Some(reply),
            Ok(Err(_)) | Err(_) => {}
        }
    }
    last
}

fn is_excuse(reply: &[u8]) -> bool {
    let code = reply.get(3).map(|flags| ResponseCode::from_low(flags & 0x0f));
    matches!(code, Some(ResponseCode::ServFail | ResponseCode::Refused) | None)
}

async fn by_udp(server: SocketAddr, question: &[u8]) -> io::Result<Vec<u8>> {
    let any: IpAddr =
        if server.is_ipv4() { Ipv4Addr::UNSPECIFIED.into() } else { Ipv6Addr::UNSPECIFIED.into() };
    let socket = UdpSocket::bind((any, 0)).await?;
    socket.connect(server).await?;
    socket.send(question).await?;
    let mut reply = Vec::with_capacity(u16::MAX.into());
    // The first two bytes are the id.
    while reply.get(..2) != question.get(..2) {
        reply.clear();
        socket.recv_buf(&mut reply).await?;
    }
    Ok(reply)
}

async fn by_tcp(server: SocketAddr, question: &[u8]) -> io::Result<Vec<u8>> {
    let mut stream = TcpStream::connect(server).await?;
    write_message(&mut stream, question).await?;
    read_message(&mut stream).await
}
