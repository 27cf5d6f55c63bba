//! Real name servers on loopback.

use std::{net::SocketAddr, sync::Arc};

use drover_jobspec::runtime::{CheckState, Endpoint};
use hickory_proto::{
    op::{Message, MessageType, OpCode, Query, ResponseCode},
    rr::{Name, RecordType},
};
use tokio::net::UdpSocket;

use crate::{Directory, Sockets, forward, serve::Transport};

/// Every instance is of the service `web`, and the service `unknown` can't be looked up.
struct Listed(Vec<Endpoint>, Vec<SocketAddr>);

impl Directory for Listed {
    async fn find(&self, service: &str) -> Option<Arc<[Endpoint]>> {
        (service != "unknown").then(|| self.0.iter().filter(|_| service == "web").cloned().collect())
    }

    fn forwarders(&self) -> Vec<SocketAddr> {
        self.1.clone()
    }
}

fn instance(address: &str, port: u16, tag: &str) -> Endpoint {
    Endpoint {
        address: address.into(),
        port,
        tags: vec![tag.into()],
        datacenter: "dc1".into(),
        weight: 1,
        health: CheckState::Passing,
        ..Endpoint::default()
    }
}

fn serve(directory: Listed) -> SocketAddr {
    let sockets = Sockets::bind(([127, 0, 0, 1], 0).into(), None).unwrap();
    let address = sockets.address();
    tokio::spawn(sockets.serve(directory));
    address
}

async fn ask(server: SocketAddr, name: &str, kind: RecordType, transport: Transport) -> Message {
    let mut question = Message::new(7, MessageType::Query, OpCode::Query);
    question.add_query(Query::query(Name::from_ascii(name).unwrap(), kind));
    Message::from_vec(&forward::ask(&[server], &question.to_vec().unwrap(), transport).await.unwrap())
        .unwrap()
}

/// The code, then the answers in order of their text.
async fn said(server: SocketAddr, name: &str, kind: RecordType) -> String {
    let reply = ask(server, name, kind, Transport::Udp).await;
    let mut words: Vec<_> = reply.answers.iter().map(|record| record.data.to_string()).collect();
    words.sort();
    format!("{:?}: {}", reply.metadata.response_code, words.join(", "))
}

#[tokio::test]
async fn each_form_of_name_selects_its_healthy_instances() {
    use RecordType::{A, AAAA, SRV, TXT};
    let sick = Endpoint { health: CheckState::Warning, ..instance("10.0.0.9", 1, "sick") };
    let all = vec![
        instance("10.0.0.1", 80, "v1.2"),
        instance("10.0.0.1", 81, "Blue"),
        instance("fd00::1", 82, ""),
        sick,
    ];
    let server = serve(Listed(all, vec![]));
    for (name, kind, expected) in [
        ("web.service.consul.", A, "NoError: 10.0.0.1"),
        ("WEB.Service.Drover.", AAAA, "NoError: fd00::1"),
        ("blue.web.service.consul.", SRV, "NoError: 1 1 81 0a000001.addr.consul."),
        ("v1.2.web.service.dc1.drover.", SRV, "NoError: 1 1 80 0a000001.addr.drover."),
        ("_web._blue.service.consul.", SRV, "NoError: 1 1 81 0a000001.addr.consul."),
        ("_web._tcp.service.consul.", A, "NoError: 10.0.0.1"),
        ("0a000001.addr.consul.", A, "NoError: 10.0.0.1"),
        ("blue.web.service.consul.", AAAA, "NoError: "),
        ("web.service.consul.", TXT, "NoError: "),
        ("service.consul.", A, "NoError: "),
        ("sick.web.service.consul.", A, "NXDomain: "),
        ("web.service.dc2.consul.", A, "NXDomain: "),
        ("other.service.consul.", A, "NXDomain: "),
        ("web.consul.", A, "NXDomain: "),
        ("unknown.service.consul.", A, "ServFail: "),
        ("example.test.", A, "Refused: "),
    ] {
        assert_eq!(said(server, name, kind).await, expected, "{name} {kind}");
    }
}

#[tokio::test]
async fn an_answer_too_long_for_udp_says_so_and_comes_whole_by_tcp() {
    let server = serve(Listed((0..200).map(|n| instance(&format!("10.0.0.{n}"), 80, "")).collect(), vec![]));
    let short = ask(server, "web.service.consul.", RecordType::SRV, Transport::Udp).await;
    assert!(short.metadata.truncation && !short.answers.is_empty() && short.to_vec().unwrap().len() <= 512);
    let whole = ask(server, "web.service.consul.", RecordType::SRV, Transport::Tcp).await;
    assert_eq!((whole.metadata.truncation, whole.answers.len(), whole.additionals.len()), (false, 200, 200));
}

#[tokio::test]
async fn other_names_and_aliases_go_to_the_first_forwarder_that_can_answer() {
    let outside = UdpSocket::bind("127.0.0.1:0").await.unwrap();
    let forwarders = vec![serve(Listed(vec![], vec![])), outside.local_addr().unwrap()];
    tokio::spawn(async move {
        let mut buffer = [0; 512];
        while let Ok((length, asker)) = outside.recv_from(&mut buffer).await {
            let mut reply = Message::from_vec(&buffer[..length]).unwrap().into_response();
            let data = std::net::IpAddr::from([10, 9, 9, 9]).into();
            reply.add_answer(hickory_proto::rr::Record::from_rdata(reply.queries[0].name.clone(), 60, data));
            outside.send_to(&reply.to_vec().unwrap(), asker).await.unwrap();
        }
    });
    let server = serve(Listed(vec![instance("db.example.test", 80, "")], forwarders));
    assert_eq!(said(server, "example.test.", RecordType::A).await, "NoError: 10.9.9.9");
    assert_eq!(
        said(server, "web.service.consul.", RecordType::A).await,
        "NoError: 10.9.9.9, db.example.test."
    );
}

#[tokio::test]
async fn noise_is_ignored_and_an_update_is_declined() {
    let server = serve(Listed(vec![instance("10.0.0.1", 80, "")], vec![]));
    let socket = UdpSocket::bind("127.0.0.1:0").await.unwrap();
    for noise in [&[][..], &[0xff; 12], &[0xc0; 600]] {
        socket.send_to(noise, server).await.unwrap();
    }
    let update = Message::new(1, MessageType::Query, OpCode::Update).to_vec().unwrap();
    let reply = Message::from_vec(&forward::ask(&[server], &update, Transport::Udp).await.unwrap()).unwrap();
    assert_eq!(reply.metadata.response_code, ResponseCode::NotImp);
    assert_eq!(said(server, "web.service.consul.", RecordType::A).await, "NoError: 10.0.0.1");
}
